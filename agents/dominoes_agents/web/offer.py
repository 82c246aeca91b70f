"""Limits the agents that a page may name. Any other name could be a path or a module to run."""

import functools
from collections.abc import Iterable

from dominoes_agents.bots import bot_names
from dominoes_agents.loading.agents import load_agent
from dominoes_agents.loading.names import AGENT_NAMES
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import one_of


def _obstacle(name: str, rules: Rules) -> str | None:
    """Say why an agent cannot play under these rules, if it cannot."""
    try:
        load_agent(name, rules)
    except DominoesError as error:
        return str(error).partition(". ")[0]  # what follows is advice for the command line
    return None


class Offer:
    """The built-in agents, and those `given` on the command line."""

    def __init__(self, given: Iterable[str]) -> None:
        self._given = tuple(given)
        self._obstacle = functools.cache(_obstacle)

    def names(self, rules: Rules) -> list[str]:
        """List the agents on offer under these rules."""
        return list(dict.fromkeys((*AGENT_NAMES, *bot_names(rules), *self._given)))

    def able(self, rules: Rules) -> list[str]:
        """List those that load. That takes time, so it is asked only once an agent has failed."""
        return [name for name in self.names(rules) if not self._obstacle(name, rules)]

    def require(self, role: str, name: str, rules: Rules) -> str:
        """Return the name as it is offered, or raise if that agent cannot play these rules."""
        name = one_of(role, name, self.names(rules))
        if obstacle := self._obstacle(name, rules):
            able = ", ".join(self.able(rules))
            raise DominoesError(f"{name} cannot play this game: {obstacle}. These can: {able}")
        return name
