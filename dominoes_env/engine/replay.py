"""A seat's view, built from the round's public events and the tiles that the seat took."""

from dominoes_env.engine.deal import rewind
from dominoes_env.engine.layout import count_after, lay, points_for
from dominoes_env.engine.scoring import earn, pay_count
from dominoes_env.engine.sets import MOST_TILES, count_moves, halves, tile_set_of
from dominoes_env.engine.state import DRAW, HIDDEN, PASS, RUNNING, Table, ViewState
from dominoes_env.engine.table import (
    action_of,
    clear_table,
    is_among,
    laid_tiles,
    legal_moves,
    logged_move,
    move_of,
    note_draw,
    note_move,
    note_opening_draw,
    note_pass,
    seat_after,
)
from dominoes_env.engine.turns import is_legal, play
from dominoes_env.jit import Array, helper, inline, kernel, local_copy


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
def _repeat_event(table: Table, source: Table, index: int) -> None:
    """Repeat an entry of `source`'s log on `table`, with what it earned."""
    if source.log[index] == DRAW:
        note_draw(table)
    elif source.log[index] == PASS:
        note_pass(table)
        then_plays = index + 1 == source.log_size or source.log[index + 1] != PASS
        if table.turn == table.mover and then_plays:
            earn(table, table.rules.all_pass)
    else:
        note_move(table, logged_move(source, index))
        pay_count(table)


@helper
def _can_lay(view: ViewState, source: Table, index: int) -> bool:
    table = view.table
    touching, left_open = halves(source.log[index])
    if touching >= table.rules.suits or left_open >= table.rules.suits:
        return False
    move = logged_move(source, index)
    tile = tile_set_of(move)
    held = (tile & view.hand != 0) == (table.turn == view.seat) and table.hand_sizes[table.turn] > 0
    view.hand &= ~tile
    if not held or tile & laid_tiles(table):
        return False
    return is_among(table, legal_moves(table, tile), action_of(table, move))


@helper
def _rebuild(view: ViewState) -> bool:
    table, given = view.table, local_copy(view.table)
    players, tiles, hand_size = table.rules.players, table.rules.tiles, table.rules.hand_size
    if not (0 <= view.seat < players and 0 <= table.leader < players):
        return False
    clear_table(table)
    for side in range(table.rules.sides):
        table.scores[side] -= given.earned[side]
    view.hand, table.turn, passes = 0, table.leader, 0
    sound = given.log_size <= len(table.log)
    for place in range(players * hand_size):
        sound &= _take(view, place // hand_size, place)
    for draw in range(min(given.opening_draws, table.boneyard_size)):
        sound &= _take(view, draw % players, tiles - table.boneyard_size)
        note_opening_draw(table, draw % players)
    for index in range(given.log_size * sound):
        passes = passes + 1 if given.log[index] == PASS else 0
        if given.log[index] < DRAW:
            possible = _can_lay(view, given, index)
        elif passes:
            possible = table.open_suits != 0 and passes <= players
        else:
            can_draw = table.open_suits != 0 and table.boneyard_size > 0
            possible = can_draw and _take(view, table.turn, tiles - table.boneyard_size)
        if not possible or (table.match_over and not given.end):
            return False
        _repeat_event(table, given, index)
    for place in range(tiles - table.boneyard_size, MOST_TILES):
        sound &= view.deck[place] == HIDDEN
    nobody_drew = table.boneyard_size == tiles - players * hand_size
    return bool(sound and (table.rules.drawing or nobody_drew))


@kernel
def rebuild_views(views: Array) -> bool:
    """Work out each view again from its deal, its events and its scores at the deal.

    Those can hold any values at all. Report whether every event could follow the ones before it.
    """
    sound = True
    for view in views:
        sound &= _rebuild(view)
    return sound


@kernel
def repeats_itself(games: Array) -> bool:
    """Whether a game's moves, made again from its deal, give just its log and leave it running."""
    game, table, given = games[0], games[0].table, local_copy(games[0].table)
    rewind(game)
    same = table.leader == given.leader and table.opening_draws == given.opening_draws
    for index in range(given.log_size):
        if same and index == table.log_size and given.log[index] < DRAW:
            move = logged_move(given, index)
            if is_legal(game, action_of(table, move)):
                play(game, move)
        same = same and index < table.log_size and table.log[index] == given.log[index]
    return bool(same and table.log_size == given.log_size and table.end == RUNNING)


@helper
def _rewind_view(view: ViewState, log_size: int) -> None:
    view.table.log_size = log_size
    _rebuild(view)
    for place in range(view.table.rules.tiles - view.table.boneyard_size, MOST_TILES):
        view.deck[place] = HIDDEN


@kernel
def write_earlier_choices(views: Array, earlier: Array, rows: Array, actions: Array) -> int:
    """Note each view from before a move that its seat chose, and return how many they are."""
    found = 0
    for row in range(len(views)):
        table, seat = views[row].table, views[row].table.leader
        for index in range(table.log_size):
            if seat == views[row].seat and table.log[index] < DRAW:
                earlier[found] = views[row]
                _rewind_view(earlier[found], index)
                rows[found], actions[found] = row, action_of(table, logged_move(table, index))
                found += count_moves(legal_moves(earlier[found].table, earlier[found].hand)) > 1
            seat = seat_after(table, seat, table.log[index] != DRAW)
    return found


@kernel
def trace_earnings(games: Array, earnings: Array) -> None:
    """Note what each entry of a game's log earned in play."""
    source, table = games[0].table, local_copy(games[0].table)
    clear_table(table)
    table.turn = table.leader
    for index in range(source.log_size):
        before = table.move_points * (source.log[index] >= DRAW)
        _repeat_event(table, source, index)
        earnings[index] = table.move_points - before


@kernel
def trace_moves(games: Array, moves: Array, tables: Array) -> None:
    """Lay `moves` on the table of a blank game, and copy it before the first and after each."""
    table = games[0].table
    clear_table(table)
    tables[0] = table
    for index in range(len(moves)):
        lay(table, moves[index])
        table.move_points = points_for(table.count)
        tables[index + 1] = table


@kernel
def write_move_points(views: Array, points: Array) -> None:
    table = views[0].table
    for action in range(len(points) * table.rules.count_ends):
        points[action] = points_for(count_after(table, move_of(table, action)))
