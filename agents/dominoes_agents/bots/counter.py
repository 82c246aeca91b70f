"""A bot that counts the unseen tiles, and remembers who lacks what."""

from typing import Any

import numpy as np

from dominoes_agents.odds import stuck_chance
from dominoes_env.engine.api import (
    DOUBLES,
    EITHER_HALF_IN,
    MOST_TILES,
    SUIT_TILES,
    Table,
    count_bits,
    count_pips,
    halves,
    inline,
    laid_tiles,
    open_suits_after,
    seat_after,
    tile_set_of,
)

# What each consideration is worth in pips, without drawing and with it. Fitted by stochastic
# search on single rounds against `heavy` and against itself.
WEIGHTS = np.array(
    [
        (1.0, 5.5, 1.5, 5.0, 1.5, 2.5, 22.0, 2.0, 9.0, 66.0),
        (1.0, 13.0, 3.5, 20.0, 1.5, 5.5, 90.0, 14.0, 42.0, 66.0),
    ],
    np.dtype(
        [
            ("pip_shed", float),
            ("double_shed", float),
            ("own_follower", float),
            ("can_follow", float),
            ("suit_lost", float),
            ("unseen_follower", float),
            ("next_opponent_stuck", float),
            ("other_opponent_stuck", float),
            ("partner_stuck", float),
            ("closing", float),
        ]
    ),
)


@inline
def _lead_if_blocked(table: Table, kept: int, unseen: int) -> float:
    """From -1 to 1: how sure we are to be the lightest side, with unseen tiles at their mean."""
    seat, sizes = table.turn, table.hand_sizes
    if table.rules.sides < table.rules.players:
        rival_tiles = sizes[seat ^ 1] + sizes[seat ^ 3] - sizes[seat ^ 2]
    else:
        rival_tiles = MOST_TILES
        for steps in range(1, table.rules.players):
            rival_tiles = min(rival_tiles, sizes[seat_after(table, seat, steps)])
    margin = rival_tiles * count_pips(unseen) / count_bits(unseen) - count_pips(kept)
    return float(margin / (abs(margin) + 4.0))


@inline
def counter_score(table: Table, hand: int, move: int, weights: Any) -> float:
    touching, left_open = halves(move)
    tile = tile_set_of(move)
    kept, unseen = hand & ~tile, (1 << table.rules.tiles) - 1 & ~(laid_tiles(table) | hand)
    fitting = EITHER_HALF_IN[open_suits_after(table, move)]
    suits_lost = (kept & SUIT_TILES[touching] == 0) + (kept & SUIT_TILES[left_open] == 0)
    score = (
        weights.pip_shed * (touching + left_open)
        + weights.double_shed * (tile & DOUBLES != 0)
        + weights.own_follower * count_bits(kept & fitting)
        + weights.can_follow * (kept & fitting != 0)
        - weights.suit_lost * suits_lost
        - weights.unseen_follower * count_bits(unseen & fitting)
    )
    all_stuck = 1.0
    for steps in range(1, table.rules.players):
        other = np.uint8(seat_after(table, table.turn, steps))  # unsigned indices are quicker
        candidates = unseen & ~EITHER_HALF_IN[np.uint16(table.voids[other])]
        stuck = stuck_chance(candidates, fitting, table.hand_sizes[other])
        all_stuck *= stuck
        if steps == table.rules.sides:
            score -= weights.partner_stuck * stuck
        else:
            score += stuck * (
                weights.next_opponent_stuck if steps == 1 else weights.other_opponent_stuck
            )
    if table.rules.lightest_wins_block & (all_stuck > 0) & (kept & fitting == 0):
        score += weights.closing * all_stuck * _lead_if_blocked(table, kept, unseen)
    return float(score)
