"""What `gymnasium.make_vec` gives: many one-seat games, stepped in compiled code."""

import warnings
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from dominoes_agents.one_seat import batch
from dominoes_agents.one_seat.company import Company, make_table
from dominoes_agents.one_seat.single import Observation
from dominoes_agents.one_seat.turns import IDLE_ACTION
from dominoes_env import DominoesError, IllegalMoveError, Rules, Views
from dominoes_env.engine.state import Array, new_games
from dominoes_env.engine.threads import Pace, borrow, threads_for_batch
from dominoes_env.errors import one_of, resolve_seed, whole_number
from dominoes_env.guarded import Guarded
from dominoes_env.vector import MOST_ENVS, read_actions
from dominoes_env.view import views_of

_USE_SYNC = "use make_vec(..., vectorization_mode='sync')"


class OneSeatVectorEnv(Guarded, VectorEnv, fixed="rules layout num_envs"):
    """`num_envs` of `OneSeatEnv`, with its keywords. Each call returns new arrays.

    Game `i` plays episodes `i`, `i + num_envs` and so on of its seed. The step after an episode's
    last ignores that game's action and starts the next, unless `autoreset_mode` is `SAME_STEP`.
    No result depends on `threads`.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}  # noqa: RUF012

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
        self.threads = threads_for_batch(threads, self.num_envs)
        mode = getattr(autoreset_mode, "value", autoreset_mode)
        self.autoreset_mode = AutoresetMode(
            one_of("autoreset_mode", mode, ("NextStep", "SameStep"))
        )
        limit = 2**62 if max_episode_steps in (None, -1) else max_episode_steps
        self._most_steps = whole_number("max_episode_steps", limit, 1, 2**62)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        table = make_table(variant, options)
        if table.render_mode is not None:
            raise DominoesError(f"the compiled batch does not render; {_USE_SYNC}")
        self.rules, self.layout = table.rules, table.layout
        self.single_observation_space = table.observation_space(table.possible_agents[0])
        self.single_action_space = table.action_space(table.possible_agents[0])
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._company = Company(self.rules, opponent, partner, seat, skip_forced, threads)
        self._on_illegal, self._forfeit_cost = table.on_illegal, table.task.forfeit_cost
        self._episode_rules, self._task = table.task.episode_rules, table.task.to_kernel()
        self._games = new_games(self._episode_rules, self.num_envs, resolve_seed(None))
        self._episodes = np.zeros(self.num_envs, batch.EPISODE)
        self._all_rows, self._pace = np.arange(self.num_envs), Pace(self.num_envs)
        self._masks: Array | None = None

    def set_opponent(self, opponent: Any) -> None:
        """Replace the opponent or its pool, from the next move on."""
        self._company.set_opponent(opponent)

    def set_partner(self, partner: Any) -> None:
        """Replace the partner or its pool, from the next move on."""
        self._company.set_partner(partner)

    def action_masks(self) -> Array:
        """bool (num_envs, actions): the masks of the last observation."""
        return self._require_reset().copy()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Start every game anew: from the seed's first episodes, or from ones not yet played."""
        if options:
            raise DominoesError(f"the compiled batch takes no reset options; {_USE_SYNC}")
        first_match = (int(self._games["match"].max()) // self.num_envs + 1) * self.num_envs
        if seed is not None:
            self._games["seed"], first_match = resolve_seed(seed), 0
            super().reset(seed=int(seed))
        # As if each game had just ended the episode before the one that it is to play.
        self._games["match"] = first_match - self.num_envs + self._all_rows
        self._episodes["end_shown"] = True
        out = self._new_arrays()
        self._advance(out, self._all_rows, np.full(self.num_envs, IDLE_ACTION))
        return _observation(out), _info(out, np.ones(self.num_envs, np.bool_))

    def step(self, actions: Any) -> tuple[Observation, Array, Array, Array, dict[str, Any]]:
        self._require_reset()
        checked = read_actions(actions, self.num_envs)
        if (row := batch.first_illegal(self._games, self._episodes, checked)) < self.num_envs:
            self._report_illegal(row, np.asarray(actions)[row].item())
        out = self._new_arrays()
        self._advance(out, self._all_rows, checked)
        info = self._restart_finished(out) if self.autoreset_mode is AutoresetMode.SAME_STEP else {}
        info |= _info(out, np.ones(self.num_envs, np.bool_))
        return _observation(out), out.reward, out.terminated, out.truncated, info

    def _require_reset(self) -> Array:
        if self._masks is None:
            raise DominoesError("no episode is running; call reset()")
        return self._masks

    def _report_illegal(self, row: int, action: int) -> None:
        try:
            self._views(np.array([row]))[0].find_move(action)
        except IllegalMoveError as error:
            if self._on_illegal == "raise":
                raise IllegalMoveError(f"game {row}: {error}") from None
            message = f"every game with an illegal action forfeits, such as game {row}: {error}"
            warnings.warn(message, stacklevel=3)

    def _views(self, rows: Array) -> Views:
        return views_of(self._episode_rules, self._games, rows)

    def _new_arrays(self) -> batch.Shown:
        count = self.num_envs
        return batch.Shown(
            observation=np.empty((count, self.layout.size), np.int8),
            action_mask=np.empty((count, self.rules.num_actions), np.int8),
            reward=np.empty(count, np.float64),
            terminated=np.empty(count, np.bool_),
            truncated=np.empty(count, np.bool_),
            seat=np.empty(count, np.int64),
            opponent=np.empty(count, np.int64),
        )

    def _advance(self, out: batch.Shown, rows: Array, actions: Array) -> None:
        """Take the learner's actions in `rows`, and play until each has come back to it."""
        # If an agent fails, the learner's next actions must not be played for it.
        self._masks, company = None, self._company
        setup = batch.Setup(
            company.lineup,
            company.bots,
            self._task,
            self.layout.offsets,
            self._forfeit_cost,
            self._most_steps,
        )
        state = self._games, self._episodes, setup, out
        if len(rows) < self.num_envs:
            waiting = batch.advance(*state, rows, actions)
        else:
            kernels = batch.advance_in_parallel, batch.advance
            waiting = borrow(self.threads, *kernels, *state, rows, actions, pace=self._pace)
        while waiting:
            seatings = self._episodes["seating"]
            for agent in range(len(company.agents)):
                if len(rows := np.flatnonzero(seatings["waiting_for"] == agent)):
                    actions = company.ask(agent, self._views(rows), seatings["agent_seed"][rows[0]])
                    waiting += batch.advance(*state, rows, actions) - len(rows)
        self._masks = out.action_mask.astype(np.bool_)

    def _restart_finished(self, out: batch.Shown) -> dict[str, Any]:
        """Put the next episodes' starts in `out`, and return the info that holds the ends."""
        ended = out.terminated | out.truncated
        if not len(rows := np.flatnonzero(ended)):
            return {}
        # The new episodes' blank rewards and flags must not replace those of the old ones.
        last = batch.Shown(*(array.copy() for array in out))
        self._advance(out, rows, np.full(len(rows), IDLE_ACTION))
        out.reward[:], out.terminated[:] = last.reward, last.terminated
        out.truncated[:] = last.truncated
        final = np.full(self.num_envs, None)
        final[rows] = [_observation(last, row) for row in rows.tolist()]
        info = {"final_obs": final, "final_info": _info(last, ended)}
        return info | {f"_{key}": ended.copy() for key in info}


def _observation(out: batch.Shown, rows: int | slice = slice(None)) -> Observation:
    return {"observation": out.observation[rows], "action_mask": out.action_mask[rows]}


def _info(out: batch.Shown, present: Array) -> dict[str, Any]:
    """Gymnasium pairs each key with the rows in which it is present."""
    info = {"seat": out.seat, "opponent": out.opponent}
    return info | {f"_{key}": present.copy() for key in info}
