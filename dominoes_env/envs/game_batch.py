"""`GameBatch`: all that `VectorEnv` and `TensorEnv` share, written for the arrays of any device."""

from operator import call
from typing import Any

import numpy as np

from dominoes_env.engine import batch as kernels
from dominoes_env.engine.batch import Batch
from dominoes_env.engine.observation import write_states
from dominoes_env.engine.state import GAME, new_games
from dominoes_env.errors import DominoesError, IllegalMoveError, flag, resolve_seed, whole_number
from dominoes_env.jit.devices import Buffer, Device
from dominoes_env.jit.guarded import Guarded, unsealed
from dominoes_env.match.observation import History, layout_of
from dominoes_env.match.view import Views, views_of
from dominoes_env.rules import Rules, resolve_rules
from dominoes_env.task import Episode, Reward, Task

MOST_ENVS = 4_000_000
_GAMES_A_THREAD = 256
_GAMES_A_THREAD_IF_LIGHT = 1024  # for checking and sampling actions, which is less work


class GameBatch(Guarded, fixed="rules layout task num_envs games"):
    """Games that restart by themselves. A subclass reads the caller's actions, and steps."""

    def __init__(
        self,
        device: Device,
        rules: Rules | str,
        num_envs: int,
        seed: int | None = None,
        *,
        episode: Episode = "match",
        reward: Reward = "win",
        history: History = False,
        skip_forced: bool = False,
        copy: bool = True,
    ) -> None:
        self.num_envs = num_envs = whole_number("num_envs", num_envs, 1, MOST_ENVS)
        """The number of games."""
        self.rules = rules = resolve_rules(rules)
        """The rules of every game."""
        self.task = Task(rules, episode, reward)
        """The definition of episodes and rewards."""
        self.layout = layout_of(rules, history)
        """The structure of an observation. `layout.split` divides one into its named parts."""
        self.skip_forced = flag("skip_forced", skip_forced)
        """Whether a move is played automatically when it is the only legal one."""
        self.threads = max(min(device.threads, num_envs // _GAMES_A_THREAD), 1)
        """The number of CPU threads that a step uses."""
        self.games = device.upload(new_games(self.task.episode_rules, num_envs, resolve_seed(seed)))
        """The `GAME` records, hidden tiles and all, for kernels."""
        self.choices = device.zeros(num_envs, kernels.CHOICE)
        """Each game's `CHOICE` record, for kernels."""
        self._device = device
        self._unseeded = seed is None  # until the first reset, so that copies deal differently
        self._started = False
        self._starts = device.zeros(0, GAME)  # where episodes begin, if not at a new match
        self._restart = True
        self._kernel_task = device.upload(self.task.to_kernel())
        self._offsets = device.upload(self.layout.offsets)
        self._first_illegal = device.zeros(1, np.int64)
        self._unchecked = device.zeros(0, np.int64)  # in its place, where a step need not check

        self._block_size = size = device.block_size(kernels.BLOCK)
        blocks = -(-num_envs // size)
        self._launch_step = device.launcher(kernels.step, blocks, _GAMES_A_THREAD // size)
        self._launch_check = device.launcher(
            kernels.check, blocks, _GAMES_A_THREAD_IF_LIGHT // size
        )
        self._launch_sample = device.launcher(
            kernels.sample, blocks, _GAMES_A_THREAD_IF_LIGHT // size
        )
        self._new_actions = device.source(num_envs, np.int64)
        self._array_sources = (  # in the order of `Batch`
            device.source((num_envs, self.layout.size), np.int8, by_column=True),
            device.source((num_envs, rules.num_actions), np.int8, by_column=True),
            device.source(num_envs, np.int8),
            device.source((num_envs, rules.players), np.float32),
            device.source(num_envs, np.bool_),
            device.source(num_envs, np.bool_),
        )
        self._reused_batch = None if flag("copy", copy) else self._empty_batch()

    def reset(self, seed: int | None = None) -> Batch:
        """Start a new episode in every game, and return the first observations.

        A seed restarts the sequence of deals. Without one, the games continue with new deals.
        """
        games = unsealed(self.games) if isinstance(self.games, np.ndarray) else self.games
        first_match = 0
        if seed is not None or self._unseeded:
            games["seed"] = resolve_seed(seed)
        elif self._started:
            last_match = int(games["match"].max())
            first_match = (last_match // self.num_envs + 1) * self.num_envs
        games["match"] = first_match + self._device.arange(self.num_envs)
        self._started = True
        self._unseeded = False
        return self.advance(self._device.empty(0, np.int64))

    def _advance_if_legal(self, actions: Buffer, as_given: Any) -> Batch:
        """Take the actions, or raise for the first illegal one, named as the caller gave it."""
        if self.num_envs <= self._block_size:  # a second launch would be a fifth of such a step
            batch = self._launch(actions, self._first_illegal)
            self._raise_if_illegal(as_given)
            return batch
        self._first_illegal[0] = self.num_envs
        self._launch_check(self._block_size, self.games, self.choices, actions, self._first_illegal)
        self._raise_if_illegal(as_given)
        return self._launch(actions, self._unchecked)

    def _raise_if_illegal(self, as_given: Any) -> None:
        row = self._first_illegal.item()
        if row < self.num_envs:
            try:  # the view raises, with the reason
                self.views([row])[0].find_move(as_given[row])
            except IllegalMoveError as error:
                raise IllegalMoveError(f"game {row}: {error}") from None

    def _without_illegal(self, actions: Buffer, count: Buffer) -> Buffer:
        """The actions with WAIT for each illegal one. Their number is added to `count[0]`."""
        kept = self._new_actions()
        launch = self._device.launcher(
            kernels.drop_illegal, self.num_envs, _GAMES_A_THREAD_IF_LIGHT
        )
        launch(self.games, self.choices, actions, kept, count)
        return kept

    def _empty_batch(self) -> Batch:
        # `Batch(...)` takes twice as long.
        return tuple.__new__(Batch, map(call, self._array_sources))

    def advance(self, actions: Buffer) -> Batch:
        """Take int64 actions that are known to be legal or WAIT. With none, start the games."""
        return self._launch(actions, self._unchecked)

    def _launch(self, actions: Buffer, illegal: Buffer) -> Batch:
        games = self.games
        batch = self._reused_batch or self._empty_batch()
        self._launch_step(
            self._block_size,
            games,
            self.choices,
            actions,
            self._starts,
            self._restart,
            self._kernel_task,
            self.skip_forced,
            illegal,
            batch,
        )
        if self.layout.history:
            launch = self._device.launcher(kernels.show_history, self.num_envs, _GAMES_A_THREAD)
            launch(games, self._offsets, batch.observation)
        return batch

    def sample_actions(self) -> Buffer:
        """Return a uniformly random legal action for each game, as int64 of shape (num_envs,)."""
        self._require_reset()
        actions = self._new_actions()
        self._launch_sample(self._block_size, self.games, self.choices, actions)
        return actions

    def views(self, rows: Any = slice(None)) -> Views:
        """Return the view of the seat that acts next in each game, as `Agent.act` takes it.

        Args:
            rows: The games to include, as a slice, indices or a boolean mask. The default is all.
        """
        self._require_reset()
        rows = rows.cpu().numpy() if hasattr(rows, "cpu") else rows
        games, chosen = self.games, np.arange(self.num_envs)[rows].reshape(-1)
        if self._device.is_gpu:  # so that only these are copied from it
            games = self._device.take(games, self._device.upload(chosen))
            chosen = np.arange(len(chosen))
        return views_of(self.rules, self._device.download(games), chosen)

    def state(self) -> Buffer:
        """Return the global states, including hidden tiles, for a centralised critic.

        Returns:
            int8 values of shape (num_envs, state size).
        """
        self._require_reset()
        device, count = self._device, self.num_envs
        states = device.zeros((count, self.layout.state_size), np.int8, by_column=True)
        launch = device.launcher(write_states, count, _GAMES_A_THREAD)
        launch(self.games, device.arange(count), self._offsets, states)
        return states

    def _require_reset(self) -> None:
        if not self._started:
            raise DominoesError("call reset() first")
