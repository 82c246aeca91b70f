"""`VectorEnv`, which steps many games in one call."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from dominoes_env.engine import batch as kernels
from dominoes_env.engine.batch import Batch
from dominoes_env.engine.state import GAME
from dominoes_env.envs.game_batch import GameBatch
from dominoes_env.errors import IllegalMoveError, flag, one_of, resolve_seed, whole_number
from dominoes_env.jit import Array, resolve_threads, take_records
from dominoes_env.jit.devices import Cores
from dominoes_env.match.observation import History
from dominoes_env.match.sampler import Dealer, require_a_move
from dominoes_env.match.view import View
from dominoes_env.rules import Rules
from dominoes_env.task import Episode, Reward

_SWEEPS_BETWEEN_DEALS = 4


def read_actions(actions: ArrayLike, count: int) -> Array:
    """Return `actions` as the int64 array that kernels take. They must be `count` whole numbers."""
    array = np.asarray(actions)
    if array.shape != (count,) or array.dtype.kind not in "iu":
        raise IllegalMoveError(
            f"actions must be {count} whole numbers, not {array.dtype} of shape {array.shape}"
        )
    return np.ascontiguousarray(array, np.int64)


class VectorEnv(GameBatch):
    """Many games that are stepped together in compiled code, and reset automatically.

    You choose the actions of all seats, as in self-play: each step takes one action per game, for
    the seat whose turn it is. To control a single seat through Gymnasium's API, use
    `OneSeatVectorEnv`. docs/reference/environments.md has examples.

    Args:
        rules: A `Rules` object, or the name of a table such as `"draw-2"`.
        num_envs: The number of games, up to 4,000,000.
        seed: The seed of the deals. Game `i` plays matches `i`, `i + num_envs` and so on, where a
            match's number is the `match` argument of `Game`.
        episode: Whether an episode is a whole `match` or a single `round`.
        reward: Whether the reward is +1 for a `win`, or the `points` scored. The other sides share
            an equal negative reward.
        history: Whether to append the round's events to each observation. See `Layout.history`.
        skip_forced: Whether to play a move automatically when it is the only legal one.
        threads: The maximum number of threads, by default one per core. Results do not depend on
            it.
        copy: Whether each call returns new arrays. With False, every call overwrites and returns
            the same arrays, which saves a little time and memory.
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
        super().__init__(
            Cores(resolve_threads(threads)),
            rules,
            num_envs,
            seed,
            episode=episode,
            reward=reward,
            history=history,
            skip_forced=skip_forced,
            copy=copy,
        )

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
        """Create games that all start from one seat's view, to run playouts for a search.

        In each game the hidden tiles are dealt at random, consistently with the view. An episode
        ends when the round does.

        Args:
            view: The position to start from.
            num_envs: The number of games.
            seed: The seed of the sampled deals. With None, a random seed is used.
            copies: How many consecutive games share one deal after `reset`. Use it to compare
                several moves on the same deals.
            restart: Whether a finished game starts again from the view, on a new deal. With False,
                it stays terminated and ignores its actions until `reset`.
            **options: `reward`, `history`, `skip_forced`, `threads` and `copy`, as in `VectorEnv`.
        """
        return _Playouts(view, seed, copies, restart, num_envs=num_envs, **options)

    def step(self, actions: ArrayLike) -> Batch:
        """Take one action in each game, and return the next observations and the rewards.

        If any action is illegal, `IllegalMoveError` is raised and no game changes.

        Args:
            actions: Integer action ids, of shape (num_envs,).
        """
        self._require_reset()
        given = np.asarray(actions)
        return self._advance_if_legal(read_actions(given, self.num_envs), given)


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
            blocks = -(-self.num_envs // kernels.BLOCK)
            kernels.show_finished(blocks, self.threads, self.games, self._last, batch)
        self._last = batch
        return batch

    def _deal(self, count: int) -> Array:
        games = self._dealer.deal(count)
        games["table"]["rules"]["max_rounds"] = self._view.round_number + 1
        return games
