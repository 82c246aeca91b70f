"""Kernels that make a move, and the draws and passes that follow it."""

from dominoes_env.engine.deal import top_of_boneyard
from dominoes_env.engine.scoring import block_winner, is_capicua, pay_count, pay_passes, score_round
from dominoes_env.engine.sets import (
    EITHER_HALF_IN,
    MOVE_AT,
    Moves,
    count_moves,
    nth_place,
    pop_move,
    tile_set_of,
)
from dominoes_env.engine.state import BLOCKED, OUT, RUNNING, GameState
from dominoes_env.engine.streams import Stream, random_below
from dominoes_env.engine.table import is_among, legal_moves, note_draw, note_move, note_pass
from dominoes_env.jit import helper, inline, widen


@inline
def moves_on_turn(game: GameState) -> Moves:
    return legal_moves(game.table, game.hands[game.table.turn])


@inline
def is_legal(game: GameState, action: int) -> bool:
    return game.table.end == RUNNING and is_among(game.table, moves_on_turn(game), action)


@inline
def random_move(moves: Moves, stream: Stream) -> int:
    return widen(MOVE_AT[nth_place(moves, random_below(stream, count_moves(moves)))])


@inline
def make_move(game: GameState, move: int) -> None:
    """Lay the tile: the first half of `play`.

    Nothing more is needed if the mover has tiles left and the next seat has a move.
    """
    table = game.table
    hand = game.hands[table.turn] = game.hands[table.turn] & ~tile_set_of(move)
    if table.rules.capicua and hand == 0:
        table.bonus = table.rules.capicua * is_capicua(table, move)
    note_move(table, move)
    pay_count(table)


@inline
def follow_move(game: GameState) -> None:
    """Make the draws and passes after a move, or end the round: the second half of `play`."""
    table = game.table
    mover = table.mover
    if game.hands[mover] == 0:
        score_round(game, OUT, mover)
    if table.end != RUNNING:
        return
    fitting = EITHER_HALF_IN[table.open_suits]
    for _ in range(table.rules.players):
        seat = table.turn
        while table.rules.drawing and table.boneyard_size and not game.hands[seat] & fitting:
            game.hands[seat] |= top_of_boneyard(game)
            note_draw(table)
        if game.hands[seat] & fitting:
            pay_passes(table)
            return
        note_pass(table)
    score_round(game, BLOCKED, block_winner(game))


@inline
def play(game: GameState, move: int) -> None:
    """Make a legal move, then go on to the next seat that can play or to the round's end."""
    make_move(game, move)
    follow_move(game)


@helper
def play_forced_moves(game: GameState) -> None:
    """Play on for as long as the seat on turn has only one legal move."""
    while game.table.end == RUNNING and count_moves(moves_on_turn(game)) == 1:
        play(game, pop_move(moves_on_turn(game))[0])
