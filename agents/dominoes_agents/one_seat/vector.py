"""The batch of one-seat games that `gymnasium.make_vec` gives, stepped in compiled code."""

import copy
import itertools
import warnings
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dominoes_agents.one_seat import batch
from dominoes_agents.one_seat.pools import AgentPools, PlaysWithPools, make_pettingzoo_env
from dominoes_agents.one_seat.single import Observation
from dominoes_env import Array, DominoesError, IllegalMoveError, Rules
from dominoes_env.engine import new_games
from dominoes_env.envs.game_batch import MOST_ENVS
from dominoes_env.envs.vector import read_actions
from dominoes_env.errors import one_of, resolve_seed, whole_number
from dominoes_env.jit import resolve_threads
from dominoes_env.match.view import views_of

_USE_SYNC = "use make_vec(..., vectorization_mode='sync')"
_NO_STEP_LIMIT = 2**62
_NO_ACTIONS = np.empty(0, np.int64)


class OneSeatVectorEnv(PlaysWithPools, VectorEnv, fixed="num_envs"):
    """The Gymnasium `VectorEnv` form of `OneSeatEnv`, which steps many games in compiled code.

    `gymnasium.make_vec("dominoes_agents:Dominoes-v0",
    num_envs)` creates one. It takes the arguments of `OneSeatEnv` and those below, but cannot
    render. Game `i` plays episodes `i`, `i + num_envs` and so on of the seed's sequence. Every call
    returns new arrays.

    Args:
        num_envs: The number of games.
        autoreset_mode: With `NEXT_STEP`, the step after the end of an episode ignores that game's
            action and starts the next episode. With `SAME_STEP`, the next episode starts
            immediately, and the last observation is in `info["final_obs"]`.
        threads: The number of threads, by default one per core. Results do not depend on it.
        max_episode_steps: If given, episodes are truncated after this many of your steps.
        disable_env_checker: Accepted for compatibility with `gymnasium.make`, and ignored.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # noqa: RUF012
    """Gymnasium's metadata: the autoreset mode, and no render modes."""

    def __init__(
        self,
        num_envs: int = 1,
        variant: str | Rules | None = None,
        *,
        opponent: Any = "heavy",
        partner: Any = None,
        seat: int | None = None,
        skip_forced: bool = False,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        threads: int | None = None,
        max_episode_steps: int | None = None,
        disable_env_checker: bool | None = None,  # `make` takes it; a batch has no checker
        **options: Any,
    ) -> None:
        self.num_envs = whole_number("num_envs", num_envs, 1, MOST_ENVS)
        """The number of games."""
        self.threads = resolve_threads(threads, self.num_envs)
        """The number of threads that step the games."""
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        self.autoreset_mode = AutoresetMode(
            one_of("autoreset_mode", mode, ("NextStep", "SameStep"))
        )
        """Whether a finished game restarts in the next step or in the same one."""
        if max_episode_steps in (None, -1):
            max_episode_steps = _NO_STEP_LIMIT
        self._most_steps = whole_number("max_episode_steps", max_episode_steps, 1, _NO_STEP_LIMIT)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        table = make_pettingzoo_env(variant, options)
        if table.render_mode is not None:
            raise DominoesError(f"the compiled batch does not render; {_USE_SYNC}")
        self.rules = table.rules
        """The rules of every game."""
        self.layout = table.layout
        """The structure of an observation. `layout.split` divides one into its named parts."""
        self.single_observation_space = table.observation_space(table.possible_agents[0])
        """The observation space of one game."""
        self.single_action_space = table.action_space(table.possible_agents[0])
        """The action space of one game."""
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        """The observation space of the whole batch."""
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        """The action space of the whole batch."""
        self._pools = AgentPools(self.rules, self.num_envs, seat, skip_forced, threads)
        self.set_opponent(opponent)
        self.set_partner(partner)
        self._on_illegal = table.on_illegal
        self._forfeit_cost = table.task.forfeit_cost
        self._task = table.task.to_kernel()
        self._games = new_games(table.task.episode_rules, self.num_envs)
        self._unseeded = True  # until the first reset, so that copies deal differently
        self._progress = np.zeros(self.num_envs, batch.EPISODE)
        self._masks: Array | None = None

    def action_masks(self) -> Array:
        """Return the current action masks, as a boolean array of shape (num_envs, actions)."""
        return self._require_reset().copy()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start a new episode in every game, and return the observations and the info.

        A seed restarts the sequence of deals. Without one, the games continue with new deals.
        `options` is not supported.
        """
        if options:
            raise DominoesError(f"the compiled batch takes no reset options; {_USE_SYNC}")
        first_match = (int(self._games["match"].max()) // self.num_envs + 1) * self.num_envs
        if seed is not None or self._unseeded:
            self._games["seed"] = resolve_seed(seed)
            self._unseeded = False
        if seed is not None:
            first_match = 0
            super().reset(seed=int(seed))
        # As if each game had just ended the episode before the one that it is to play.
        self._games["match"] = first_match - self.num_envs + np.arange(self.num_envs)
        self._progress["end_shown"] = True
        out = self._play_on(_NO_ACTIONS)
        return _observation(out), _info(out, np.ones(self.num_envs, bool))

    def step(self, actions: Any) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        """Take your action in each game, and play the other seats until your next turn.

        Returns:
            Gymnasium's `(observations, rewards, terminations, truncations, info)`.
        """
        self._require_reset()
        checked = read_actions(actions, self.num_envs)
        row = batch.first_illegal(self._games, self._progress, checked)
        if row < self.num_envs:
            self._report_illegal(row, np.asarray(actions)[row].item())
        out = self._play_on(checked)
        info = self._restart_finished(out) if self.autoreset_mode is AutoresetMode.SAME_STEP else {}
        info |= _info(out, np.ones(self.num_envs, bool))
        return _observation(out), out.reward, out.terminated, out.truncated, info

    def _require_reset(self) -> Array:
        if self._masks is None:
            raise DominoesError("no episode is running; call reset()")
        return self._masks

    def _report_illegal(self, row: int, action: int) -> None:
        try:
            views_of(self.rules, self._games, np.array([row]))[0].find_move(action)
        except IllegalMoveError as error:
            if self._on_illegal == "raise":
                raise IllegalMoveError(f"game {row}: {error}") from None
            message = f"every game with an illegal action forfeits, such as game {row}: {error}"
            warnings.warn(message, stacklevel=3)

    def _play_on(self, actions: Array, out: batch.StepResults | None = None) -> batch.StepResults:
        """Restart what has ended, take any actions, and play until each game is the learner's."""
        count, pools = self.num_envs, self._pools
        out = out or batch.StepResults(
            observation=np.empty((count, self.layout.size), np.int8),
            action_mask=np.empty((count, self.rules.num_actions), np.int8),
            reward=np.zeros(count),
            terminated=np.zeros(count, bool),
            truncated=np.zeros(count, bool),
            seat=np.empty(count, np.int64),
            opponent=np.empty(count, np.int64),
        )
        episodes = batch.Episodes(
            games=self._games,
            progress=self._progress,
            seatings=pools.driver.seatings,
            drawn=pools.drawn,
            choices=pools.choices,
            agents=pools.driver.kernel_agents,
            task=self._task,
            offsets=self.layout.offsets,
            skip_forced=pools.skip_forced,
            forfeit_cost=self._forfeit_cost,
            most_steps=self._most_steps,
        )
        # Only the first call takes the actions and restarts games. Later ones follow agents' moves.
        calls = itertools.chain([(actions, True)], itertools.repeat((_NO_ACTIONS, False)))
        # If an agent fails, the learner's next actions must not be played for it.
        self._masks = None
        pools.driver.play_on(
            self._games, lambda: batch.advance(count, self.threads, episodes, out, *next(calls))
        )
        self._masks = out.action_mask.view(bool).copy()
        return out

    def _restart_finished(self, out: batch.StepResults) -> dict[str, Any]:
        """Put the next episodes' starts in `out`, and return the info that holds the ends."""
        ended = out.terminated | out.truncated
        rows = np.flatnonzero(ended)
        if not len(rows):
            return {}
        final = np.full(self.num_envs, None)
        final[rows] = [copy.deepcopy(_observation(out, row)) for row in rows.tolist()]
        info = {"final_obs": final, "final_info": copy.deepcopy(_info(out, ended))}
        self._play_on(_NO_ACTIONS, out)
        return info | {f"_{key}": ended.copy() for key in info}


def _observation(out: batch.StepResults, rows: int | slice = slice(None)) -> Observation:
    return {"observation": out.observation[rows], "action_mask": out.action_mask[rows]}


def _info(out: batch.StepResults, present: Array) -> dict[str, Any]:
    """Gymnasium pairs each key with the rows in which it is present."""
    return {
        "seat": out.seat,
        "opponent": out.opponent,
        "_seat": present.copy(),
        "_opponent": present.copy(),
    }
