"""Kernels that score points, during play and when a round ends."""

from typing import get_args

import numpy as np

from dominoes_env.engine.layout import count_after
from dominoes_env.engine.sets import MOST_TILES, count_pips, halves
from dominoes_env.engine.state import (
    BLOCKED,
    EXACT,
    NOBODY,
    OUT,
    ROUND_END,
    TARGET,
    GameState,
    Table,
)
from dominoes_env.engine.table import laid_tiles, seat_after, side_of
from dominoes_env.jit import count_bits, helper, inline, never_inline, widen
from dominoes_env.rules import HIGHEST_COUNT, Rules, points_by_count

# Who wins a blocked round, in the order of the values of `Rules.blocked`.
NO_WINNER, LIGHTEST_SIDE, LIGHTEST_SEAT, BLOCKER, BLOCKER_OR_LEADER = range(5)
# By `count_points`, then by count. A row is as long as a byte goes, so no count lies outside it.
_POINTS = np.array(
    [
        points_by_count(name) + (0,) * (255 - HIGHEST_COUNT)
        for name in get_args(Rules.__annotations__["count_points"])
    ],
    np.int8,
)


@inline
def points_for(table: Table, count: int) -> int:
    """What a count is worth under the table's rules."""
    return widen(_POINTS[table.rules.count_points, count & 255])


@inline
def points_needed(table: Table, seat: int) -> int:
    """How far the side of a seat is from the target."""
    return widen(table.rules.target - table.scores[side_of(table, seat)])


@inline
def award_stands(table: Table, points: int, needed: int, ends_round: bool) -> bool:
    """Whether a side that is `needed` short of the target gets an award, or loses all of it."""
    if table.rules.finish == EXACT:
        return points <= needed
    return bool(table.rules.finish != ROUND_END or ends_round or points < needed)


@inline
def foreseen_award(table: Table, move: int, needed: int, goes_out: bool) -> int:
    """What a move scores for its count and for going out, or 0 if that award would be lost.

    It leaves out the pips, which no seat can see before the round is over, and any capicua.
    """
    points = points_for(table, count_after(table, move)) + table.rules.win_bonus * goes_out
    return widen(points * award_stands(table, points, needed, goes_out))


@inline
def foreseen_count(table: Table, move: int, needed: int, goes_out: bool) -> int:
    """The part of `foreseen_award` that is for the count."""
    return widen(
        max(foreseen_award(table, move, needed, goes_out) - table.rules.win_bonus * goes_out, 0)
    )


@inline
def _add_to_score(table: Table, side: int, in_play: int, at_end: int) -> None:
    table.earned[side] += in_play
    table.move_points += in_play
    table.points = at_end
    table.scores[side] += in_play + at_end
    if table.scores[side] >= table.rules.target:
        table.match_winner = side


@never_inline
def _award_in_play(table: Table, points: int) -> None:
    """Award points to the side that laid the last tile. Reaching the target ends the match."""
    if not award_stands(table, points, points_needed(table, table.mover), False):
        table.move_points_lost += points
        return
    _add_to_score(table, side_of(table, table.mover), points, 0)
    if table.match_winner != NOBODY:
        table.end, table.winning_seat, table.match_over = TARGET, table.mover, True


@inline
def pay_count(table: Table) -> None:
    """Score the count after a move. That of a hand's last tile is left to `score_round`."""
    table.move_points = table.move_points_lost = 0
    if table.rules.count_ends and table.hand_sizes[table.mover]:
        _award_in_play(table, points_for(table, table.count))


@inline
def pay_passes(table: Table) -> None:
    """Score the passes since the last move, if any, once the seat on turn proves to have a move."""
    rules = table.rules
    if rules.all_pass | rules.opening_pass:
        points = rules.all_pass * (table.turn == table.mover)
        if table.turn == seat_after(table, table.mover, 2) and count_bits(laid_tiles(table)) == 1:
            points += rules.opening_pass
        if points:
            _award_in_play(table, points)


@inline
def is_capicua(table: Table, move: int) -> bool:
    """Whether the tile of a move, which is yet to be laid, fits both ends as a capicua must."""
    touching, left_open = halves(move)
    suits = 1 << touching | 1 << left_open
    if table.rules.capicua_on_equal_ends:
        return bool(table.open_suits != 0 and table.open_suits & ~suits == 0)
    return bool(table.open_suits == suits and touching != left_open)


@helper
def block_winner(game: GameState) -> int:
    """Return the seat that wins a blocked round, or NOBODY. A side wins by its first seat."""
    table = game.table
    rules = table.rules
    if rules.blocked == NO_WINNER:
        return NOBODY
    if rules.blocked >= BLOCKER:
        rival = seat_after(table, table.mover, 1)
        excess = count_pips(game.hands[table.mover]) - count_pips(game.hands[rival])
        if excess == 0 and rules.blocked == BLOCKER_OR_LEADER:
            return widen(table.leader)
        return rival if excess > 0 else widen(table.mover)
    winner, fewest, tied = NOBODY, 1 << 30, False
    for steps in range(rules.sides):
        seat = seat_after(table, table.leader, steps)
        pips = count_pips(game.hands[seat])
        if rules.sides < rules.players:
            partners = count_pips(game.hands[seat ^ 2])
            if rules.blocked == LIGHTEST_SIDE:
                pips += partners
            elif partners < pips:
                seat, pips = seat ^ 2, partners
        tied = pips == fewest or (tied and pips > fewest)
        if pips < fewest:
            winner, fewest = seat, pips
    table.tied = tied
    return NOBODY if tied and not rules.leader_wins_tie else winner


@inline
def tiles_to_outweigh(table: Table) -> int:
    """How many unseen tiles the hand on turn would be weighed against, if its move blocked."""
    seat, sizes, paired = table.turn, table.hand_sizes, table.rules.sides < table.rules.players
    if table.rules.blocked >= BLOCKER:
        return widen(sizes[seat_after(table, seat, 1)])
    if paired and table.rules.blocked == LIGHTEST_SIDE:
        return widen(sizes[seat ^ 1] + sizes[seat ^ 3] - sizes[seat ^ 2])
    fewest = MOST_TILES
    for steps in range(1, table.rules.players, 1 + paired):
        fewest = min(fewest, sizes[seat_after(table, seat, steps)])
    return fewest


@inline
def _pips_won(game: GameState, side: int) -> int:
    """Return the points for the pips left, and note whose hands they come from."""
    table = game.table
    rules, counted, deducted = table.rules, 0, 0
    for seat in range(rules.players):
        hand, own = game.hands[seat], side_of(table, seat) == side
        if table.end == BLOCKED and rules.block_pays_difference and own:
            table.deducted_seats |= 1 << seat
            deducted |= hand
        else:
            counts = (not own) | rules.pair_scores_own_pips
            table.counted_seats |= (counts & (hand != 0)) << seat
            counted |= hand * counts
    pips = count_pips(counted)
    if deducted:
        pips = max(pips - count_pips(deducted), 0)
    if rules.round_to > 1:
        pips = (pips + rules.round_to // 2) // rules.round_to * rules.round_to
    return pips


@helper
def score_round(game: GameState, end: int, winning_seat: int) -> None:
    """End the round in the way that `end` names, and make one award of all that its winner gets."""
    table = game.table
    rules = table.rules
    table.end, table.winning_seat = end, winning_seat
    if winning_seat != NOBODY:
        side = side_of(table, winning_seat)
        for_count = points_for(table, table.count) if rules.count_ends and end == OUT else 0
        at_end = (_pips_won(game, side) if rules.score_pips else 0) + rules.win_bonus + table.bonus
        if award_stands(table, for_count + at_end, points_needed(table, winning_seat), True):
            _add_to_score(table, side, for_count, at_end)
        else:
            table.move_points_lost += for_count
            table.points_lost = at_end
    table.match_over = table.match_winner != NOBODY or table.round + 1 >= rules.max_rounds
