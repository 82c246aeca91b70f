"""Writes observations, masks, states and views.

Parts are written eight bytes at a time and in the order of `PARTS`. What spills past the end of one
is overwritten by the next, and the small parts at the end are written byte by byte.
"""

from typing import Any

import numpy as np

from dominoes_env.engine.bits import load_word, store_word
from dominoes_env.engine.compiler import inline, kernel
from dominoes_env.engine.sets import MOST_TILES, count_moves, halves, pop_move
from dominoes_env.engine.state import (
    DRAW,
    HIDDEN,
    NOBODY,
    PASS,
    RUNNING,
    Array,
    GameState,
    Table,
    ViewState,
)
from dominoes_env.engine.table import action_of, legal_moves, seat_after, side_of

_BITS_AS_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.int64)
_PLAYED, _DREW, _PASSED = 1, 2, 3


@inline
def _put_set(out: Array, start: int, members: int, size: int) -> None:
    done = 0
    while done < size:
        store_word(out, start + done, _BITS_AS_BYTES[members >> done & 255])
        done += 8


@inline
def _put_suit_counts(out: Array, start: int, counts: Array, suits: int) -> None:
    store_word(out, start, load_word(counts, 0))
    if suits > 8:
        store_word(out, start + 2, load_word(counts, 2))


@inline
def write_observation(table: Table, seat: int, hand: int, at: Any, out: Array) -> None:
    """Fill the row `out` for `seat`. `at` is an `OFFSETS` record."""
    rules = table.rules
    players, sides, suits, tiles = rules.players, rules.sides, rules.suits, rules.tiles
    _put_set(out, at.hand, hand, tiles)
    for steps in range(players):
        _put_set(out, at.laid + steps * tiles, table.laid[seat_after(table, seat, steps)], tiles)
    _put_suit_counts(out, at.ends, table.ends, suits)
    _put_set(out, at.spinner, 0 if table.spinner == NOBODY else 1 << table.spinner, suits)
    _put_set(out, at.absent_doubles, table.absent_doubles, suits)
    for steps in range(players):
        _put_set(out, at.voids + steps * suits, table.voids[seat_after(table, seat, steps)], suits)
    for steps in range(players):
        caps = table.suit_caps[seat_after(table, seat, steps)]
        _put_suit_counts(out, at.suit_caps + steps * suits, caps, suits)
    for steps in range(players):
        left_open = table.left_open[seat_after(table, seat, steps)]
        _put_suit_counts(out, at.left_open + steps * suits, left_open, suits)
    for steps in range(players):
        other = seat_after(table, seat, steps)
        out[at.hand_sizes + steps] = table.hand_sizes[other]
        out[at.leader + steps] = other == table.leader
        out[at.turn + steps] = (other == table.turn) & (table.end == RUNNING)
    for steps in range(sides):
        score = min(table.scores[side_of(table, seat_after(table, seat, steps))], rules.target)
        out[at.scores + steps] = np.uint32(100 * score) // np.uint32(rules.target)
        out[at.points_to_win + steps] = min(rules.target - score, 127)
    out[at.boneyard_size] = table.boneyard_size
    if at.history < at.size:
        _write_history(table, seat, out[at.history : at.size])


@kernel
def _write_history(table: Table, seat: int, out: Array) -> None:
    players = table.rules.players
    for place in range(len(out)):
        out[place] = 0
    for draw in range(table.opening_draws):
        out[4 * draw], out[4 * draw + 1] = _DREW, (draw - seat) % players
    actor = (table.leader - seat) % players
    for index in range(table.log_size):
        entry, row = table.log[index], 4 * (table.opening_draws + index)
        out[row + 1] = actor
        if entry == DRAW:
            out[row] = _DREW
            continue
        if entry == PASS:
            out[row] = _PASSED
        else:
            out[row] = _PLAYED
            out[row + 2], out[row + 3] = halves(entry)
        actor = seat_after(table, actor, 1)


@inline
def write_mask(table: Table, seat: int, hand: int, out: Array) -> None:
    size = len(out)
    if size < 8:
        for action in range(size):
            out[action] = 0
    else:
        _put_set(out, 0, 0, size - 8)
        store_word(out, size - 8, 0)
    if seat == table.turn and table.end == RUNNING:
        moves = legal_moves(table, hand)
        for _ in range(count_moves(moves)):
            move, moves = pop_move(moves)
            out[action_of(table, move)] = 1


@kernel
def observe(table: Table, seat: int, hand: int, at: Any, observation: Array, mask: Array) -> None:
    write_observation(table, seat, hand, at, observation)
    write_mask(table, seat, hand, mask)


@kernel
def observe_views(views: Array, offsets: Array, observations: Array, masks: Array) -> None:
    for row in range(len(views)):
        view = views[row]
        observe(view.table, view.seat, view.hand, offsets[0], observations[row], masks[row])


@kernel
def write_states(games: Array, offsets: Array, states: Array) -> None:
    """Fill zeroed rows as `Layout.state_space` describes them."""
    at = offsets[0]
    for row in range(len(games)):
        game, out = games[row], states[row]
        players, tiles = game.table.rules.players, game.table.rules.tiles
        write_observation(game.table, 0, game.hands[0], at, out)
        for seat in range(players):
            for tile in range(tiles):
                out[at.size + seat * tiles + tile] = game.hands[seat] >> tile & 1
        for depth in range(game.table.boneyard_size):
            tile = game.deck[tiles - game.table.boneyard_size + depth]
            out[at.size + players * tiles + tile] = depth + 1


@inline
def write_view(game: GameState, seat: int, view: ViewState) -> None:
    view.seat, view.hand, view.table = seat, game.hands[seat], game.table
    taken = game.hands[seat] | game.table.laid[seat]
    for place in range(MOST_TILES):
        view.deck[place] = game.deck[place] if taken >> game.deck[place] & 1 else HIDDEN


@kernel
def write_views(games: Array, rows: Array, seats: Array, views: Array) -> None:
    for index in range(len(rows)):
        write_view(games[rows[index]], seats[index], views[index])
