"""Writes observations, masks, states and views.

Parts are written many bytes at a time and in the order of `PARTS`. What spills past the end of one
is overwritten by the next, and the small parts at the end are written byte by byte.
"""

from typing import Any

import numpy as np

from dominoes_env.engine.bits import load_word, store_bits, store_word
from dominoes_env.engine.compiler import helper, inline, kernel
from dominoes_env.engine.layout import long_sides, note_double_ends
from dominoes_env.engine.sets import (
    MOST_TILES,
    TILE_HIGH,
    TILE_LOW,
    any_moves,
    halves,
    pop_move,
    tile_set_of,
)
from dominoes_env.engine.state import DRAW, HIDDEN, NOBODY, PASS, RUNNING, Array, GameState, Table
from dominoes_env.engine.table import action_of, legal_moves, seat_after

_BITS_AS_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.int64)
# By number of players and seat: the seats in turn order from that one.
_SEATS_FROM = (
    (np.arange(4)[:, None] + np.arange(4)) % np.array([1, 1, 2, 3, 4])[:, None, None]
).astype(np.uint8)
_PLAYED, _DREW, _PASSED, _PLAYED_ON_DOUBLE = 1, 2, 3, 4


@inline
def _put_tile_set(out: Array, start: int, members: int, tiles: int) -> None:
    store_bits(out, start, members)
    if tiles > 32:
        store_bits(out, start + 32, members >> 32)


@inline
def _put_suit_set(out: Array, start: int, members: int, suits: int) -> None:
    store_word(out, start, _BITS_AS_BYTES[members & 255])
    if suits > 8:
        store_word(out, start + 8, _BITS_AS_BYTES[members >> 8 & 255])


@inline
def _put_suit_counts(out: Array, start: int, counts: Array, suits: int) -> None:
    store_word(out, start, load_word(counts, 0))
    if suits > 8:
        store_word(out, start + 2, load_word(counts, 2))


@inline
def _write_parts(table: Table, seat: int, hand: int, at: Any, out: Array, players: int) -> None:
    rules = table.rules
    sides, suits, tiles, target = rules.sides, rules.suits, rules.tiles, rules.target
    seats = _SEATS_FROM[players, seat]
    _put_tile_set(out, at.hand, hand, tiles)
    for steps in range(players):
        _put_tile_set(out, at.laid + steps * tiles, table.laid[seats[steps]], tiles)
    _put_suit_counts(out, at.ends, table.ends, suits)
    _put_suit_set(out, at.spinner, 1 << table.spinner + 1 >> 1, suits)  # empty for NOBODY
    _put_suit_set(out, at.absent_doubles, table.absent_doubles, suits)
    for steps in range(players):
        _put_suit_set(out, at.voids + steps * suits, table.voids[seats[steps]], suits)
    for steps in range(players):
        _put_suit_counts(out, at.suit_caps + steps * suits, table.suit_caps[seats[steps]], suits)
    for steps in range(players):
        _put_suit_counts(out, at.left_open + steps * suits, table.left_open[seats[steps]], suits)
    for steps in range(players):
        out[at.hand_sizes + steps] = table.hand_sizes[seats[steps]]
        out[at.leader + steps] = seats[steps] == table.leader
        out[at.turn + steps] = (seats[steps] == table.turn) & (table.end == RUNNING)
        if steps < sides:
            score = min(table.scores[_SEATS_FROM[sides, seat, steps]], target)
            out[at.scores + steps] = (100 * score & 0xFFFFFF) // (
                target & 0xFFFF
            )  # narrow is quick
            out[at.points_to_win + steps] = min(target - score, 127)
    out[at.boneyard_size] = table.boneyard_size


@inline
def write_observation(table: Table, seat: int, hand: int, deck: Array, at: Any, out: Array) -> None:
    """Fill the row `out` for `seat`. `at` is an `OFFSETS` record."""
    # A constant number of players lets the compiler unroll every loop over the seats.
    if table.rules.players == 2:
        _write_parts(table, seat, hand, at, out, 2)
    elif table.rules.players == 3:
        _write_parts(table, seat, hand, at, out, 3)
    else:
        _write_parts(table, seat, hand, at, out, 4)
    if table.rules.count_ends:
        for suit in range(table.rules.suits):
            out[at.double_ends + suit] = table.double_ends[suit]
            out[at.counting_doubles + suit] = long_sides(table, suit) > 0
        out[at.count] = table.count
    if at.history < at.size:
        _write_history(table, seat, deck, at.full != 0, out[at.history : at.size])


@inline
def read_layout(observation: Array, at: Any, table: Table) -> None:
    """Give `table` the layout that an observation shows, so that moves can be tried on it."""
    table.open_suits, table.spinner = 0, NOBODY
    for suit in range(table.rules.suits):
        table.ends[suit] = observation[at.ends + suit]
        table.open_suits |= (table.ends[suit] > 0) << suit
        table.spinner = suit if observation[at.spinner + suit] else table.spinner
        if table.rules.count_ends:
            table.double_ends[suit], table.count = (
                observation[at.double_ends + suit],
                observation[at.count],
            )
            note_double_ends(table, suit)


@helper
def _write_history(table: Table, seat: int, deck: Array, full: bool, out: Array) -> None:
    players = table.rules.players
    for place in range(len(out)):
        out[place] = 0
    actor, drawn = (table.leader - seat) % players, players * table.rules.hand_size
    for event in range(table.opening_draws + table.log_size):
        row, in_lap = 4 * event, event < table.opening_draws
        entry = DRAW if in_lap else table.log[event - table.opening_draws]
        out[row + 1] = (event - seat) % players if in_lap else actor
        if entry == DRAW:
            out[row], tile, drawn = _DREW, deck[drawn], drawn + 1
            if full and out[row + 1] == 0:
                out[row + 2], out[row + 3] = TILE_HIGH[tile], TILE_LOW[tile]
            continue
        if entry == PASS:
            out[row] = _PASSED
        else:
            out[row] = _PLAYED_ON_DOUBLE if table.laid_on_doubles & tile_set_of(entry) else _PLAYED
            out[row + 2], out[row + 3] = halves(entry)
        actor = seat_after(table, actor, 1)


@inline
def write_mask(table: Table, seat: int, hand: int, out: Array) -> None:
    size = len(out)
    if size >= 32:
        store_bits(out, 0, 0)
        for start in range(32, size - 32, 32):
            store_bits(out, start, 0)
        store_bits(out, size - 32, 0)
    else:
        for action in range(size):
            out[action] = 0
    if seat == table.turn and table.end == RUNNING:
        moves = legal_moves(table, hand)
        while any_moves(moves):
            move, moves = pop_move(moves)
            out[action_of(table, move)] = 1


@inline
def observe(game: GameState, seat: int, at: Any, observation: Array, mask: Array) -> None:
    write_observation(game.table, seat, game.hands[seat], game.deck, at, observation)
    write_mask(game.table, seat, game.hands[seat], mask)


@kernel
def observe_views(views: Array, offsets: Array, observations: Array, masks: Array) -> None:
    for row in range(len(views)):
        view = views[row]
        write_observation(
            view.table, view.seat, view.hand, view.deck, offsets[0], observations[row]
        )
        write_mask(view.table, view.seat, view.hand, masks[row])


@kernel
def write_states(games: Array, offsets: Array, states: Array) -> None:
    """Fill zeroed rows as `Layout.state_space` describes them."""
    at = offsets[0]
    for row in range(len(games)):
        game, out = games[row], states[row]
        players, tiles = game.table.rules.players, game.table.rules.tiles
        write_observation(game.table, 0, game.hands[0], game.deck, at, out)
        for seat in range(players):
            for tile in range(tiles):
                out[at.size + seat * tiles + tile] = game.hands[seat] >> tile & 1
        for depth in range(game.table.boneyard_size):
            tile = game.deck[tiles - game.table.boneyard_size + depth]
            out[at.size + players * tiles + tile] = depth + 1


@kernel
def write_views(games: Array, rows: Array, seats: Array, views: Array) -> None:
    for index in range(len(rows)):
        game, seat, view = games[rows[index]], seats[index], views[index]
        view.seat, view.hand, view.table = seat, game.hands[seat], game.table
        taken = game.hands[seat] | game.table.laid[seat]
        for place in range(MOST_TILES):
            view.deck[place] = game.deck[place] if taken >> game.deck[place] & 1 else HIDDEN
