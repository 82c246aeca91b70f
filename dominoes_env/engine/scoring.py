"""Who wins a round and a match, and for how much."""

from dominoes_env.engine.compiler import inline, kernel
from dominoes_env.engine.sets import count_pips
from dominoes_env.engine.state import NOBODY, RUNNING, GameState, Table
from dominoes_env.engine.table import seat_after, side_of


@inline
def _side_pips(game: GameState, seat: int) -> int:
    table = game.table
    paired = table.rules.sides < table.rules.players
    return count_pips(game.hands[seat] | (game.hands[seat ^ 2] if paired else 0))


@kernel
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
    return NOBODY if tied and not table.rules.leader_wins_tie else winner


@kernel
def score_round(game: GameState, end: int, winning_seat: int) -> None:
    table = game.table
    table.end, table.winning_seat = end, winning_seat
    if winning_seat == NOBODY:
        return
    points = count_pips(game.hands[0] | game.hands[1] | game.hands[2] | game.hands[3])
    if not table.rules.pair_scores_own_pips:
        points -= _side_pips(game, winning_seat)
    table.points = points
    table.scores[side_of(table, winning_seat)] += points


@inline
def round_winner(table: Table) -> int:
    """The side that won the round, or NOBODY."""
    return side_of(table, table.winning_seat)


@inline
def match_winner(table: Table) -> int:
    """The side that has reached the target, or NOBODY."""
    side = round_winner(table)
    return side if side != NOBODY and table.scores[side] >= table.rules.target else NOBODY


@inline
def match_is_over(table: Table) -> bool:
    last_round = table.round + 1 >= table.rules.max_rounds
    return bool(table.end != RUNNING and (last_round or match_winner(table) != NOBODY))
