"""An agent's values for the moves of a position, ready to show."""

from dataclasses import dataclass

from dominoes_agents.agent import Agent
from dominoes_env import View


@dataclass(frozen=True)
class RankedMove:
    move: str
    value: float
    text: str
    """The value as people read it."""


@dataclass(frozen=True)
class Opinion:
    agent: str
    value_name: str
    moves: list[RankedMove]
    """Best first."""


def ask_opinion(agent: Agent, view: View) -> Opinion:
    is_share = "chance" in agent.value_name or "probability" in agent.value_name
    moves = [
        RankedMove(str(move), value, f"{value:.1%}" if is_share else f"{value:.2f}")
        for move, value in agent.move_values(view).items()
    ]
    return Opinion(agent.name, agent.value_name, moves)
