"""An agent's values for the moves of a position, ready to show."""

from dataclasses import dataclass

from dominoes_agents.agent import Agent, AgentError, blame
from dominoes_agents.user_code import FAILURES
from dominoes_env import DominoesError, View


@dataclass(frozen=True)
class RankedMove:
    move: str
    value: float
    text: str
    """The value as people read it."""
    points: int | None
    """What the move's count scores; None without `count_ends`."""


@dataclass(frozen=True)
class Opinion:
    agent: str
    value_name: str
    moves: list[RankedMove]
    """Best first."""


def ask_opinion(agent: Agent, view: View) -> Opinion:
    try:
        values = agent.move_values(view)
    except FAILURES as error:
        failure = error if isinstance(error, DominoesError) else blame(error, None)
        raise AgentError(f"{agent.name} {failure}") from error
    points = view.move_points() if view.rules.count_ends else {}
    moves = [
        RankedMove(str(move), value, format(value, agent.value_format), points.get(move))
        for move, value in values.items()
    ]
    return Opinion(agent.name, agent.value_name, moves)
