"""A seat's view, built from the round's public events and the tiles that the seat took."""

from dominoes_env.engine.bits import widen
from dominoes_env.engine.compiler import helper, inline, kernel
from dominoes_env.engine.sets import MOST_TILES, halves, tile_set_of
from dominoes_env.engine.state import DRAW, HIDDEN, PASS, Array, ViewState
from dominoes_env.engine.table import (
    clear_table,
    laid_tiles,
    note_draw,
    note_move,
    note_opening_draw,
    note_pass,
)


@inline
def _take(view: ViewState, seat: int, place: int) -> bool:
    """Let `seat` take the tile at a place of the deck, which the view shows only for its own."""
    tile = view.deck[place]
    if seat != view.seat:
        return bool(tile == HIDDEN)
    if not 0 <= tile < view.table.rules.tiles or (view.hand | laid_tiles(view.table)) >> tile & 1:
        return False
    view.hand |= 1 << tile
    return True


@helper
def _lay(view: ViewState, move: int) -> bool:
    table = view.table
    touching, left_open = halves(move)
    if max(touching, left_open) >= table.rules.suits or not table.hand_sizes[table.turn]:
        return False
    tile = tile_set_of(move)
    if tile & laid_tiles(table) or (tile & view.hand != 0) != (table.turn == view.seat):
        return False
    if table.open_suits and not table.ends[touching]:
        return False
    view.hand &= ~tile
    note_move(table, move)
    return True


@helper
def _rebuild(view: ViewState) -> bool:
    table = view.table
    players, tiles, hand_size = table.rules.players, table.rules.tiles, table.rules.hand_size
    opening_draws, events = table.opening_draws, table.log_size
    if not (0 <= view.seat < players and 0 <= table.leader < players and events <= len(table.log)):
        return False
    clear_table(table)
    view.hand, table.turn, sound, passes = 0, table.leader, True, 0
    for place in range(players * hand_size):
        sound &= _take(view, place // hand_size, place)
    for draw in range(min(opening_draws, table.boneyard_size)):
        sound &= _take(view, draw % players, tiles - table.boneyard_size)
        note_opening_draw(table, draw % players)
    for index in range(events):
        entry = widen(table.log[index])
        passes = passes + 1 if entry == PASS else 0
        if entry == DRAW and table.open_suits and table.boneyard_size:
            sound &= _take(view, widen(table.turn), tiles - table.boneyard_size)
            note_draw(table)
        elif entry == PASS and table.open_suits and passes <= players:
            note_pass(table)
        elif not _lay(view, entry):
            return False
    for place in range(tiles - table.boneyard_size, MOST_TILES):
        sound &= view.deck[place] == HIDDEN
    return sound and (table.rules.drawing or table.boneyard_size == tiles - players * hand_size)


@kernel
def rebuild_views(views: Array) -> bool:
    """Work out the rest of each view from its seat, deck, leader, opening draws and log.

    Those can hold any values at all. Report whether every event could follow the ones before it.
    """
    sound = True
    for view in views:
        sound &= _rebuild(view)
    return sound


@kernel
def trace_moves(games: Array, moves: Array, tables: Array) -> None:
    """Lay `moves` on the table of a blank game, and copy it before the first and after each."""
    table = games[0].table
    clear_table(table)
    tables[0] = table
    for index in range(len(moves)):
        note_move(table, moves[index])
        tables[index + 1] = table
