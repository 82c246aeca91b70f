"""The Gymnasium environment: the PettingZoo one, with agents in all seats but the learner's."""

from typing import Any

import gymnasium
import numpy as np

from dominoes_agents.driver import NO_MOVE
from dominoes_agents.one_seat.pools import AgentPools, PlaysWithPools, make_table
from dominoes_env import Array, DominoesEnv, DominoesError, Game, Rules
from dominoes_env.envs.parallel import IDLE_ACTION
from dominoes_env.jit import resolve_threads

Observation = dict[str, Array]


class OneSeatEnv(PlaysWithPools, gymnasium.Env[Observation, Any]):
    """One seat of a table. Further keywords are those of `dominoes_env.env`.

    `opponent` and `partner` are anything that `load_agent` takes, or a list from which each episode
    draws one. With no `partner`, the opponent plays that seat too. With no `seat`, each episode
    draws one. With `skip_forced`, the learner is not asked for moves that offer no choice.

    The mask is never empty: once the match is over it shows action 0. If that happens before the
    learner's first turn, one step ignores its action and delivers the payoff.
    """

    metadata = {name: DominoesEnv.metadata[name] for name in ("render_modes", "render_fps")}  # noqa: RUF012

    def __init__(
        self,
        variant: str | Rules | None = None,
        *,
        opponent: Any = "heavy",
        partner: Any = None,
        seat: int | None = None,
        skip_forced: bool = False,
        threads: int | None = None,
        **options: Any,
    ) -> None:
        self._table = table = make_table(variant, options)
        self.rules, self.layout, self.render_mode = table.rules, table.layout, table.render_mode
        self.observation_space = table.observation_space(table.possible_agents[0])
        self.action_space = table.action_space(table.possible_agents[0])
        resolve_threads(threads)
        self._pools = AgentPools(self.rules, 1, seat, skip_forced, threads)
        self.set_opponent(opponent)
        self.set_partner(partner)
        self._seat, self._owed, self._awaits_action = 0, 0.0, False

    @property
    def game(self) -> Game:
        """The match being played, hidden tiles and all."""
        return self._table.game

    def action_masks(self) -> Array:
        """bool (actions,): the observation's mask, as sb3-contrib asks for it."""
        return self._observe()["action_mask"].astype(np.bool_)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start the seed's first match, or without a seed the next one."""
        self._table.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        self._pools.take_seats(self.game.records)
        self._seat, self._owed = int(self._pools.drawn["seat"][0]), 0.0
        self._play_others()
        self._awaits_action = True
        return self._observe(), self._info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        if not self._awaits_action:
            raise DominoesError("no episode is running; call reset()")
        if not self._is_over:
            self._play(action)
            self._play_others()
        reward, self._owed, self._awaits_action = self._owed, 0.0, not self._is_over
        table, learner = self._table, self._learner
        ends = table.terminations[learner], table.truncations[learner]
        return self._observe(), reward, *ends, self._info()

    @property
    def _learner(self) -> str:
        return self._table.possible_agents[self._seat]

    @property
    def _is_over(self) -> bool:
        return bool(self.game.is_over or self._table.terminations[self._learner])

    def _play(self, action: Any) -> None:
        self._table.step(action)
        self._owed += self._table.rewards[self._learner]

    def _play_others(self) -> None:
        # If an agent fails, the learner's next action must not be played for it.
        self._awaits_action = False
        while not self._is_over:
            action = self._pools.driver.next_actions(self.game.records, self._pools.skip_forced)[0]
            if action == NO_MOVE:
                return
            self._play(action)

    def _observe(self) -> Observation:
        observation = self._table.observe(self._learner)
        if self._is_over:
            observation["action_mask"][IDLE_ACTION] = 1
        return observation

    def _info(self) -> dict[str, Any]:
        return {"seat": self._seat, "opponent": int(self._pools.drawn["opponent"][0])}

    def render(self) -> Any:
        return self._table.render()

    def close(self) -> None:
        self._table.close()
