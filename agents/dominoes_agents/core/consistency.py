"""Checks that an agent's `probabilities` are true, for whatever computes with them.

An agent that gives only moves has a probability of 1 for the move that it makes. If it drew that
move at random, the figure is false, and asking it again shows so.
"""

from dominoes_agents.core.adapters import FunctionAgent
from dominoes_agents.core.agent import Agent, AgentError, probabilities_checked
from dominoes_agents.core.noise import NoisyAgent
from dominoes_agents.core.programs import ProgramAgent
from dominoes_env import Array, DominoesError, Views

_ROUNDING = 1e-4
_FIRST_VIEWS_CHECKED, _QUESTIONS_A_LATER_CHECK = 10_000, 32


def refuse_searcher(agent: Agent, need: str) -> None:
    """`need` is a sentence that says what the probabilities are for."""
    if agent.is_searcher:
        raise DominoesError(f"{agent.name} searches at random, and gives no probabilities. {need}")


def _remedy(agent: Agent) -> str:
    if isinstance(agent, NoisyAgent):
        return _remedy(agent.agent)
    if isinstance(agent, ProgramAgent):
        return "A program can give only moves, so let the position alone decide its move"
    if isinstance(agent, FunctionAgent):
        return "Let it return its probabilities, and leave the draw to its caller"
    return "Give it a method probabilities(views) that returns the chance of each move"


def probabilities_asked_twice(agent: Agent, views: Views, need: str) -> Array:
    """The agent's probabilities, if it gives the same ones again."""
    chances = probabilities_checked(agent, views)
    if (abs(chances - probabilities_checked(agent, views)) > _ROUNDING).any():
        raise AgentError(
            "answers the same position in different ways, so its probabilities are unknown. "
            f"{_remedy(agent)}. {need}"
        )
    return chances


class CheckedProbabilities:
    """An agent's `probabilities`, with all the first questions put twice, and a few later ones."""

    def __init__(self, agent: Agent, need: str) -> None:
        refuse_searcher(agent, need)
        self._agent, self._need = agent, need
        self._views = self._questions = 0

    def __call__(self, views: Views) -> Array:
        self._questions += 1
        if self._views >= _FIRST_VIEWS_CHECKED and self._questions % _QUESTIONS_A_LATER_CHECK:
            return probabilities_checked(self._agent, views)
        chances = probabilities_asked_twice(self._agent, views, self._need)
        self._views += len(views)
        return chances
