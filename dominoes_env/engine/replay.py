"""Replays a round from its log, either on a whole game or on the public table alone.

A replay starts from a rewound copy. The copy's own `log_size` says how far it has come, and the
original table, called `source`, says what happened next.
"""

from dominoes_env.engine.deal import deal
from dominoes_env.engine.layout import lay
from dominoes_env.engine.scoring import pay_count, pay_passes
from dominoes_env.engine.sets import MOST_TILES, count_moves, tile_set_of
from dominoes_env.engine.state import (
    DRAW,
    HIDDEN,
    HIGHEST_DOUBLE,
    OUT,
    PASS,
    GameState,
    Table,
    ViewState,
)
from dominoes_env.engine.table import (
    action_of,
    clear_table,
    laid_tiles,
    legal_moves,
    logged_move,
    note_draw,
    note_move,
    note_opening_draw,
    note_pass,
    side_of,
)
from dominoes_env.engine.turns import moves_on_turn, play
from dominoes_env.jit import Array, helper, inline, kernel, local_copy, widen

EVERY_SEAT = -1
"""A set of seats has one bit for each."""


@inline
def _take_back_points(table: Table) -> None:
    for side in range(table.rules.sides):
        won = side == side_of(table, table.winning_seat)
        table.scores[side] -= table.earned[side] + table.points * won


# On a whole game, only the moves are replayed: the draws and passes follow from the deal.


@inline
def rewind(game: GameState) -> None:
    """Take a round back to its deal."""
    _take_back_points(game.table)
    deal(game, HIGHEST_DOUBLE if game.table.forced_opening else game.table.leader)


@inline
def next_action(game: GameState, source: Table) -> int:
    """Return the action that `replay_move` would take."""
    return action_of(source, logged_move(source, game.table.log_size))


@helper
def replay_move(game: GameState, source: Table) -> None:
    """Make the next move of the log."""
    play(game, logged_move(source, game.table.log_size))


@helper
def replay_until_turn(game: GameState, source: Table, seats: int, skip_forced: bool) -> bool:
    """Replay moves until one of `seats` is about to make one. Return False at the log's end."""
    table = game.table
    while table.log_size < source.log_size:
        is_skipped = skip_forced and count_moves(moves_on_turn(game)) == 1
        if seats >> table.turn & 1 and not is_skipped:
            return True
        replay_move(game, source)
    return False


# On the public table, no hand says who must draw or pass, so every event is replayed.


@helper
def rewind_table(table: Table) -> None:
    """Take a table back to just before the round's opening move."""
    opening_draws = table.opening_draws
    _take_back_points(table)
    clear_table(table)
    table.turn = table.leader
    for draw in range(opening_draws):
        note_opening_draw(table, draw % table.rules.players)


@helper
def note_event(table: Table, entry: int, pass_follows: bool) -> None:
    """Apply a move, DRAW or PASS of the seat on turn, and pay what it earns."""
    if entry == DRAW:
        note_draw(table)
    elif entry == PASS:
        note_pass(table)
        if not pass_follows:
            pay_passes(table)
    else:
        note_move(table, entry)
        pay_count(table)


@helper
def replay_event(table: Table, source: Table) -> None:
    """Apply the next entry of the log."""
    index = table.log_size
    entry = logged_move(source, index) if source.log[index] < DRAW else widen(source.log[index])
    note_event(table, entry, index + 1 < source.log_size and source.log[index + 1] == PASS)


@helper
def rewind_view(view: ViewState, log_size: int) -> None:
    """Take a view back to when its log had `log_size` entries."""
    table, source = view.table, local_copy(view.table)
    rewind_table(table)
    while table.log_size < log_size:
        replay_event(table, source)
    for index in range(log_size, source.log_size):
        table.log[index] = 0
    view.hand = 0
    for place in range(MOST_TILES):
        if place >= table.rules.tiles - table.boneyard_size:
            view.deck[place] = HIDDEN
        elif view.deck[place] != HIDDEN:
            view.hand |= 1 << view.deck[place] & ~laid_tiles(table)


@kernel
def rewind_views(views: Array, log_size: int) -> None:
    for view in views:
        rewind_view(view, log_size)


@kernel
def write_earlier_choices(views: Array, earlier: Array, rows: Array, actions: Array) -> int:
    """Write the view from before each move that a view's seat chose, and return their number."""
    found = 0
    for row in range(len(views)):
        source, seat = views[row].table, views[row].seat
        for index in range(source.log_size):
            if source.log[index] < DRAW and source.laid[seat] & tile_set_of(source.log[index]):
                earlier[found] = views[row]
                rewind_view(earlier[found], index)
                rows[found], actions[found] = row, action_of(source, logged_move(source, index))
                found += count_moves(legal_moves(earlier[found].table, earlier[found].hand)) > 1
    return found


@kernel
def trace_earnings(records: Array, earnings: Array) -> None:
    """Write what each entry in the log of one game or view earned in play, and what it lost."""
    source, table = records[0].table, local_copy(records[0].table)
    rewind_table(table)
    for index in range(source.log_size):
        same_move = source.log[index] >= DRAW
        earned, lost = table.move_points * same_move, table.move_points_lost * same_move
        replay_event(table, source)
        earnings[index, 0] = table.move_points - earned
        earnings[index, 1] = table.move_points_lost - lost
    if source.end == OUT:  # the last count stood or fell with pips that the log does not show
        earnings[source.log_size - 1, 0] = source.move_points
        earnings[source.log_size - 1, 1] = source.move_points_lost


@kernel
def trace_moves(games: Array, moves: Array, tables: Array) -> None:
    """Lay `moves` on the table of a blank game, and copy it before the first and after each."""
    table = games[0].table
    clear_table(table)
    tables[0] = table
    for index in range(len(moves)):
        lay(table, moves[index])
        tables[index + 1] = table
