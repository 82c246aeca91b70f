"""A bot that counts the unseen tiles, and remembers who lacks what."""

from typing import Any

import numpy as np

from dominoes_agents.odds import stuck_chance
from dominoes_env.engine.api import (
    DOUBLES,
    EITHER_HALF_IN,
    MOST_TILES,
    NO_WINNER,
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
_WORTH = {
    "pip_shed": (1.0, 1.0),
    "double_shed": (5.5, 13.0),
    "own_follower": (1.5, 3.5),
    "can_follow": (5.0, 20.0),
    "suit_lost": (1.5, 1.5),
    "unseen_follower": (2.5, 5.5),
    "next_opponent_stuck": (22.0, 90.0),
    "other_opponent_stuck": (2.0, 14.0),
    "partner_stuck": (9.0, 42.0),
    "closing": (66.0, 66.0),
}
WEIGHTS = np.array(list(zip(*_WORTH.values(), strict=True)), [(name, float) for name in _WORTH])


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
        other = seat_after(table, table.turn, steps)
        candidates = unseen & ~EITHER_HALF_IN[table.voids[other]]
        stuck = stuck_chance(candidates, fitting, table.hand_sizes[other])
        all_stuck *= stuck
        if steps == table.rules.sides:
            score -= weights.partner_stuck * stuck
        else:
            score += stuck * (
                weights.next_opponent_stuck if steps == 1 else weights.other_opponent_stuck
            )
    if (table.rules.blocked != NO_WINNER) & (all_stuck > 0) & (kept & fitting == 0):
        score += weights.closing * all_stuck * _lead_if_blocked(table, kept, unseen)
    return float(score)
