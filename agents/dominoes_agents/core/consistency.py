"""Checks that an agent's `probabilities` are its true policy, before anything relies on them.

An agent that gives only moves has a probability of 1 for the move that it makes. If it drew that
move at random, the figure is false, and asking it again shows so.
"""

from dominoes_agents.core.adapters import FunctionAgent
from dominoes_agents.core.agent import Agent, AgentError, probabilities_checked
from dominoes_agents.core.noise import NoisyAgent
from dominoes_agents.core.programs import ProgramAgent
from dominoes_env import Array, DominoesError, Views

_ROUNDING = 1e-4
_FIRST_VIEWS_CHECKED = 10_000
_CALLS_PER_LATER_CHECK = 32


def refuse_searcher(agent: Agent, purpose: str) -> None:
    """Raise if the agent is a searcher. `purpose` says what its probabilities are needed for."""
    if agent.is_searcher:
        raise DominoesError(
            f"{agent.name} searches at random, and gives no probabilities. {purpose}"
        )


def _remedy(agent: Agent) -> str:
    if isinstance(agent, NoisyAgent):
        return _remedy(agent.agent)
    if isinstance(agent, ProgramAgent):
        return "A program can give only moves, so let the position alone decide its move"
    if isinstance(agent, FunctionAgent):
        return "Let it return its probabilities, and leave the draw to its caller"
    return "Give it a method probabilities(views) that returns the chance of each move"


def probabilities_asked_twice(agent: Agent, views: Views, purpose: str) -> Array:
    """Return the agent's probabilities, and raise if a second call gives different ones."""
    probabilities = probabilities_checked(agent, views)
    if (abs(probabilities - probabilities_checked(agent, views)) > _ROUNDING).any():
        raise AgentError(
            "answers the same position in different ways, so its probabilities are unknown. "
            f"{_remedy(agent)}. {purpose}"
        )
    return probabilities


class CheckedProbabilities:
    """Calls an agent's `probabilities`, asking twice at first and now and then later."""

    def __init__(self, agent: Agent, purpose: str) -> None:
        refuse_searcher(agent, purpose)
        self._agent = agent
        self._purpose = purpose
        self._views_checked = 0
        self._calls = 0

    def __call__(self, views: Views) -> Array:
        self._calls += 1
        is_early = self._views_checked < _FIRST_VIEWS_CHECKED
        if not is_early and self._calls % _CALLS_PER_LATER_CHECK:
            return probabilities_checked(self._agent, views)
        probabilities = probabilities_asked_twice(self._agent, views, self._purpose)
        self._views_checked += len(views)
        return probabilities
