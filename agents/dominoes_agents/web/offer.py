"""The agents that a page may name. Any other name could be a path to read or a module to run."""

from collections.abc import Iterable

from dominoes_agents.bots import bot_names
from dominoes_agents.loading import load_agent
from dominoes_agents.names import AGENT_NAMES
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import one_of


class Offer:
    """The built-in agents, and those `given` on the command line."""

    def __init__(self, given: Iterable[str]) -> None:
        self._given = tuple(given)
        self._obstacles: dict[tuple[str, Rules], str | None] = {}

    def names(self, rules: Rules) -> list[str]:
        return list(dict.fromkeys((*AGENT_NAMES, *bot_names(rules), *self._given)))

    def _obstacle(self, name: str, rules: Rules) -> str | None:
        if (name, rules) not in self._obstacles:
            try:
                load_agent(name, rules)
                self._obstacles[name, rules] = None
            except DominoesError as error:
                # What follows the first sentence is advice for the command line.
                self._obstacles[name, rules] = str(error).partition(". ")[0]
        return self._obstacles[name, rules]

    def able(self, rules: Rules) -> list[str]:
        """Those that load. That takes time, so it is asked only once some agent has failed."""
        return [name for name in self.names(rules) if not self._obstacle(name, rules)]

    def require(self, role: str, name: str, rules: Rules) -> str:
        """The name as it is offered, if that agent can play under these rules."""
        name = one_of(role, name, self.names(rules))
        if obstacle := self._obstacle(name, rules):
            raise DominoesError(
                f"{name} cannot play this game: {obstacle}. "
                f"These can: {', '.join(self.able(rules))}"
            )
        return name
