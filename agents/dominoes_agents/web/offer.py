"""Limits the agents that a page may name. Any other name could be a path or a module to run."""

import functools
from collections.abc import Iterable

from dominoes_agents.bots import bot_names
from dominoes_agents.loading.agents import load_agent
from dominoes_agents.loading.names import AGENT_NAMES
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import one_of

DESCRIPTIONS = {
    "random": "any tile that fits",
    "heavy": "the heaviest tile",
    "tips": "rules of thumb",
    "greedy": "the most points now",
    "counter": "counts the tiles",
    "dmc": "a small network",
    "ppo": "a stronger network",
    "search": "plays out each move",
    "generalist": "the best network",
    "champion": "a network that searches",
}
"""The built-in agents from the weakest to the strongest, as docs/results/strength.md has them."""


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
        """List the agents on offer under these rules: the weakest first, and the given last."""
        built_in = sorted({*AGENT_NAMES, *bot_names(rules)}, key=list(DESCRIPTIONS).index)
        return list(dict.fromkeys((*built_in, *self._given)))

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
