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
    """The PettingZoo `ParallelEnv` for dominoes. Create one with `parallel_env`.

    Dominoes is turn-based, so each step applies only the action of the agent whose turn it is. The
    other agents' actions are ignored and may be left out. Their masks allow only action 0.
    """

    def __init__(self, table: DominoesEnv) -> None:
        self._aec = table
        self.metadata = table.metadata | {"is_parallelizable": True}
        """PettingZoo's metadata: the environment's name, render modes and frame rate."""
        self.rules = table.rules
        """The rules of the game."""
        self.layout = table.layout
        """The structure of an observation. `layout.split` divides one into its named parts."""
        self.render_mode = table.render_mode
        """How `render` shows the game: `human`, `rgb_array`, `ansi` or None."""
        self.possible_agents = table.possible_agents
        """The agents' names in the order of their seats: `player_0`, `player_1` and so on."""
        self.agents = []
        """The agents that are still in the episode."""
        self.observation_spaces = table.observation_spaces
        """Each agent's observation space."""
        self.action_spaces = table.action_spaces
        """Each agent's action space."""
        self.state_space = table.state_space
        """The space of the global state that `state` returns."""

    @property
    def game(self) -> Game:
        """The current match, including hidden tiles."""
        return self._aec.game

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """Return the agent's observation space: a `Dict` of `observation` and `action_mask`."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Return the agent's action space: a `Discrete` space with an action id for each move."""
        return self.action_spaces[agent]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        """Start an episode as `DominoesEnv.reset` does, and return the observations and infos."""
        self._aec.reset(seed, options)
        self.agents = self.possible_agents.copy()
        return self._observe()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Take the action of the agent whose turn it is.

        Returns:
            Dicts of observations, rewards, terminations, truncations and infos, by agent. In each
            info, `on_turn` says whether that agent acts next.
        """
        aec = self._aec
        if not self.agents:
            raise DominoesError("no episode is running; call reset()")
        if not isinstance(actions, Mapping) or aec.agent_selection not in actions:
            raise DominoesError(
                f"actions must be a dict with one for {aec.agent_selection}, who is on turn"
            )
        aec.step(actions[aec.agent_selection])
        if any(aec.terminations.values()) or any(aec.truncations.values()):
            self.agents = []
        seen, infos = self._observe()
        return seen, dict(aec.rewards), dict(aec.terminations), dict(aec.truncations), infos

    def _observe(self) -> tuple[Observations, Infos]:
        seen = {agent: self._aec.observe(agent) for agent in self.possible_agents}
        infos = {agent: {"on_turn": bool(own["action_mask"].any())} for agent, own in seen.items()}
        for agent, own in seen.items():
            if not infos[agent]["on_turn"]:
                own["action_mask"][IDLE_ACTION] = 1
        return seen, infos

    def state(self) -> Array:
        """Return the global state, with hidden tiles, as `DominoesEnv.state` does."""
        return self._aec.state()

    def render(self) -> Array | str | None:
        """Render the game as text, as an RGB array or in a window, according to `render_mode`."""
        return self._aec.render()

    def close(self) -> None:
        """Close the window, if one is open."""
        self._aec.close()


def parallel_env(
    variant: str | Rules | None = None,
    players: int | None = None,
    teams: bool | None = None,
    **options: Any,
) -> DominoesParallelEnv:
    """Create the PettingZoo parallel environment. The arguments are those of `env`."""
    return DominoesParallelEnv(env(variant, players, teams, **options))
