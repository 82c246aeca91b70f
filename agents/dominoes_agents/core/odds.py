"""Estimates how likely an unseen hand is to be stuck or to score.

What it computes is frozen, since stored networks take it as input.
"""

import math

import numpy as np

from dominoes_env.engine import (
    MOST_TILES,
    Table,
    any_moves,
    foreseen_award,
    foreseen_count,
    legal_moves,
    pop_move,
    tile_set_of,
)
from dominoes_env.jit import count_bits, helper, inline, widen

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


# The functions below speak of a hand of `held` tiles, whose side is `needed` short of the target.


@helper
def scoring_tiles(table: Table, tiles: int, held: int, needed: int, least: int) -> int:
    """Return those of `tiles` that can be laid so that the count scores `least` or more."""
    moves, found = legal_moves(table, tiles), 0
    while any_moves(moves):
        move, moves = pop_move(moves)
        found |= tile_set_of(move) * (foreseen_count(table, move, needed, held == 1) >= least)
    return found


@helper
def winning_tiles(table: Table, tiles: int, held: int, needed: int) -> int:
    """Return those of `tiles` that can be laid so as to win the match."""
    moves, found = legal_moves(table, tiles), 0
    while any_moves(moves):
        move, moves = pop_move(moves)
        found |= tile_set_of(move) * (foreseen_award(table, move, needed, held == 1) >= needed)
    return found


@helper
def likely_points(table: Table, candidates: int, held: int, needed: int) -> float:
    """Return the expected points of the best count, if the hand is drawn from `candidates`."""
    unit = widen(table.rules.count_unit)
    points, least, tiles = 0.0, unit, scoring_tiles(table, candidates, held, needed, unit)
    while tiles:
        points += unit * (1 - stuck_chance(candidates, tiles, held))
        least += unit
        tiles = scoring_tiles(table, tiles, held, needed, least)
    return points
