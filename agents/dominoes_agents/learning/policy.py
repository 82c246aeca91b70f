"""Trained networks as agents."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy import special

from dominoes_agents.agent import Agent, same_game
from dominoes_agents.learning.checkpoints import read_network
from dominoes_agents.learning.credit import REWARD_SCALE
from dominoes_agents.learning.networks import MoveNetwork
from dominoes_env import DominoesError, Rules, Views
from dominoes_env.engine.state import Array

WEIGHTS = Path(__file__).parents[1] / "weights"


def sample_actions(probabilities: Array, random: np.random.Generator) -> Array:
    """One action from each row."""
    cumulative = probabilities.cumsum(axis=1)
    thresholds = random.random((len(cumulative), 1)) * cumulative[:, -1:]
    actions: Array = (cumulative > thresholds).argmax(axis=1)
    return actions


class PolicyAgent(Agent):
    """A trained agent. Call it with an observation and mask, or a batch of them, for actions."""

    def __init__(
        self,
        name: str,
        network: MoveNetwork,
        algorithm: str,
        seed: int | None = None,
        greedy: bool = True,
    ) -> None:
        super().__init__(name, network.rules, seed)
        if algorithm == "dmc" and not greedy:
            raise DominoesError(f"{name} values moves, and has no probabilities to sample from")
        self.network, self.algorithm, self.greedy = network, algorithm, greedy
        self.value_name = "probability" if algorithm == "ppo" else "gain in the chance to win"

    def __call__(self, observation: Any, action_mask: Any) -> Any:
        masks = np.atleast_2d(action_mask)
        if not masks.any(axis=1).all():
            raise DominoesError("a mask has no legal move: that seat is not on turn")
        scores = self.network.scores(np.atleast_2d(observation), masks)
        if self.greedy:
            actions = scores.argmax(axis=1)
        else:
            actions = sample_actions(special.softmax(scores, axis=1), self._random)
        return actions if np.ndim(action_mask) == 2 else int(actions[0])

    def act(self, views: Views) -> Array:
        self._check(views)
        actions: Array = self(*views.observe())
        return actions

    def score(self, views: Views) -> Array:
        self._check(views)
        observations, masks = views.observe()
        scores = self.network.scores(observations, masks)
        values = (
            special.softmax(scores, axis=1) if self.algorithm == "ppo" else scores / REWARD_SCALE
        )
        return np.where(masks, values, -np.inf)


def shipped_weights(algorithm: str, rules: Rules) -> Path | None:
    path = WEIGHTS / f"{algorithm}-{rules.table_name}.safetensors"
    return path if path.is_file() and rules.house_rules.keys() <= {"max_rounds"} else None


def _train_command(algorithm: str, rules: Rules) -> str:
    words = [f"dominoes-rl train --algorithm {algorithm} --variant {rules.variant}"]
    words.append("--teams" if rules.teams else f"--players {rules.players}")
    words += [f"--rule {name}={value}" for name, value in rules.house_rules.items()]
    return " ".join(words)


def load_policy(
    name: str, rules: Rules, seed: int | None = None, greedy: bool = True
) -> PolicyAgent:
    """`ppo`, `dmc`, a run folder or a checkpoint."""
    path = shipped_weights(name, rules) if name in ("ppo", "dmc") else Path(name)
    if path is None:
        raise DominoesError(
            f"no {name} weights are shipped for {rules}. Train some with "
            f"`{_train_command(name, rules)} --out DIR`, and give DIR as the agent, or champion=DIR"
        )
    header, network = read_network(path)
    if not same_game(network.rules, rules):
        raise DominoesError(f"{name} was trained for {network.rules}, not for {rules}")
    return PolicyAgent(name, network, header.algorithm, seed, greedy)
