"""The PettingZoo environment under the AEC API, in which one seat acts at a time."""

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
    """Return whether an action is an action id or a move, even an illegal one."""
    try:
        action = unwrap_action(action)
        if type(action) is not int:
            Move.parse(action)
    except DominoesError:
        return False
    return True


class DominoesEnv(Guarded, AECEnv[str, dict[str, Array], Any], fixed="rules layout task"):
    """The PettingZoo `AECEnv` for dominoes, in which one agent acts at a time.

    `env` and `raw_env` create one. An observation is a dict with the int8 arrays `observation` and
    `action_mask`, where the mask has 1 for each legal action. docs/reference/environments.md has
    examples.

    Args:
        rules: A `Rules` object, or the name of a table. The default is `"draw-2"`.
        episode: Whether an episode is a whole `match` or a single `round`.
        reward: Whether the reward is +1 for a `win`, or the `points` scored. The other sides share
            an equal negative reward.
        history: Whether to append the round's events to each observation. See `Layout.history`.
        max_cycles: If given, the episode is truncated after this many moves per seat.
        on_illegal: Whether an illegal action should `raise` an `IllegalMoveError`, or `forfeit`:
            end the episode with a warning and a penalty for the agent's side.
        render_mode: `"ansi"` for text, `"rgb_array"` for an image, or `"human"` for a window.
        render_seat: The seat whose view is rendered. By default all hands are shown.
        **settings: Keywords of `Rules.preset`, such as `table`, `variant`, `players` or `target`.
    """

    metadata = {  # noqa: RUF012 (PettingZoo declares it as an instance variable)
        "name": f"dominoes_v{ENV_VERSION}",
        "render_modes": list(RENDER_MODES),
        "render_fps": 2,
        "is_parallelizable": False,
    }
    """PettingZoo's metadata: the environment's name, render modes and frame rate."""
    rewards: dict[str, float]
    """Each agent's reward for the last step."""
    terminations: dict[str, bool]
    """For each agent, whether the episode has terminated. All agents terminate together."""
    truncations: dict[str, bool]
    """For each agent, whether the episode was truncated by `max_rounds` or `max_cycles`."""
    infos: dict[str, dict[str, Any]]
    """An empty dict for each agent."""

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
        """The rules of the game."""
        self.task = Task(self.rules, episode, reward)
        """The definition of episodes and rewards."""
        self.layout = layout_of(self.rules, history)
        """The structure of an observation. `layout.split` divides one into its named parts."""
        self.on_illegal = one_of("on_illegal", on_illegal, ("raise", "forfeit"))
        """Whether an illegal action will `raise` an error or `forfeit` the episode."""
        self._renderer = Renderer(self.rules, render_mode, render_seat)
        self.render_mode = self._renderer.mode
        """How `render` shows the game: `human`, `rgb_array`, `ansi` or None."""
        self._most_moves = math.inf
        if max_cycles is not None:
            self._most_moves = whole_number("max_cycles", max_cycles, 1, 2**62) * self.rules.players
        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        """The agents' names in the order of their seats: `player_0`, `player_1` and so on."""
        self.agents = []
        """The agents that are still in the episode."""
        self.agent_selection = self.possible_agents[0]
        """The name of the agent whose turn it is."""
        self.observation_spaces = {
            agent: self.layout.observation_space() for agent in self.possible_agents
        }
        """Each agent's observation space."""
        self.action_spaces = {
            agent: MoveSpace(self.rules.num_actions) for agent in self.possible_agents
        }
        """Each agent's action space."""
        self.state_space = self.layout.state_space()
        """The space of the global state that `state` returns."""
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self._episode_rules = self.task.episode_rules
        self._rewards_in_play = self.rules.scores_in_play and self.task.reward == "points"
        self._kernel_task = self.task.to_kernel()
        self._observation_size = self.layout.size
        self._num_actions = self.rules.num_actions
        # Drawn at the first reset, so that copies made before it deal differently.
        self._seed: int | None = None
        self._next_match = 0
        self._game: Game | None = None

    @property
    def game(self) -> Game:
        """The current match, including hidden tiles. Give an agent only `game.view(seat)`."""
        if self._game is None:
            raise DominoesError("call reset() first")
        return self._game

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        """Return the agent's observation space: a `Dict` of `observation` and `action_mask`."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        """Return the agent's action space: a `Discrete` space with an action id for each move."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Start a new episode.

        Args:
            seed: Restarts the sequence of deals. Without a seed, the current sequence continues.
            options: May set `hands`, `boneyard`, `leader` and `scores`, as in `Game`. Other keys
                are ignored.
        """
        match = 0
        if seed is None:
            seed = resolve_seed(None) if self._seed is None else self._seed
            match = self._next_match
        deal = {name: value for name, value in (options or {}).items() if name in _DEAL_OPTIONS}
        self._game = Game(self._episode_rules, seed, match=match, **deal)
        self._seed = seed
        self._next_match = match + 1
        self.agents = self.possible_agents.copy()
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: {} for agent in self.agents}
        self.agent_selection = self.agents[self._game.current_player]
        self._has_rewards = False
        self._cut_short = False  # by a forfeit or `max_cycles`, of which the game knows nothing
        self._moves_left = self._most_moves
        if self.render_mode == "human":
            self.render()

    def agent_iter(self, max_iter: int = 2**63) -> AECIterable[str, dict[str, Array], Any]:
        """Yield the name of the agent whose turn it is, until the episode is over."""
        if self._game is None:  # the loop would silently do nothing
            raise DominoesError("call reset() first")
        return super().agent_iter(max_iter)

    def observe(self, agent: str) -> dict[str, Array]:
        """Return the agent's dict of `observation` and `action_mask`.

        Any agent can be observed at any time. The mask is all zero when it is not that agent's
        turn.
        """
        game = self._game or self.game  # the slower property only has to raise before a reset
        observation = np.empty(self._observation_size, np.int8)
        mask = np.empty(self._num_actions, np.int8)
        observe_seat(game.records, self._seats[agent], observation, mask)
        if self.layout.history:
            observe_history(game.records, self._seats[agent], self.layout.offsets, observation)
        if self._cut_short:
            mask[:] = 0
            self.layout.split(observation)["turn"][:] = 0
        return {"observation": observation, "action_mask": mask}

    def state(self) -> Array:
        """Return the global state: seat 0's observation, every hand and the boneyard.

        It includes hidden tiles, so it is meant for a centralised critic and not for a policy.
        """
        states = np.zeros((1, self.layout.state_size), np.int8)
        write_states(1, 1, self.game.records, np.zeros(1, np.int64), self.layout.offsets, states)
        if self._cut_short:
            self.layout.split(states[0, : self.layout.size])["turn"][:] = 0
        return states.reshape(-1)

    def step(self, action: Any) -> None:
        """Take the current agent's action, followed by any draws and passes.

        Args:
            action: An action id, or anything else that `Game.play` takes. Once the agent has
                terminated or is truncated, it must be None.
        """
        game = self._game or self.game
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
        self._follow_move(game, round_ended)

    def _follow_move(self, game: Game, round_ended: bool) -> None:
        self.agent_selection = self.possible_agents[game.current_player]
        if round_ended or self._rewards_in_play:
            self._settle(game.last_finished if round_ended else game.records)
        elif self._has_rewards:
            self.rewards = dict.fromkeys(self.agents, 0.0)
            self._has_rewards = False
        self._moves_left -= 1
        if not self._moves_left and not game.is_over:
            self.truncations = dict.fromkeys(self.agents, True)
            self._cut_short = True
        if self.render_mode == "human":
            self.render()

    def _settle(self, records: Array) -> None:
        """Set the rewards of the last move, and end the episode if the match is over."""
        rewards = np.zeros(self.rules.players)
        terminated = single.settle_move(records, self._kernel_task, rewards)
        self._set_rewards(rewards)
        if self.game.is_over:
            self.terminations = dict.fromkeys(self.agents, terminated)
            self.truncations = dict.fromkeys(self.agents, not terminated)

    def _forfeit(self, agent: str) -> None:
        rewards = np.zeros(self.rules.players)
        side = self.rules.side_of(self._seats[agent])
        single.settle_forfeit(self.game.records, side, self.task.forfeit_cost, rewards)
        self._cumulative_rewards[agent] = 0.0
        self._set_rewards(rewards)
        self.terminations = dict.fromkeys(self.agents, True)
        self._cut_short = True

    def _set_rewards(self, rewards: Array) -> None:
        self.rewards = dict(zip(self.agents, rewards.tolist(), strict=True))
        self._has_rewards = True
        self._accumulate_rewards()

    def render(self) -> Array | str | None:
        """Render the game as text, as an RGB array or in a window, according to `render_mode`."""
        return self._renderer.render(self.game)

    def close(self) -> None:
        """Close the window, if one is open."""
        self._renderer.close()


def follow_kernel(table: DominoesEnv, outcome: int) -> None:
    """Catch up with a kernel's moves in `table.game.records`. Only the last may have scored."""
    game = table.game
    table._follow_move(game, game.follow_kernel(outcome))


def raw_env(
    variant: str | Rules | None = None,
    players: int | None = None,
    teams: bool | None = None,
    **options: Any,
) -> DominoesEnv:
    """Create the same environment as `env`, except that an illegal action raises an error.

    The arguments are those of `env`, and the error is an `IllegalMoveError`.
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
    """Create the PettingZoo AEC environment.

    An illegal action is a forfeit: it ends the episode with a warning and a penalty. Use `raw_env`
    to get an error instead.

    Args:
        variant: The game: `draw` (the default), `express`, `fives`, `latin`, `cuban`, `british` or
            `dominican`. It may also be the name of a table, such as `"express-2"`, or a `Rules`
            object.
        players: 2, 3 or 4. The default depends on the game, as in `Rules.preset`.
        teams: Whether four players form two pairs.
        **options: Keywords of `DominoesEnv`, such as `episode` and `reward`, and of `Rules.preset`,
            such as `table` and `target`.
    """
    return raw_env(variant, players, teams, **{"on_illegal": "forfeit"} | options)
