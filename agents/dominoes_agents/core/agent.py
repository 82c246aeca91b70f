"""Defines `Agent`, the base class of everything that plays, and checked ways to call one."""

import functools
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_agents.core.answers import (
    AgentError,
    call_agent,
    legal_actions,
    read_probabilities,
    sample_actions,
)
from dominoes_agents.support.held_weights import held_weights
from dominoes_env import Array, DominoesError, Move, Rules, View, Views
from dominoes_env.errors import resolve_seed
from dominoes_env.match.events import moves_by_action
from dominoes_env.rules import resolve_rules

__all__ = ["Agent", "AgentError", "act_checked", "probabilities_checked", "same_game"]


def same_game(first: Rules, second: Rules) -> bool:
    """Whether two sets of rules differ at most in when a match is cut short."""
    return (
        first is second or first == second or first.replace(max_rounds=second.max_rounds) == second
    )


class Agent:
    """The base class of all agents. An agent chooses moves from one seat's view.

    `load_agent` returns one. To write your own, subclass it and implement one of `score`,
    `probabilities` and `act`; the other methods follow from that one. All three take a batch of
    `Views`, each for a seat whose turn it is. For one view at a time, you need no subclass:
    `load_agent` accepts any object with a `choose(view)` method.

    Args:
        name: The agent's name in results and messages.
        rules: A `Rules` object, or the name of a table such as `"draw-2"`.
        seed: The seed of the agent's random choices. With None, a random seed is used.
    """

    value_name = "score"
    """What the numbers of `move_values` are called."""
    value_format = ".2f"
    """The format in which they are displayed."""
    batch_size = 2048
    """The number of matches that the arena plays at once with this agent. Lower it for a slow
    agent, since the arena reports progress and can stop only between batches."""
    files: tuple[Path, ...] = ()
    """The files that the agent was loaded from. Commands refuse to overwrite them."""
    trained_for: Rules | None = None
    """The rules that the agent was trained under, or None if there is no single such rule set."""
    made_with: Mapping[str, Any] = {}
    """The keyword arguments that `load_agent` passed to your class or function for this agent."""
    has_label = False
    """Whether the name came from the `label` option. The arena combines the results of agents that
    have the same label."""
    is_searcher = False
    """Whether the agent runs a randomised search. If so, `probabilities` shows the outcome of one
    search, and not the agent's true distribution over moves."""
    checks_own_answers = False
    """Whether `act` gives only legal moves, and fails only with an `AgentError`."""

    def __init__(self, name: str, rules: Rules | str, seed: int | None = None) -> None:
        self.name = name
        """The agent's name in results and messages."""
        self.rules = resolve_rules(rules)
        """The rules that the agent was loaded to play under."""
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        """Reset the agent's random number generator with `seed`, or with a random seed if None."""
        self._random_seed = resolve_seed(seed) % 2**64
        vars(self).pop("_random", None)

    @functools.cached_property
    def _random(self) -> np.random.Generator:
        """Made on first use: that takes as long as a network's move, and many agents need none."""
        return np.random.default_rng(self._random_seed)

    def resolved_options(self) -> dict[str, Any]:
        """Return the options that affect play, with defaults filled in, for results to record."""
        return dict(self.made_with)

    def named_weights(self) -> Iterable[tuple[str, Array]]:
        """Return the agent's learned parameters, as pairs of a name and an array.

        Results record a hash of them. By default they are the parameters of any agents and torch
        modules that this agent contains. Override this method for weights of another kind.
        """
        return held_weights(self, lambda held: held is not self and _declares_weights(held))

    def _next_seed(self) -> int:
        return int(self._random.integers(2**63))

    def _implements(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Agent, method)

    def score(self, views: Views) -> Array:
        """Return a score for every action, where a higher score means a better move.

        Returns:
            A float array of shape (views, actions), with `-inf` for illegal actions.
        """
        if not (self._implements("probabilities") or self._implements("act")):
            raise DominoesError(f"{self.name} must implement score, probabilities or act")
        return np.where(views.observe()[1], self.probabilities(views), -np.inf)

    def probabilities(self, views: Views) -> Array:
        """Return the policy: the probability with which the agent takes each action.

        By default, the action that `act` returns has probability 1.

        Returns:
            A float array of shape (views, actions), with 0 for illegal actions.
        """
        return np.asarray(np.arange(self.rules.num_actions) == self.act(views)[:, None], float)

    def act(self, views: Views) -> Array:
        """Choose an action for each view.

        By default this is the action with the highest `score`. If a subclass implements only
        `probabilities`, the action is sampled from those.

        Returns:
            An int64 array of action ids, of shape (views,).
        """
        if self._implements("probabilities") and not self._implements("score"):
            probabilities = read_probabilities(self.probabilities(views), views)
            return sample_actions(probabilities, self._random)
        scores = np.asarray(self.score(views))
        shape = len(views), self.rules.num_actions
        if scores.shape != shape or np.isnan(scores).any():
            raise AgentError(f"answered wrongly: scores must have shape {shape} and no NaN")
        return np.asarray(scores.argmax(axis=1))

    def choose(self, view: View) -> Move:
        """Return the agent's move for a single view."""
        self._check(view.as_batch())
        legal = view.legal_moves()
        if len(legal) == 1:
            return legal[0]
        return self.rules.move_of(self.act(view.as_batch())[0])

    def move_values(self, view: View) -> dict[Move, float]:
        """Return a dict from each legal move to its `score`, with the best move first."""
        views = view.as_batch()
        return self._ranked(self.score(views)[0], views.observe()[1][0])

    def _ranked(self, scores: Array, mask: Array) -> dict[Move, float]:
        moves = moves_by_action(self.rules)
        values = {moves[action]: float(scores[action]) for action in mask.nonzero()[0].tolist()}
        return dict(sorted(values.items(), key=lambda entry: -entry[1]))

    def _check(self, views: Views) -> None:
        """Validate views before they reach a kernel, since kernels trust their input."""
        if not isinstance(views, Views):
            raise DominoesError(f"{self.name} takes Views, not {type(views).__name__}")
        if not same_game(self.rules, views.rules):
            raise DominoesError(f"{self.name} was loaded for {self.rules}, not for {views.rules}")
        tables = views.records["table"]
        off_turn = tables["turn"] != views.records["seat"]
        if np.count_nonzero(off_turn) or np.count_nonzero(tables["end"]):  # quicker than `any`
            raise DominoesError("an agent needs the view of the seat on turn in a running match")

    def __repr__(self) -> str:
        return f"<{self.name} for {self.rules}>"


def _declares_weights(thing: Any) -> bool:
    return issubclass(type(thing), Agent) and thing._implements("named_weights")


def trained_elsewhere(agent: Agent) -> Rules | None:
    """Return the rules that an agent was trained for, if it is loaded for other ones."""
    trained = agent.trained_for
    return trained if trained and not same_game(trained, agent.rules) else None


def describe_training(name: str, trained_for: Rules) -> str:
    return f"{name} was trained for {trained_for}."


def training_notes(*agents: Agent) -> list[str]:
    """Return a sentence for each agent that plays under rules it was not trained for."""
    found = {agent.name: rules for agent in agents if (rules := trained_elsewhere(agent))}
    return [describe_training(name, rules) for name, rules in found.items()]


def training_facts(agent: Agent) -> dict[str, Any]:
    """Return the JSON key `trained_for` if an agent plays under other rules, or else nothing."""
    trained = trained_elsewhere(agent)
    return {"trained_for": trained.to_dict()} if trained else {}


def act_checked(agent: Agent, views: Views) -> Array:
    """Call `agent.act`, and check that its moves are legal. Any failure is an `AgentError`."""
    if agent.checks_own_answers:
        return agent.act(views)
    return legal_actions(call_agent(agent.act, views), views)


def probabilities_checked(agent: Agent, views: Views) -> Array:
    """Call `agent.probabilities`, and check the answer. Any failure is an `AgentError`."""
    return read_probabilities(call_agent(agent.probabilities, views), views)
