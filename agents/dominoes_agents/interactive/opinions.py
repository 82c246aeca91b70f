"""Asks an agent for its values of a position's moves, in a form that people can read."""

import contextlib
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from dominoes_agents.core.agent import (
    Agent,
    AgentError,
    act_checked,
    training_facts,
    training_notes,
)
from dominoes_agents.core.answers import as_agent_error
from dominoes_agents.networks.network_agent import is_built_in_network
from dominoes_agents.support.user_errors import FAILURES
from dominoes_env import DominoesError, View

_MEANINGS = {
    "chance to win the match": "How often the mover's side would win the match after each move, "
    "estimated by playing out deals that fit what the mover has seen.",
    "probability": "How strongly the network favours each move. It is not a chance to win.",
    "gain in the chance to win": "What the network expects each move to add to the mover's "
    "chance to win the match.",
    "chance": "How often this agent would make each move. It is not a chance to win.",
    "choice": "1 is the move that this agent would make. It does not rank the others.",
}
_DEFAULT_MEANING = (
    "The agent's own rating of each move. Higher is better, and it is not points won."
)


@dataclass(frozen=True)
class RankedMove:
    """A legal move, with an agent's value for it."""

    move: str
    value: float
    text: str
    """The value as people read it."""
    points: int | None
    """What the move's count scores; None without `count_ends`."""
    cost: float
    """How far its value is below the best move's."""
    cost_text: str


@dataclass(frozen=True)
class Opinion:
    """An agent's ranking of all legal moves."""

    agent: str
    value_name: str
    moves: list[RankedMove]
    """The legal moves, best first."""
    meaning: str
    """What the values are, for someone who does not know the agent."""
    notes: list[str]
    """What the agent was trained for, if that is another game."""


@contextlib.contextmanager
def _failures_of(agent: Agent) -> Iterator[None]:
    """Turn any failure into an `AgentError` that names the agent."""
    try:
        yield
    except FAILURES as error:
        failure = error if isinstance(error, DominoesError) else as_agent_error(error, None)
        raise AgentError(f"{agent.name} {failure}") from error


def answer_of(agent: Agent, view: View, seed: int, known: Opinion | None = None) -> dict[str, Any]:
    """Return the agent's move and its values for all moves, best first, for writing as JSON.

    If its opinion is `known`, a search is not run again for the values.
    """
    if not view.legal_moves():
        raise DominoesError(duty_of(view))
    with _failures_of(agent):
        agent.reseed(seed)
        values: Mapping[Any, float]
        if is_built_in_network(agent):
            move, values = agent.move_and_values(view)
        else:
            move = view.rules.move_of(act_checked(agent, view.as_batch())[0])
            agent.reseed(seed)  # so that a search finds the values that it went by
            if known:
                values = {ranked.move: ranked.value for ranked in known.moves}
            else:
                values = agent.move_values(view)
    finite = {str(key): value if math.isfinite(value) else None for key, value in values.items()}
    answer = {"move": str(move), "values": finite, "value_name": agent.value_name}
    return answer | training_facts(agent)


def duty_of(view: View) -> str:
    """Say what a seat with no legal move must do."""
    must_draw = view.rules.drawing and view.boneyard_size
    return f"No tile fits, so you must {'draw' if must_draw else 'pass'}."


def ask_opinion(agent: Agent, view: View) -> Opinion:
    """Ask an agent to rank the legal moves."""
    with _failures_of(agent):
        values = agent.move_values(view)
    points = view.move_points() if view.rules.count_ends else {}
    best = max(values.values(), default=0)
    moves = [
        RankedMove(
            move=str(move),
            value=value,
            text=format(value, agent.value_format),
            points=points.get(move),
            cost=best - value,
            cost_text=format(best - value, agent.value_format),
        )
        for move, value in values.items()
    ]
    meaning = _MEANINGS.get(agent.value_name, _DEFAULT_MEANING)
    return Opinion(agent.name, agent.value_name, moves, meaning, training_notes(agent))
