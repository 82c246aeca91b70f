"""Kernels that score points, during play and when a round ends."""

from dominoes_env.engine.layout import points_for
from dominoes_env.engine.sets import MOST_TILES, count_pips
from dominoes_env.engine.state import BLOCKED, NOBODY, TARGET, GameState, Table
from dominoes_env.engine.table import seat_after, side_of
from dominoes_env.jit import helper, inline, never_inline, widen

# Who wins a blocked round, in the order of the values of `Rules.blocked`.
NO_WINNER, LIGHTEST_SIDE, LIGHTEST_SEAT, BLOCKER = range(4)


@inline
def _award(table: Table, side: int, points: int) -> None:
    table.scores[side] += points
    if table.scores[side] >= table.rules.target:
        table.match_winner = side


@never_inline
def earn(table: Table, points: int) -> None:
    """Give points to the side that laid the last tile. Reaching the target ends the match."""
    side = side_of(table, table.mover)
    table.earned[side] += points
    table.move_points += points
    _award(table, side, points)
    if table.match_winner != NOBODY:
        table.end, table.winning_seat, table.match_over = TARGET, table.mover, True


@inline
def pay_count(table: Table) -> None:
    """Score the sum of the ends after a move, under `count_ends`."""
    table.move_points = 0
    if table.rules.count_ends:
        earn(table, points_for(table.count))


@helper
def block_winner(game: GameState) -> int:
    """Return the seat that wins a blocked round, or NOBODY. A side wins by its first seat."""
    table = game.table
    rules = table.rules
    if rules.blocked == NO_WINNER:
        return NOBODY
    if rules.blocked == BLOCKER:
        rival = seat_after(table, table.mover, 1)
        lighter = count_pips(game.hands[rival]) < count_pips(game.hands[table.mover])
        return rival if lighter else widen(table.mover)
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
    if table.rules.blocked == BLOCKER:
        return widen(sizes[seat_after(table, seat, 1)])
    if paired and table.rules.blocked == LIGHTEST_SIDE:
        return widen(sizes[seat ^ 1] + sizes[seat ^ 3] - sizes[seat ^ 2])
    fewest = MOST_TILES
    for steps in range(1, table.rules.players, 1 + paired):
        fewest = min(fewest, sizes[seat_after(table, seat, steps)])
    return fewest


@helper
def score_round(game: GameState, end: int, winning_seat: int) -> None:
    """End the round in the way that `end` names, and score the pips left for its winner."""
    table = game.table
    rules = table.rules
    table.end, table.winning_seat = end, winning_seat
    if winning_seat != NOBODY:
        side, counted, deducted = side_of(table, winning_seat), 0, 0
        for seat in range(rules.players):
            hand, own = game.hands[seat], side_of(table, seat) == side
            if end == BLOCKED and rules.block_pays_difference and own:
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
        table.points = pips + table.bonus
        _award(table, side, table.points)
    table.match_over = table.match_winner != NOBODY or table.round + 1 >= rules.max_rounds
