"""Who wins a round and a match, and for how much."""

from dominoes_env.engine.compiler import helper, inline
from dominoes_env.engine.sets import count_pips
from dominoes_env.engine.state import NOBODY, GameState, Table
from dominoes_env.engine.table import seat_after, side_of


@inline
def _side_pips(game: GameState, seat: int) -> int:
    table = game.table
    paired = table.rules.sides < table.rules.players
    return count_pips(game.hands[seat] | (game.hands[seat ^ 2] if paired else 0))


@helper
def block_winner(game: GameState) -> int:
    """The first seat, from the leader on, of the side that wins a blocked round; or NOBODY."""
    table = game.table
    if not table.rules.lightest_wins_block:
        return NOBODY
    winner, fewest, tied = NOBODY, 1 << 30, False
    for steps in range(table.rules.sides):
        seat = seat_after(table, table.leader, steps)
        pips = _side_pips(game, seat)
        tied = pips == fewest or (tied and pips > fewest)
        if pips < fewest:
            winner, fewest = seat, pips
    table.tied = tied
    return NOBODY if tied and not table.rules.leader_wins_tie else winner


@inline
def award(table: Table, side: int, points: int) -> None:
    table.scores[side] += points
    if table.scores[side] >= table.rules.target:
        table.match_winner = side


@helper
def score_round(game: GameState, end: int, winning_seat: int) -> None:
    table = game.table
    table.end, table.winning_seat = end, winning_seat
    if winning_seat != NOBODY:
        counted = 0
        for seat in range(table.rules.players):
            own = side_of(table, seat) == round_winner(table)
            if not own or (table.rules.pair_scores_own_pips and game.hands[seat]):
                table.counted_seats |= 1 << seat
                counted |= game.hands[seat]
        table.points = count_pips(counted)
        award(table, round_winner(table), table.points)
    table.match_over = table.match_winner != NOBODY or table.round + 1 >= table.rules.max_rounds


@inline
def round_winner(table: Table) -> int:
    """The side that won the round, or NOBODY."""
    return side_of(table, table.winning_seat)
