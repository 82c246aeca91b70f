"""Scores moves for `counter`, which counts the unseen tiles and remembers who lacks a suit."""

from typing import Any

import numpy as np

from dominoes_agents.core.odds import likely_points, scoring_tiles, stuck_chance, winning_tiles
from dominoes_env.engine import (
    DOUBLES,
    EITHER_HALF_IN,
    NO_WINNER,
    SUIT_TILES,
    Table,
    award_stands,
    count_pips,
    foreseen_award,
    halves,
    laid_tiles,
    lay,
    open_suits_after,
    points_needed,
    seat_after,
    tile_set_of,
    tiles_to_outweigh,
)
from dominoes_env.jit import count_bits, helper, inline, local_copy, widen

# What each consideration is worth in pips: without drawing, with it, and under `count_ends`. Fitted
# by stochastic search on single rounds against a simpler bot and against itself.
_WORTH = {
    "pip_shed": (1.0, 1.0, 1.0),
    "double_shed": (5.5, 13.0, 22.0),
    "own_follower": (1.5, 3.5, 5.5),
    "can_follow": (5.0, 20.0, 20.0),
    "suit_lost": (1.5, 1.5, 0.5),
    "unseen_follower": (2.5, 5.5, 4.5),
    "next_opponent_stuck": (22.0, 90.0, 80.0),
    "other_opponent_stuck": (2.0, 14.0, 8.0),
    "partner_stuck": (9.0, 42.0, 18.0),
    "closing": (66.0, 66.0, 130.0),
    "point": (3.0, 6.0, 8.0),
    "point_in_reply": (0.0, 0.0, 5.5),
    "own_scorer": (0.0, 0.0, 2.0),
}
WEIGHTS = np.array(list(zip(*_WORTH.values(), strict=True)), [(name, float) for name in _WORTH])
MATCH_WON = 1000.0
_FITTED_UNIT = 5  # the `count_unit` of the game on which the worth of a count was fitted


@helper
def _worth_of_count(table: Table, move: int, kept: int, unseen: int, weights: Any) -> float:
    """Value the points that a move scores, less those that the next seat is likely to score."""
    needed = points_needed(table, table.turn)
    points = foreseen_award(table, move, needed, kept == 0)
    if points >= needed:
        return MATCH_WON
    after, rival = local_copy(table), seat_after(table, table.turn, 1)
    lay(after, move)
    candidates, held = unseen & ~EITHER_HALF_IN[table.voids[rival]], widen(table.hand_sizes[rival])
    rival_needs, scale = points_needed(table, rival), _FITTED_UNIT / table.rules.count_unit
    reply = likely_points(after, candidates, held, rival_needs) if kept else 0.0
    winners = winning_tiles(after, candidates, held, rival_needs)
    own_scorers = scoring_tiles(after, kept, count_bits(kept), needed - points, 1)
    return float(
        weights.point * scale * points
        - weights.point_in_reply * scale * reply
        - 0.5 * MATCH_WON * (1 - stuck_chance(candidates, winners, held))
        + weights.own_scorer * count_bits(own_scorers)
    )


@inline
def _bonus_if_it_stands(table: Table, bonus: int) -> int:
    return widen(bonus * award_stands(table, bonus, points_needed(table, table.turn), False))


@helper
def _likely_opening_bonus(table: Table, unseen: int, fitting: int) -> float:
    stuck = stuck_chance(unseen, fitting, table.hand_sizes[seat_after(table, table.turn, 1)])
    return _bonus_if_it_stands(table, table.rules.opening_pass) * stuck * (1 - stuck)


@inline
def _lead_if_blocked(table: Table, kept: int, unseen: int) -> float:
    """Rate from -1 to 1 our chances in a blocked round, taking unseen tiles at their mean."""
    margin = tiles_to_outweigh(table) * count_pips(unseen) / count_bits(unseen) - count_pips(kept)
    return float(margin / (abs(margin) + 4.0))


@inline
def counter_score(table: Table, hand: int, move: int, count_ends: bool) -> float:
    """Score a move in pips, as the weighted sum of the considerations in `_WORTH`."""
    weights = WEIGHTS[2 if count_ends else widen(table.rules.drawing)]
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
    if table.rules.all_pass and kept & fitting:
        score += weights.point * _bonus_if_it_stands(table, table.rules.all_pass) * all_stuck
    if table.rules.opening_pass and table.open_suits == 0:
        score += weights.point * _likely_opening_bonus(table, unseen, fitting)
    if count_ends:
        score += _worth_of_count(table, move, kept, unseen, weights)
    return float(score)
