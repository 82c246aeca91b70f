"""Plays many games on in step, so that a network decides for all at once."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from dominoes_env import Array
from dominoes_env.engine import RUNNING, move_of, play, play_forced_moves, side_of
from dominoes_env.jit import for_each_row

GAMES_AT_ONCE = 8192
"""So many playouts stay in the cache, and hide the cost of each call."""
GAMES_A_THREAD = 500


@for_each_row
def _play_to_a_choice(
    index: int, games: Array, rows: Array, actions: Array, movers: Array, cut: bool, going: Array
) -> None:
    game = games[rows[index]]
    play(game, move_of(game.table, actions[index]))
    play_forced_moves(game)
    is_own = side_of(game.table, game.table.turn) == side_of(game.table, movers[rows[index]])
    going[index] = game.table.end == RUNNING and not (cut and is_own)


def play_in_step(
    games: Array,
    actions: Array,
    choose: Callable[[Array, Array, Array], Array],
    choices: float = math.inf,
    threads: int = 1,
) -> Array:
    """Take `actions`, and then those of `choose(games, rows, movers)` until the rounds end.

    After so many `choices`, a game stops as soon as the first mover's side has one. Return the
    first movers.
    """
    rows, movers = np.arange(len(games)), games["table"]["turn"].astype(np.int64)
    for made in itertools.count():
        going, used = np.empty(len(rows), bool), min(threads, len(rows) // GAMES_A_THREAD)
        taken = np.ascontiguousarray(actions, np.int64)
        _play_to_a_choice(len(rows), used, games, rows, taken, movers, made >= choices, going)
        if not len(rows := rows[going]):
            break
        actions = choose(games, rows, movers[rows])
    return movers
