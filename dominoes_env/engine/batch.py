"""The entry points behind `VectorEnv`, each for one thread and for several.

A thread starts on one contiguous share of the games, the same in every call, so they stay in its
cache, and then helps with the others' shares: cores seldom run equally fast.
Games share nothing, so the split cannot change a result.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import prange

from dominoes_env.engine.bits import fetch_add, widen
from dominoes_env.engine.compiler import inline, kernel, parallel_kernel
from dominoes_env.engine.deal import start_match, start_next_round
from dominoes_env.engine.episodes import TaskState, is_terminated, pay_round
from dominoes_env.engine.observation import observe
from dominoes_env.engine.scoring import match_is_over
from dominoes_env.engine.sets import count_moves, pop_move
from dominoes_env.engine.state import RUNNING, Array, GameState
from dominoes_env.engine.streams import seed_stream
from dominoes_env.engine.table import action_of, is_legal, move_of
from dominoes_env.engine.turns import moves_on_turn, play, random_move

_ROWS_A_CLAIM = 64
_CACHE_LINE_WORDS = 16


class Batch(NamedTuple):
    """What `VectorEnv` returns. The next `step` or `reset` overwrites these arrays."""

    observation: Array
    """int8 (num_envs, size), for the seat on turn."""
    action_mask: Array
    """int8 (num_envs, actions)."""
    player: Array
    """int8 (num_envs,): the seat on turn."""
    rewards: Array
    """float32 (num_envs, players): what the step earned each seat."""
    terminated: Array
    """bool (num_envs,): the step ended an episode; the observation is from the next one."""
    truncated: Array
    """bool (num_envs,): the same, for a match that reached `max_rounds`."""

    def copy(self) -> "Batch":
        return Batch(*(array.copy() for array in self))


@kernel
def play_forced_moves(game: GameState) -> None:
    while game.table.end == RUNNING and count_moves(moves_on_turn(game)) == 1:
        play(game, pop_move(moves_on_turn(game))[0])


@kernel
def _start_episode(game: GameState, match: int, skip_forced: bool) -> None:
    start_match(game, match)
    if skip_forced:
        play_forced_moves(game)
        # A first round with no choice in it has no step of its own to carry its reward.
        if game.table.end != RUNNING:
            start_match(game, match)


@inline
def _show(game: GameState, row: int, at: Any, out: Batch) -> None:
    seat = widen(game.table.turn)
    out.player[row] = seat
    observe(game, seat, at, out.observation[row], out.action_mask[row])


@inline
def _clear_results(out: Batch, row: int) -> None:
    out.terminated[row] = out.truncated[row] = False
    for seat in range(out.rewards.shape[1]):
        out.rewards[row, seat] = 0


@kernel
def reset(games: Array, first_match: int, skip_forced: bool, offsets: Array, out: Batch) -> None:
    for row in range(len(games)):
        game = games[row]
        seed_stream(game.stream, game.seed, first_match + row, -1)
        _start_episode(game, first_match + row, skip_forced)
        _clear_results(out, row)
        _show(game, row, offsets[0], out)


@inline
def _finish_step(game: GameState, row: int, task: TaskState, skip_forced: bool, out: Batch) -> None:
    while True:
        if skip_forced:
            play_forced_moves(game)
        if game.table.end == RUNNING:
            return
        pay_round(game.table, task, out.rewards[row])
        if match_is_over(game.table):
            out.terminated[row] = is_terminated(game.table, task)
            out.truncated[row] = not out.terminated[row]
            _start_episode(game, game.match + len(out.player), skip_forced)
            return
        start_next_round(game)


@kernel
def _step_rows(
    games: Array,
    actions: Array,
    tasks: Array,
    skip_forced: bool,
    offsets: Array,
    out: Batch,
    rows: tuple[int, int],
) -> None:
    for row in range(*rows):
        game = games[row]
        _clear_results(out, row)
        play(game, move_of(game.table, actions[row]))
        _finish_step(game, row, tasks[0], skip_forced, out)
        _show(game, row, offsets[0], out)


@kernel
def _first_illegal(games: Array, actions: Array, rows: tuple[int, int]) -> int:
    for row in range(*rows):
        game = games[row]
        if not is_legal(game.table, game.hands[game.table.turn], actions[row]):
            return row
    return len(games)


@kernel
def _sample_rows(games: Array, actions: Array, rows: tuple[int, int]) -> None:
    for row in range(*rows):
        game = games[row]
        actions[row] = action_of(game.table, random_move(moves_on_turn(game), game.stream))


@inline
def _share(games: Array, thread: int, threads: int) -> tuple[int, int]:
    first = widen(thread)  # prange counts unsigned
    return len(games) * first // threads, len(games) * (first + 1) // threads


@kernel
def _claim_rows(games: Array, claimed: Array, thread: int) -> tuple[int, int]:
    """Rows that no thread has taken yet, from this thread's share while it lasts."""
    threads = len(claimed)
    for offset in range(threads):
        owner = (widen(thread) + offset) % threads
        first, stop = _share(games, owner, threads)
        first += fetch_add(claimed[owner], 0, _ROWS_A_CLAIM)
        if first < stop:
            return first, min(first + _ROWS_A_CLAIM, stop)
    return 0, 0


@kernel
def step(
    games: Array, actions: Array, tasks: Array, skip_forced: bool, offsets: Array, out: Batch
) -> int:
    """Step every game and return their number; or step none and return an illegal action's row."""
    rows = (0, len(games))
    illegal = _first_illegal(games, actions, rows)
    if illegal == len(games):
        _step_rows(games, actions, tasks, skip_forced, offsets, out, rows)
    return illegal


@parallel_kernel
def step_in_parallel(
    threads: int,
    games: Array,
    actions: Array,
    tasks: Array,
    skip_forced: bool,
    offsets: Array,
    out: Batch,
) -> int:
    illegal = len(games)
    for thread in prange(threads):
        illegal = min(illegal, _first_illegal(games, actions, _share(games, thread, threads)))
    if illegal == len(games):
        claimed = np.empty((threads, _CACHE_LINE_WORDS), np.int64)
        for thread in range(threads):
            claimed[thread, 0] = 0
        for thread in prange(threads):
            rows = _claim_rows(games, claimed, thread)
            while rows[0] < rows[1]:
                _step_rows(games, actions, tasks, skip_forced, offsets, out, rows)
                rows = _claim_rows(games, claimed, thread)
    return illegal


@kernel
def sample(games: Array, actions: Array) -> None:
    _sample_rows(games, actions, (0, len(games)))


@parallel_kernel
def sample_in_parallel(threads: int, games: Array, actions: Array) -> None:
    for thread in prange(threads):
        _sample_rows(games, actions, _share(games, thread, threads))


@kernel
def play_random_rounds(games: Array, rounds: int) -> int:
    """Play random matches, with no observation, for `rounds` rounds; return the moves made."""
    game = games[0]
    start_match(game, game.match + 1)
    moves = 0
    for _ in range(rounds):
        while game.table.end == RUNNING:
            play(game, random_move(moves_on_turn(game), game.stream))
            moves += 1
        if match_is_over(game.table):
            start_match(game, game.match + 1)
        else:
            start_next_round(game)
    return moves
