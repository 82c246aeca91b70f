"""The agents that play the other seats."""

from typing import Any

import numpy as np

import dominoes_env
from dominoes_agents.agent import Agent, AgentError, act_checked
from dominoes_agents.bots.bot import bot_code
from dominoes_agents.loading import load_agent
from dominoes_agents.one_seat.turns import ANY_SEAT, LINEUP
from dominoes_env import DominoesEnv, DominoesError, Rules, Views
from dominoes_env.engine.state import Array
from dominoes_env.errors import flag, whole_number
from dominoes_env.guarded import Guarded

_KEYWORDS_OF_OTHERS = {
    "max_cycles": "max_episode_steps to gymnasium.make or make_vec",
    "max_episode_steps": "it to gymnasium.make or make_vec",
    "autoreset_mode": "it in make_vec's vector_kwargs",
}


def make_table(variant: str | Rules | None, options: dict[str, Any]) -> DominoesEnv:
    """The PettingZoo environment, which reads and checks the keywords that it shares with ours."""
    for name, instead in _KEYWORDS_OF_OTHERS.items():
        if name in options:
            raise DominoesError(f"this environment does not take {name}: give {instead}")
    return dominoes_env.env(variant, **options)


class Company(Guarded):
    """A pool of opponents and one of partners, and the records that tell kernels about them."""

    def __init__(
        self,
        rules: Rules,
        opponent: Any,
        partner: Any,
        seat: int | None,
        skip_forced: bool,
        threads: int | None,
    ) -> None:
        self._rules, self._threads = rules, threads
        self.lineup = np.zeros(1, LINEUP)
        self.lineup["skip_forced"] = flag("skip_forced", skip_forced)
        self.lineup["seat"] = (
            ANY_SEAT if seat is None else whole_number("seat", seat, 0, rules.players - 1)
        )
        self._partners: list[Agent] = []
        self.set_opponent(opponent)
        self.set_partner(partner)

    def set_opponent(self, opponent: Any) -> None:
        self._opponents = self._load("opponent", opponent)
        self._update()

    def set_partner(self, partner: Any) -> None:
        if partner is not None and not self._rules.teams:
            raise DominoesError(f"a partner needs teams=True, but the table is {self._rules}")
        self._partners = [] if partner is None else self._load("partner", partner)
        self._update()

    def _load(self, role: str, pool: Any) -> list[Agent]:
        entries = pool if isinstance(pool, list) else [pool]
        if not entries or any(entry is None for entry in entries):
            raise DominoesError(f"{role} must be an agent or a list of agents, not {pool!r}")
        return [load_agent(entry, self._rules, seed=0, threads=self._threads) for entry in entries]

    def _update(self) -> None:
        self.agents = self._opponents + self._partners
        self.bots = np.array([bot_code(agent) for agent in self.agents])
        self.lineup["opponents"] = len(self._opponents)
        self.lineup["partners"] = len(self._partners)

    def ask(self, index: int, views: Views, seed: int) -> Array:
        """An agent's legal actions. Seeding each call lets environments share an agent."""
        agent = self.agents[index]
        agent.reseed(seed)
        try:
            return act_checked(agent, views)
        except AgentError as error:
            raise AgentError(f"{agent.name} {error}") from error
