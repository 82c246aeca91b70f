"""The PettingZoo environment under the parallel API, in which every seat acts at every step."""

from collections.abc import Mapping
from typing import Any

from gymnasium import spaces
from pettingzoo import ParallelEnv

from dominoes_env.envs.aec import DominoesEnv, env
from dominoes_env.errors import DominoesError
from dominoes_env.jit import Array
from dominoes_env.match.game import Game
from dominoes_env.rules import Rules

IDLE_ACTION = 0
"""The one action that a mask shows to a seat with nothing to do, since trainers need one."""
Observations = dict[str, dict[str, Array]]
Infos = dict[str, dict[str, Any]]


class DominoesParallelEnv(ParallelEnv[str, dict[str, Array], Any]):
    """A step is the move of the seat on turn. Other actions are ignored, and may be left out."""

    def __init__(self, table: DominoesEnv) -> None:
        self._table, self.agents = table, []
        self.metadata = table.metadata | {"is_parallelizable": True}
        self.rules, self.layout, self.render_mode = table.rules, table.layout, table.render_mode
        self.possible_agents, self.state_space = table.possible_agents, table.state_space
        self.observation_spaces, self.action_spaces = table.observation_spaces, table.action_spaces

    @property
    def game(self) -> Game:
        """The match being played, hidden tiles and all."""
        return self._table.game

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        self._table.reset(seed, options)
        self.agents = self.possible_agents.copy()
        return self._observe()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        table = self._table
        if not self.agents:
            raise DominoesError("no episode is running; call reset()")
        if not isinstance(actions, Mapping) or table.agent_selection not in actions:
            raise DominoesError(
                f"actions must be a dict with one for {table.agent_selection}, who is on turn"
            )
        table.step(actions[table.agent_selection])
        if any(table.terminations.values()) or any(table.truncations.values()):
            self.agents = []
        seen, infos = self._observe()
        return seen, dict(table.rewards), dict(table.terminations), dict(table.truncations), infos

    def _observe(self) -> tuple[Observations, Infos]:
        seen = {agent: self._table.observe(agent) for agent in self.possible_agents}
        infos = {agent: {"on_turn": bool(own["action_mask"].any())} for agent, own in seen.items()}
        for agent, own in seen.items():
            own["action_mask"][IDLE_ACTION] |= not infos[agent]["on_turn"]
        return seen, infos

    def state(self) -> Array:
        return self._table.state()

    def render(self) -> Array | str | None:
        return self._table.render()

    def close(self) -> None:
        self._table.close()


def parallel_env(
    variant: str | Rules | None = None,
    players: int | None = None,
    teams: bool | None = None,
    **options: Any,
) -> DominoesParallelEnv:
    """`env`, with its keywords, for libraries that take only the parallel API."""
    return DominoesParallelEnv(env(variant, players, teams, **options))
