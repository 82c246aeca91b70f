"""Estimates how likely an unseen hand is to be stuck or to score.

What it computes is frozen, since stored networks take it as input.
"""

import math

import numpy as np

from dominoes_env.engine import (
    MOST_TILES,
    Table,
    any_moves,
    count_after,
    legal_moves,
    points_for,
    pop_move,
    tile_set_of,
)
from dominoes_env.jit import count_bits, helper, inline

_MOST_FITTING = 19
_LARGEST_HAND = 12


def _chance_of_no_fit(candidates: int, fitting: int, held: int) -> float:
    held = min(held, candidates)
    return math.comb(max(candidates - fitting, 0), held) / math.comb(candidates, held)


# The probability of holding no fitting tile, by [candidate tiles, those that fit, tiles held].
NO_FIT = np.fromfunction(
    np.vectorize(_chance_of_no_fit),
    (MOST_TILES + 1, _MOST_FITTING + 1, _LARGEST_HAND + 1),
    dtype=int,
).astype(np.float32)


@inline
def stuck_chance(candidates: int, fitting: int, held: int) -> float:
    """Return the probability that `held` tiles out of `candidates` include none of `fitting`."""
    fits = min(count_bits(candidates & fitting), _MOST_FITTING)
    return float(NO_FIT[count_bits(candidates), fits, min(held, _LARGEST_HAND)])


@helper
def scoring_tiles(table: Table, tiles: int, least: int) -> int:
    """Return those of `tiles` that can be laid so that the count scores `least` or more."""
    moves, found = legal_moves(table, tiles), 0
    while any_moves(moves):
        move, moves = pop_move(moves)
        found |= tile_set_of(move) * (points_for(count_after(table, move)) >= least)
    return found


@helper
def likely_points(table: Table, candidates: int, held: int) -> float:
    """Return the expected points of the best move with `held` tiles out of `candidates`."""
    points, least, tiles = 0.0, 5, scoring_tiles(table, candidates, 5)
    while tiles:
        points += 5 * (1 - stuck_chance(candidates, tiles, held))
        least += 5
        tiles = scoring_tiles(table, tiles, least)
    return points
