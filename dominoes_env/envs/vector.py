"""`VectorEnv`, which steps many games in one call."""

from operator import call
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dominoes_env.engine import batch as kernels
from dominoes_env.engine.batch import Batch
from dominoes_env.engine.observation import write_states
from dominoes_env.engine.state import GAME, new_games
from dominoes_env.envs.recycling import array_source
from dominoes_env.errors import (
    DominoesError,
    IllegalMoveError,
    flag,
    one_of,
    resolve_seed,
    whole_number,
)
from dominoes_env.jit import Array, resolve_threads, take_records
from dominoes_env.jit.guarded import Guarded, unsealed
from dominoes_env.match.observation import History, layout_of
from dominoes_env.match.sampler import Dealer, require_a_move
from dominoes_env.match.view import View, Views, views_of
from dominoes_env.rules import Rules, resolve_rules
from dominoes_env.task import Episode, Reward, Task

MOST_ENVS = 4_000_000
_SWEEPS_BETWEEN_DEALS = 4


def read_actions(actions: ArrayLike, count: int) -> Array:
    """Return `actions` as the int64 array that kernels take. They must be `count` whole numbers."""
    array = np.asarray(actions)
    if array.shape != (count,) or array.dtype.kind not in "iu":
        raise IllegalMoveError(
            f"actions must be {count} whole numbers, not {array.dtype} of shape {array.shape}"
        )
    return np.ascontiguousarray(array, np.int64)


class VectorEnv(Guarded, fixed="rules layout task num_envs games"):
    """A batch of `num_envs` games that restart by themselves. See docs/reference/environments.md.

    Game `i` plays matches `i`, `i + num_envs` and so on of its seed. With `skip_forced`, the engine
    makes the moves that offer no choice. No result depends on `threads`. With `copy=False`, every
    call returns the same arrays and overwrites them, which saves a little time and memory.
    """

    def __init__(
        self,
        rules: Rules | str,
        num_envs: int,
        seed: int | None = None,
        *,
        episode: Episode = "match",
        reward: Reward = "win",
        history: History = False,
        skip_forced: bool = False,
        threads: int | None = None,
        copy: bool = True,
    ) -> None:
        self.num_envs = num_envs = whole_number("num_envs", num_envs, 1, MOST_ENVS)
        """The number of games."""
        self.rules = rules = resolve_rules(rules)
        """The rules of every game."""
        self.task = Task(rules, episode, reward)
        """The definition of episodes and rewards."""
        self.layout = layout_of(rules, history)
        """Where each part lies in an observation."""
        self.skip_forced = flag("skip_forced", skip_forced)
        """Whether the engine makes the moves that offer no choice."""
        self.threads = resolve_threads(threads, num_envs)
        """The number of threads on which a step runs."""
        self.games = new_games(self.task.episode_rules, num_envs, resolve_seed(seed))
        """The `GAME` records, hidden tiles and all, for kernels."""
        self._unseeded = seed is None  # until the first reset, so that copies deal differently
        self._kernel_task = self.task.to_kernel()
        self._light_threads = resolve_threads(threads, num_envs // 4)  # for checks and samples
        self._blocks = -(-num_envs // kernels.BLOCK)
        self._first_illegal = np.zeros(1, np.int64)
        self._choices = np.zeros(num_envs, kernels.CHOICE)
        self._started = False
        self._starts = np.zeros(0, GAME)  # where episodes begin, if not at a new match
        self._restart = True
        self._array_sources = (  # in the order of `Batch`
            array_source((num_envs, self.layout.size), np.int8),
            array_source((num_envs, rules.num_actions), np.int8),
            array_source((num_envs,), np.int8),
            array_source((num_envs, rules.players), np.float32),
            array_source((num_envs,), np.bool_),
            array_source((num_envs,), np.bool_),
        )
        self._reused_batch = None if flag("copy", copy) else self._empty_batch()

    @staticmethod
    def from_view(
        view: View,
        num_envs: int,
        seed: int | None = None,
        *,
        copies: int = 1,
        restart: bool = True,
        **options: Any,
    ) -> "VectorEnv":
        """Make games that each start at the view's position, on a fresh deal that fits it.

        An episode ends with the round. After `reset`, each run of `copies` games shares its deal,
        so that different moves can be tried on it. Without `restart`, a game that has ended stays
        so until `reset`, and ignores its actions. Further keywords are those of `VectorEnv`.
        """
        return _Playouts(view, seed, copies, restart, num_envs=num_envs, **options)

    def reset(self, seed: int | None = None) -> Batch:
        """Start every game anew: from the seed's first matches, or from ones not yet played."""
        first_match = 0
        if seed is not None or self._unseeded:
            unsealed(self.games)["seed"] = resolve_seed(seed)
        elif self._started:
            last_match = int(self.games["match"].max())
            first_match = (last_match // self.num_envs + 1) * self.num_envs
        unsealed(self.games)["match"] = np.arange(first_match, first_match + self.num_envs)
        self._started = True
        self._unseeded = False
        return self._step(np.empty(0, np.int64))

    def step(self, actions: ArrayLike) -> Batch:
        """Take one action in each game. If any is illegal, raise and change no game."""
        self._require_reset()
        checked = read_actions(actions, self.num_envs)
        self._first_illegal[0] = self.num_envs
        kernels.check.on_cpu(
            self._blocks,
            self._light_threads,
            self.games,
            self._choices,
            checked,
            self._first_illegal,
        )
        row = self._first_illegal.item()
        if row < self.num_envs:
            try:  # the view raises, with the reason
                self.views([row])[0].find_move(np.asarray(actions)[row])
            except IllegalMoveError as error:
                raise IllegalMoveError(f"game {row}: {error}") from None
        return self._step(checked)

    def _empty_batch(self) -> Batch:
        return tuple.__new__(
            Batch, map(call, self._array_sources)
        )  # `Batch(...)` takes twice as long

    def _step(self, actions: Array) -> Batch:
        """Take actions that have been checked. With no actions at all, start the games."""
        games = self.games
        batch = self._reused_batch or self._empty_batch()
        settings = self._starts, self._restart, self._kernel_task, self.skip_forced
        kernels.step.on_cpu(
            self._blocks, self.threads, games, self._choices, actions, *settings, batch
        )
        if self.layout.history:
            offsets = self.layout.offsets
            kernels.show_history(self.num_envs, self.threads, games, offsets, batch.observation)
        return batch

    def sample_actions(self) -> Array:
        """Return a uniformly random legal action for each game, from its own random stream."""
        self._require_reset()
        actions = np.empty(self.num_envs, np.int64)
        kernels.sample.on_cpu(self._blocks, self._light_threads, self.games, self._choices, actions)
        return actions

    def views(self, rows: Any = slice(None)) -> Views:
        """Return what the seat on turn knows, in every game or in those that `rows` indexes."""
        self._require_reset()
        return views_of(self.rules, self.games, np.arange(self.num_envs)[rows].reshape(-1))

    def state(self) -> Array:
        """Return the states with their hidden tiles, int8 (num_envs, state size), for a critic."""
        self._require_reset()
        states = np.zeros((self.num_envs, self.layout.state_size), np.int8)
        write_states(self.games, self.layout.offsets, states)
        return states

    def _require_reset(self) -> None:
        if not self._started:
            raise DominoesError("call reset() first")


class _Playouts(VectorEnv):
    """The batch that `VectorEnv.from_view` makes."""

    def __init__(
        self, view: View, seed: int | None, copies: int, restart: bool, **options: Any
    ) -> None:
        require_a_move(view)
        one_of("episode", options.pop("episode", "round"), ["round"])
        super().__init__(view.rules, seed=seed, episode="round", **options)
        self._restart = flag("restart", restart)
        self._view = view
        self._copies = whole_number("copies", copies, 1, self.num_envs)
        self._seed_dealer(seed)

    def _seed_dealer(self, seed: int | None) -> None:
        self._dealer = Dealer(self._view.as_batch(), 0, resolve_seed(seed), _SWEEPS_BETWEEN_DEALS)

    def reset(self, seed: int | None = None) -> Batch:
        if seed is not None or self._unseeded:
            self._seed_dealer(seed)
        deal_of_game = np.arange(self.num_envs) // self._copies
        self._starts = take_records(self._deal(deal_of_game[-1] + 1), deal_of_game)
        self._last = super().reset(seed)
        if self._restart:
            self._starts = self._deal(self.num_envs)
        return self._last

    def step(self, actions: ArrayLike) -> Batch:
        batch = super().step(actions)
        if self._restart:
            used = np.flatnonzero(batch.terminated)
            raw = self._starts.view((np.void, GAME.itemsize))  # bytes copy quicker than fields
            raw[used] = self._deal(len(used)).view(raw.dtype)
        elif self._reused_batch is None:
            kernels.show_finished(self._blocks, self.threads, self.games, self._last, batch)
        self._last = batch
        return batch

    def _deal(self, count: int) -> Array:
        games = self._dealer.deal(count)
        games["table"]["rules"]["max_rounds"] = self._view.round_number + 1
        return games
