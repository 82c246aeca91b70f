"""Wraps a trained network as an agent."""

import math
from collections.abc import Iterable
from typing import Any, TypeGuard

import numpy as np

from dominoes_agents.core.agent import Agent
from dominoes_agents.core.answers import sample_actions
from dominoes_agents.networks.checkpoints import REWARD_SCALE, Header
from dominoes_agents.networks.policy import ILLEGAL_SCORE, PerceptronPolicy, Policy
from dominoes_env import Array, DominoesError, Move, View, Views
from dominoes_env.errors import flag
from dominoes_env.jit import kernel
from dominoes_env.match.observation import layout_of

# For each training reward: the name of a network's action values, their format, and their unit.
_VALUES = {
    None: ("gain in the chance to win", ".1%", REWARD_SCALE),
    "win": ("gain in the reward for winning", ".2f", 1.0),
    "points": ("gain in points", ".2f", 1.0),
}


def softmax(scores: Array) -> Array:
    powers = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


@kernel
def _write_chances(scores: Array, actions: Array, chances: Array) -> None:
    """One entry of each row's `softmax`, with no time spent on the many illegal moves."""
    for row in range(len(actions)):
        own, total = np.float64(scores[row, actions[row]]), 0.0
        for action in range(scores.shape[1]):
            if scores[row, action] > ILLEGAL_SCORE:
                total += math.exp(scores[row, action] - own)
        chances[row] = 1 / total


class NetworkAgent(Agent):
    """A trained agent. Call it with an observation and mask, or a batch of them, for actions."""

    value_name, value_format = "probability", ".1%"
    device: str | None = None
    """The torch device that the option `device` gave it. Its `policy` then wraps the network's."""

    def __init__(
        self,
        name: str,
        policy: Policy,
        header: Header,
        seed: int | None = None,
        greedy: bool = True,
    ) -> None:
        super().__init__(name, policy.rules, seed)
        self.policy = policy
        self.header = header
        self.algorithm = header.algorithm
        self.greedy = flag("greedy", greedy)
        self.has_logits = header.scores == "logits"
        if not (self.has_logits or self.greedy):
            raise DominoesError(f"{name} values moves, and has no probabilities to sample from")
        if not self.has_logits:
            self.value_name, self.value_format, self._unit = _VALUES[header.reward]
        self.trained_for = header.trained_for(policy.rules)
        self.checks_own_answers = isinstance(policy, PerceptronPolicy)

    @property
    def bare_policy(self) -> Any:
        """Its policy, without the wrapper that runs it on a `device`."""
        wrapper: Any = self.policy
        return wrapper.policy if self.device else self.policy

    @property
    def network(self) -> Any:
        """The torch module of a learner, or a user's own."""
        if not hasattr(self.bare_policy, "network"):
            raise AttributeError(f"{self.name} plays without torch; named_weights() has its arrays")
        return self.bare_policy.network

    def resolved_options(self) -> dict[str, Any]:
        network = {"network": self.header.network} if self.header.network else {}
        device = {"device": self.device} if self.device else {}
        return super().resolved_options() | {"greedy": self.greedy} | network | device

    def named_weights(self) -> Iterable[tuple[str, Array]]:
        return self.policy.named_weights()

    def __call__(self, observation: Any, action_mask: Any) -> Any:
        layout = layout_of(self.rules, self.policy.history)
        observations, masks = layout.check(*np.atleast_2d(observation, action_mask))
        if not masks.any(axis=1).all():
            raise DominoesError("a mask has no legal move: that seat is not on turn")
        actions = self._pick(observations, masks)
        return actions if np.ndim(action_mask) == 2 else int(actions[0])

    def network_scores(self, views: Views) -> Array:
        """Return the raw logits or action values, with `ILLEGAL_SCORE` for illegal moves."""
        self._check(views)
        return self.policy.scores(*views.observe(self.policy.history))

    def act(self, views: Views) -> Array:
        self._check(views)
        return self._pick(*views.observe(self.policy.history))

    def _pick(self, observations: Array, masks: Array) -> Array:
        if self.greedy:
            return self.policy.best(observations, masks)
        return self.actions_from(self.policy.scores(observations, masks))

    def actions_from(self, scores: Array) -> Array:
        """Return what `act` would, given the views' `network_scores`."""
        if self.greedy:
            return np.asarray(scores.argmax(axis=1))
        return sample_actions(softmax(scores), self._random)

    def chances_from(self, scores: Array, actions: Array) -> Array:
        """Return the probability of a legal action for each view, given their `network_scores`."""
        if self.greedy:
            return np.asarray(scores.argmax(axis=1) == actions)
        chances = np.empty(len(actions))
        _write_chances(scores, actions, chances)
        return chances

    def probabilities(self, views: Views) -> Array:
        if self.greedy:
            return super().probabilities(views)
        return softmax(self.network_scores(views).astype(float))

    def score(self, views: Views) -> Array:
        return np.where(views.observe()[1], self._values_from(self.network_scores(views)), -np.inf)

    def _values_from(self, scores: Array) -> Array:
        return softmax(scores) if self.has_logits else scores / self._unit

    def move_and_values(self, view: View) -> tuple[Move, dict[Move, float]]:
        """Return the move of `act` and the `move_values`, from one forward pass."""
        views = view.as_batch()
        self._check(views)
        observations, masks = views.observe(self.policy.history)
        scores = self.policy.scores(observations, masks)
        move = self.rules.move_of(self.actions_from(scores)[0])
        return move, self._ranked(self._values_from(scores)[0], masks[0])


def is_built_in_network(agent: Agent) -> TypeGuard[NetworkAgent]:
    """Whether it plays by our perceptron, whose scores are always valid and never change."""
    return type(agent) is NetworkAgent and isinstance(agent.policy, PerceptronPolicy)
