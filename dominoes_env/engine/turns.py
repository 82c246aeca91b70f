"""A move, and the draws and passes that follow it."""

from dominoes_env.engine.compiler import helper, inline
from dominoes_env.engine.deal import top_of_boneyard
from dominoes_env.engine.scoring import block_winner, earn, pay_count, score_round
from dominoes_env.engine.sets import (
    EITHER_HALF_IN,
    Moves,
    count_moves,
    halves,
    nth_move,
    pop_move,
    tile_set_of,
)
from dominoes_env.engine.state import BLOCKED, OUT, RUNNING, GameState
from dominoes_env.engine.streams import Stream, random_below
from dominoes_env.engine.table import is_among, legal_moves, note_draw, note_move, note_pass


@inline
def moves_on_turn(game: GameState) -> Moves:
    return legal_moves(game.table, game.hands[game.table.turn])


@inline
def is_legal(game: GameState, action: int) -> bool:
    return game.table.end == RUNNING and is_among(game.table, moves_on_turn(game), action)


@inline
def random_move(moves: Moves, stream: Stream) -> int:
    return nth_move(moves, random_below(stream, count_moves(moves)))


@inline
def play(game: GameState, move: int) -> None:
    """Make a legal move, then go on to the next seat that can play or to the round's end."""
    table = game.table
    mover, open_before = table.turn, table.open_suits
    game.hands[mover] &= ~tile_set_of(move)
    note_move(table, move)
    pay_count(table)
    if game.hands[mover] == 0:
        touching, left_open = halves(move)
        fits_both_ends = touching != left_open and open_before == 1 << touching | 1 << left_open
        score_round(game, OUT, mover, table.rules.capicua * fits_both_ends)
    if table.end != RUNNING:
        return
    fitting = EITHER_HALF_IN[table.open_suits]
    for _ in range(table.rules.players):
        seat = table.turn
        while table.rules.drawing and table.boneyard_size and not game.hands[seat] & fitting:
            game.hands[seat] |= top_of_boneyard(game)
            note_draw(table)
        if game.hands[seat] & fitting:
            if table.rules.all_pass and seat == mover:
                earn(table, table.rules.all_pass)
            return
        note_pass(table)
    score_round(game, BLOCKED, block_winner(game), 0)


@helper
def play_forced_moves(game: GameState) -> None:
    while game.table.end == RUNNING and count_moves(moves_on_turn(game)) == 1:
        play(game, pop_move(moves_on_turn(game))[0])
