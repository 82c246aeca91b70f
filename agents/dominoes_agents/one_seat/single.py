"""The Gymnasium environment: the PettingZoo one, with agents in all seats but the learner's."""

from typing import Any

import gymnasium
import numpy as np

from dominoes_agents.driver import CALLER, KERNEL, NO_MOVE, next_move
from dominoes_agents.one_seat.pools import AgentPools, PlaysWithPools, make_pettingzoo_env
from dominoes_env import Array, DominoesEnv, DominoesError, Game, Rules
from dominoes_env.engine import ILLEGAL, RUNNING, is_legal, outcome_of, play
from dominoes_env.envs.aec import follow_kernel
from dominoes_env.envs.parallel import IDLE_ACTION
from dominoes_env.jit import kernel, resolve_threads, widen
from dominoes_env.match.events import plain_action

Observation = dict[str, Array]
_NO_OUTCOME = 99  # in place of the `outcome_of` a move, where none was made


@kernel
def _play_moves(
    games: Array, seatings: Array, agents: Array, action: int, skip_forced: bool, just_one: bool
) -> tuple[int, int]:
    """Take any `action`, and then the moves that need nobody in Python.

    Stop after one that scores or ends the round, since the environment must settle it. Return the
    last move's outcome or ILLEGAL, and whom the game waits for.
    """
    game, seating, outcome = games[0], seatings[0], _NO_OUTCOME
    if action != NO_MOVE and not is_legal(game, action):
        return ILLEGAL, CALLER
    seating.answer = action
    while True:
        move = next_move(game, seating, agents, skip_forced)
        if move == NO_MOVE:
            return outcome, widen(seating.waiting_for)
        play(game, move)
        outcome = outcome_of(game.table)
        if just_one or game.table.move_points or game.table.end != RUNNING:
            return outcome, KERNEL


class OneSeatEnv(PlaysWithPools, gymnasium.Env[Observation, Any]):
    """A single-agent Gymnasium environment: you play one seat, and agents play the others.

    `gymnasium.make("dominoes_agents:Dominoes-v0")` creates one. An observation is a dict with the
    int8 arrays `observation` and `action_mask`.

    The mask is never empty: once the episode is over, it allows only action 0. An episode can end
    before your first turn. In that case the first step ignores its action and returns the reward.

    Args:
        variant: The name of a game or of a table, such as `"express-2"`, or a `Rules` object. The
            default is `"draw-2"`.
        opponent: An agent in any form that `load_agent` takes, or a list of agents from which each
            episode samples one.
        partner: Your partner where pairs play, in the same forms. By default the opponent's policy
            plays that seat too.
        seat: Your seat, counted from 0. By default each episode samples one.
        skip_forced: Whether to play your move automatically when it is the only legal one.
        threads: The maximum number of threads that the other agents use.
        **options: Keywords of `dominoes_env.env`, such as `episode`, `reward` and `render_mode`.
    """

    metadata = {name: DominoesEnv.metadata[name] for name in ("render_modes", "render_fps")}  # noqa: RUF012
    """Gymnasium's metadata: the render modes and their frame rate."""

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
        table = make_pettingzoo_env(variant, options)
        self._aec_env = table
        self.rules = table.rules
        """The rules of the game."""
        self.layout = table.layout
        """The structure of an observation. `layout.split` divides one into its named parts."""
        self.render_mode = table.render_mode
        """How `render` shows the game: `human`, `rgb_array`, `ansi` or None."""
        self.observation_space = table.observation_space(table.possible_agents[0])
        """A `Dict` space with the keys `observation` and `action_mask`."""
        self.action_space = table.action_space(table.possible_agents[0])
        """A `Discrete` space with an action id for each move."""
        resolve_threads(threads)  # refuses a bad value, even where no agent would use it
        self._pools = AgentPools(self.rules, 1, seat, skip_forced, threads)
        self.set_opponent(opponent)
        self.set_partner(partner)
        self._learner = table.possible_agents[0]
        self._is_over = False
        self._pending_reward = 0.0
        self._awaits_action = False

    @property
    def game(self) -> Game:
        """The current match, including hidden tiles."""
        return self._aec_env.game

    def action_masks(self) -> Array:
        """Return the current action mask as a boolean array, for sb3-contrib's `MaskablePPO`."""
        return self._observe()["action_mask"].astype(np.bool_)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a new episode, and play the other seats until your first turn.

        The arguments are those of `DominoesEnv.reset`.

        Returns:
            The observation and the info, which has your `seat` and the index of the sampled
            `opponent`.
        """
        self._aec_env.reset(seed, options)
        super().reset(seed=None if seed is None else int(seed))
        self._pools.take_seats(self.game.records)
        self._learner = self._aec_env.possible_agents[self._pools.drawn["seat"][0]]
        self._is_over = False
        self._pending_reward = 0.0
        self._awaits_action = False
        self._play_from(NO_MOVE)
        self._awaits_action = True
        return self._observe(), self._info()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Take your action, and play the other seats until your next turn.

        Returns:
            Gymnasium's `(observation, reward, terminated, truncated, info)`. The reward is the sum
            of your rewards over all these moves.
        """
        if not self._awaits_action:
            raise DominoesError("no episode is running; call reset()")
        if not self._play_from(plain_action(self.rules, action)):
            self._aec_env.step(action)  # which reads other notations, and else forfeits or raises
            self._note_step()
            self._play_from(NO_MOVE)
        reward = self._pending_reward
        self._pending_reward = 0.0
        self._awaits_action = not self._is_over
        terminated = self._aec_env.terminations[self._learner]
        truncated = self._aec_env.truncations[self._learner]
        return self._observe(), reward, terminated, truncated, self._info()

    def _play_from(self, action: int) -> bool:
        """Take any `action`, and play up to the learner's next turn. Say whether it was legal."""
        table, pools = self._aec_env, self._pools
        driver, records = pools.driver, table.game.records
        shows_each = self.render_mode == "human"
        while not self._is_over:
            outcome, waiting_for = _play_moves(
                records,
                driver.seatings,
                driver.kernel_agents,
                action,
                pools.skip_forced,
                shows_each,
            )
            if outcome == ILLEGAL:
                return False
            # If an agent fails, the learner's next action must not be played for it.
            self._awaits_action = False
            if outcome != _NO_OUTCOME:
                follow_kernel(table, outcome)
                self._note_step()
            if waiting_for == CALLER:
                break
            action = NO_MOVE if waiting_for == KERNEL else driver.awaited_action(records)
        return True

    def _note_step(self) -> None:
        table, learner = self._aec_env, self._learner
        self._pending_reward += table.rewards[learner]
        self._is_over = table.terminations[learner] or table.truncations[learner]

    def _observe(self) -> Observation:
        observation = self._aec_env.observe(self._learner)
        if self._is_over:
            observation["action_mask"][IDLE_ACTION] = 1
        return observation

    def _info(self) -> dict[str, Any]:
        return self._pools.first_draw.copy()

    def render(self) -> Any:
        """Render the game as text, as an RGB array or in a window, according to `render_mode`."""
        return self._aec_env.render()

    def close(self) -> None:
        """Close the window, if there is one."""
        self._aec_env.close()
