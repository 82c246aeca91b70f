"""The PettingZoo environment."""

import math
import warnings
from typing import Any, Literal

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv
from pettingzoo.utils.env import AECIterable

from dominoes_env.engine import single
from dominoes_env.engine.observation import observe_history, observe_seat, write_states
from dominoes_env.envs.spaces import MoveSpace
from dominoes_env.errors import DominoesError, IllegalMoveError, one_of, resolve_seed, whole_number
from dominoes_env.jit import Array
from dominoes_env.jit.guarded import Guarded
from dominoes_env.match.game import Game
from dominoes_env.match.observation import ENV_VERSION, History, layout_of
from dominoes_env.match.view import unwrap_action
from dominoes_env.render import RENDER_MODES, Renderer
from dominoes_env.rules import Rules, rules_from_keywords
from dominoes_env.task import Episode, Reward, Task
from dominoes_env.tiles import Move

OnIllegal = Literal["raise", "forfeit"]
_DEAL_OPTIONS = ("hands", "boneyard", "leader", "scores")


def _names_a_move(action: Any) -> bool:
    try:
        return type(action := unwrap_action(action)) is int or bool(Move.parse(action))
    except DominoesError:
        return False


class DominoesEnv(Guarded, AECEnv[str, dict[str, Array], Any], fixed="rules layout task"):
    """Dominoes, one seat at a time. See docs/reference/environments.md.

    Give `rules`, whole or as a table's name, or keywords of `Rules.preset` such as `table`,
    `variant`, `players` and `teams`.
    """

    metadata = {  # noqa: RUF012 (PettingZoo declares it as an instance variable)
        "name": f"dominoes_v{ENV_VERSION}",
        "render_modes": list(RENDER_MODES),
        "render_fps": 2,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        rules: Rules | str | None = None,
        *,
        episode: Episode = "match",
        reward: Reward = "win",
        history: History = False,
        max_cycles: int | None = None,
        on_illegal: OnIllegal = "raise",
        render_mode: str | None = None,
        render_seat: int | None = None,
        **settings: Any,
    ) -> None:
        self.rules = rules_from_keywords(rules, **settings)
        self.task = Task(self.rules, episode, reward)
        self.layout = layout_of(self.rules, history)
        self.on_illegal = one_of("on_illegal", on_illegal, ("raise", "forfeit"))
        self._renderer = Renderer(self.rules, render_mode, render_seat)
        self.render_mode = self._renderer.mode
        cycles = (
            math.inf if max_cycles is None else whole_number("max_cycles", max_cycles, 1, 2**62)
        )
        self._most_moves = cycles * self.rules.players
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self.agents = []
        self.agent_selection = self.possible_agents[0]
        self.observation_spaces = {
            agent: self.layout.observation_space() for agent in self.possible_agents
        }
        self.action_spaces = {
            agent: MoveSpace(self.rules.num_actions) for agent in self.possible_agents
        }
        self.state_space = self.layout.state_space()
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._episode_rules = self.task.episode_rules
        self._pays_in_play = self.rules.scores_in_play and self.task.reward == "points"
        self._kernel_task = self.task.to_kernel()
        self._shapes = self.layout.size, self.rules.num_actions
        # Drawn at the first reset, so that copies made before it deal differently.
        self._seed: int | None = None
        self._next_match = 0
        self._game: Game | None = None

    @property
    def game(self) -> Game:
        """The match being played, hidden tiles and all. Give agents `game.view(seat)` only."""
        if self._game is None:
            raise DominoesError("call reset() first")
        return self._game

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start the seed's first match, or without a seed the next one."""
        seed, match = (self._seed, self._next_match) if seed is None else (seed, 0)
        seed = resolve_seed(None) if seed is None else seed
        deal = {name: value for name, value in (options or {}).items() if name in _DEAL_OPTIONS}
        self._game = Game(self._episode_rules, seed, match=match, **deal)
        self._seed, self._next_match = seed, match + 1
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}
        self.agent_selection = self.agents[self._game.current_player]
        self._paid = self._cut_short = False
        self._moves_left = self._most_moves
        if self.render_mode == "human":
            self.render()

    def agent_iter(self, max_iter: int = 2**63) -> AECIterable[str, dict[str, Array], Any]:
        if self._game is None:  # the loop would silently do nothing
            raise DominoesError("call reset() first")
        return super().agent_iter(max_iter)

    def observe(self, agent: str) -> dict[str, Array]:
        """What that seat sees, at any time. Off turn the mask is all zero."""
        game, (size, actions) = self._game or self.game, self._shapes
        observation, mask = np.empty(size, np.int8), np.empty(actions, np.int8)
        observe_seat(game.records, self._seats[agent], observation, mask)
        if self.layout.history:
            observe_history(game.records, self._seats[agent], self.layout.offsets, observation)
        if self._cut_short:
            mask[:] = self.layout.split(observation)["turn"][:] = 0
        return {"observation": observation, "action_mask": mask}

    def state(self) -> Array:
        """Seat 0's observation, every hand and the boneyard, for a centralised critic."""
        states = np.zeros((1, self.layout.state_size), np.int8)
        write_states(self.game.records, self.layout.offsets, states)
        if self._cut_short:
            self.layout.split(states[0, : self.layout.size])["turn"][:] = 0
        return states.reshape(-1)

    def step(self, action: Any) -> None:
        game = self._game or self.game  # which explains, but takes longer
        if not self.agents:
            raise DominoesError("the episode is over; call reset()")
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            self._was_dead_step(action)
            return
        try:
            round_ended = game.play(action)
        except IllegalMoveError as error:
            # What is no move at all, such as a float, is a fault of the caller's code.
            if self.on_illegal == "raise" or not _names_a_move(action):
                raise
            warnings.warn(f"{agent} forfeits: {error}", stacklevel=2)
            self._forfeit(agent)
            return
        self._cumulative_rewards[agent] = 0.0
        self.agent_selection = self.possible_agents[game.current_player]
        if round_ended or self._pays_in_play:
            self._settle(game.last_finished if round_ended else game.records)
        elif self._paid:
            self.rewards, self._paid = dict.fromkeys(self.agents, 0.0), False
        self._moves_left -= 1
        if not self._moves_left and not game.is_over:
            self.truncations, self._cut_short = dict.fromkeys(self.agents, True), True
        if self.render_mode == "human":
            self.render()

    def _settle(self, records: Array) -> None:
        rewards = np.zeros(self.rules.players)
        terminated = single.settle_move(records, self._kernel_task, rewards)
        self._pay(rewards)
        if self.game.is_over:
            self.terminations = dict.fromkeys(self.agents, terminated)
            self.truncations = dict.fromkeys(self.agents, not terminated)

    def _forfeit(self, agent: str) -> None:
        rewards = np.zeros(self.rules.players)
        side = self.rules.side_of(self._seats[agent])
        single.settle_forfeit(self.game.records, side, self.task.forfeit_cost, rewards)
        self._cumulative_rewards[agent] = 0.0
        self._pay(rewards)
        self.terminations = dict.fromkeys(self.agents, True)
        self._cut_short = True

    def _pay(self, rewards: Array) -> None:
        self.rewards, self._paid = dict(zip(self.agents, rewards.tolist(), strict=True)), True
        self._accumulate_rewards()

    def render(self) -> Array | str | None:
        return self._renderer.render(self.game)

    def close(self) -> None:
        self._renderer.close()


def raw_env(
    variant: str | Rules | None = None,
    players: int | None = None,
    teams: bool | None = None,
    **options: Any,
) -> DominoesEnv:
    """The environment in which an illegal action raises.

    `variant` is a game's name, "draw" by default. A table's name such as "express-2", or whole
    `Rules`, may stand in its place or be given as `table`.
    """
    seating = {"variant": variant, "players": players, "teams": teams}
    options |= {name: value for name, value in seating.items() if value is not None}
    return DominoesEnv(**options)


def env(
    variant: str | Rules | None = None,
    players: int | None = None,
    teams: bool | None = None,
    **options: Any,
) -> DominoesEnv:
    """`raw_env`, but an illegal action warns and forfeits."""
    return raw_env(variant, players, teams, **{"on_illegal": "forfeit"} | options)
