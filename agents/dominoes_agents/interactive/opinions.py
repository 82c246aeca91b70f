"""An agent's values for the moves of a position, ready to show."""

import contextlib
import math
from collections.abc import Iterator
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
_ANY_MEANING = "The agent's own rating of each move. Higher is better, and it is not points won."


@dataclass(frozen=True)
class RankedMove:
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
    agent: str
    value_name: str
    moves: list[RankedMove]
    """Best first."""
    meaning: str
    """What the values are, for someone who does not know the agent."""
    notes: list[str]
    """What it was trained for, if that is another game."""


@contextlib.contextmanager
def _blaming(agent: Agent) -> Iterator[None]:
    try:
        yield
    except FAILURES as error:
        failure = error if isinstance(error, DominoesError) else as_agent_error(error, None)
        raise AgentError(f"{agent.name} {failure}") from error


def answer_of(agent: Agent, view: View, seed: int, known: Opinion | None = None) -> dict[str, Any]:
    """For JSON: the agent's move, and its values for all, best first, which may be `known`."""
    if not view.legal_moves():
        raise DominoesError(duty_of(view))
    with _blaming(agent):
        agent.reseed(seed)
        move = view.rules.move_of(act_checked(agent, view.as_batch())[0])
        agent.reseed(seed)  # so that a search finds the values that it went by
        values = {one.move: one.value for one in known.moves} if known else agent.move_values(view)
    finite = {str(one): value if math.isfinite(value) else None for one, value in values.items()}
    answer = {"move": str(move), "values": finite, "value_name": agent.value_name}
    return answer | training_facts(agent)


def duty_of(view: View) -> str:
    must_draw = view.rules.drawing and view.boneyard_size
    return f"No tile fits, so you must {'draw' if must_draw else 'pass'}."


def ask_opinion(agent: Agent, view: View) -> Opinion:
    with _blaming(agent):
        values = agent.move_values(view)
    points = view.move_points() if view.rules.count_ends else {}
    best, write = max(values.values(), default=0), f"{{:{agent.value_format}}}".format
    moves = [
        RankedMove(
            str(move), value, write(value), points.get(move), best - value, write(best - value)
        )
        for move, value in values.items()
    ]
    meaning = _MEANINGS.get(agent.value_name, _ANY_MEANING)
    return Opinion(agent.name, agent.value_name, moves, meaning, training_notes(agent))
