"""Writes observations, masks, states and views.

Parts are written many bytes at a time and in the order of `PARTS`. What spills past the end of one
is overwritten by the next, and the small parts at the end are written byte by byte. On a GPU
a row's bytes lie far apart, so there each is written by itself, and nothing spills.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from dominoes_env.engine.layout import counting_doubles, note_double_ends
from dominoes_env.engine.sets import MOST_SUITS, MOVE_AT, Moves, as_bytes, halves, tile_set_of
from dominoes_env.engine.state import DRAW, HIDDEN, NOBODY, PASS, RUNNING, GameState, Table
from dominoes_env.engine.table import PLACE_OF_ACTION, legal_moves, seat_after
from dominoes_env.jit import Array, for_each_row, inline, kernel, never_inline, widen
from dominoes_env.jit.intrinsics import is_strided, load_word, pick_bits, store_bits, store_word

Shape: TypeAlias = tuple[int, int, int]
"""The numbers of players, sides and suits."""
# By number of players and seat: the seats in turn order from that one, and the steps to each seat.
_SEAT, _PLAYERS = np.arange(4), np.array([1, 1, 2, 3, 4])[:, None, None]
_SEATS_FROM = ((_SEAT + _SEAT[:, None]) % _PLAYERS).astype(np.uint8)
_STEPS_TO = ((_SEAT - _SEAT[:, None]) % _PLAYERS).astype(np.uint8)
# By number of suits: what `pick_bits` takes for each 16 actions. The last 16 overlap those before.
_PICKS = np.zeros((MOST_SUITS + 1, 7, 2, 16), np.uint8)
for _suits in range(4, MOST_SUITS + 1):
    _runs = np.minimum(np.arange(0, 100, 16), _suits**2 - 16)[:, None] + np.arange(16)
    _places = PLACE_OF_ACTION[_suits, _runs]
    _PICKS[_suits, :, 0], _PICKS[_suits, :, 1] = _places // 8, 1 << _places % 8
_PLAYED, _DREW, _PASSED, _PLAYED_ON_DOUBLE = 1, 2, 3, 4


@inline
def _put_tile_set(out: Array, start: int, members: int, tiles: int) -> int:
    store_bits(out, start, members, min(tiles, 32))
    if tiles > 32:
        store_bits(out, start + 32, members >> 32, tiles - 32)
    return start + tiles


@inline
def _put_suit_set(out: Array, start: int, members: int, suits: int) -> int:
    if suits > 8:
        store_bits(out, start, members, suits)
    else:
        store_word(out, start, as_bytes(members), suits)
    return start + suits


@inline
def _put_suit_counts(out: Array, start: int, counts: Array, suits: int) -> int:
    first_eight, others = load_word(counts, 0), load_word(counts, 8)
    store_word(out, start, first_eight, min(suits, 8))
    if suits > 8:
        store_word(out, start + 8, others, suits - 8)
    return start + suits


@inline
def _write_parts(table: Table, seat: int, hand: int, out: Array, shape: Shape) -> None:
    players, sides, suits = shape
    seats, tiles = _SEATS_FROM[players, seat], suits * (suits + 1) >> 1
    at = _put_tile_set(out, 0, hand, tiles)
    for steps in range(players):
        at = _put_tile_set(out, at, table.laid[seats[steps]], tiles)
    at = _put_suit_counts(out, at, table.ends, suits)
    at = _put_suit_set(out, at, 1 << table.spinner + 1 >> 1, suits)  # empty for NOBODY
    at = _put_suit_set(out, at, table.absent_doubles, suits)
    for steps in range(players):
        at = _put_suit_set(out, at, table.voids[seats[steps]], suits)
    for steps in range(players):
        at = _put_suit_counts(out, at, table.suit_caps[seats[steps]], suits)
    for steps in range(players):
        at = _put_suit_counts(out, at, table.left_open[seats[steps]], suits)
    # The hand sizes are one word, turned to start at the seat. The leader and the turn are another.
    sizes, steps_to = load_word(table.hand_sizes, 0) & 0xFFFF_FFFF, _STEPS_TO[players, seat]
    store_word(out, at, (sizes | sizes << 8 * players) >> 8 * seat, players)
    on_turn = widen(table.end == RUNNING) << 8 * (players + steps_to[table.turn])
    store_word(out, at + players, 1 << 8 * steps_to[table.leader] | on_turn, 2 * players)
    at += 3 * players
    target, percent_a_point = table.rules.target, table.rules.percent_a_point
    for steps in range(sides):
        score = min(table.scores[_SEATS_FROM[sides, seat, steps]], target)
        out[at + steps] = score * percent_a_point >> 32
        out[at + sides + steps] = min(target - score, 127)
    out[at + 2 * sides] = table.boneyard_size
    if table.rules.count_ends:
        at, counting = at + 2 * sides + 1, counting_doubles(table)
        if suits == 7:  # two words, which end just where the row does
            _put_suit_set(out, _put_suit_counts(out, at, table.double_ends, 7), counting, 7)
        else:
            for suit in range(suits):
                out[at + suit] = table.double_ends[suit]
                out[at + suits + suit] = counting >> suit & 1
        out[at + 2 * suits] = table.count


@inline
def _put_moves(out: Array, start: int, by_high: int, by_low: int, suits: int, picks: Array) -> None:
    """The mask of the plain moves, or of those that name a double."""
    actions = suits * suits
    if actions < 16 or is_strided(out):
        for action in range(actions):
            place = PLACE_OF_ACTION[suits, action]
            out[start + action] = (by_low if place >> 6 else by_high) >> (place & 63) & 1
        return
    for run in range((actions + 15) >> 4):
        pick_bits(out, start + min(16 * run, actions - 16), by_high, by_low, picks[run])


@inline
def write_seat(
    shape: Shape, table: Table, seat: int, hand: int, moves: Moves, out: Array, mask: Array
) -> None:
    _write_parts(table, seat, hand, out, shape)
    suits, (by_high, by_low, double_by_high, double_by_low) = shape[2], moves
    picks = _PICKS[table.rules.suits]  # from a constant, the compiler would make no shuffle
    _put_moves(mask, 0, by_high, by_low, suits, picks)
    if table.rules.count_ends:
        _put_moves(mask, suits * suits, double_by_high, double_by_low, suits, picks)


@inline
def _shape_of(table: Table) -> Shape:
    return widen(table.rules.players), widen(table.rules.sides), widen(table.rules.suits)


def by_shape(shaped: Callable[..., None]) -> Callable[..., None]:
    """Make the inline helper `shaped(shape, *arguments)` callable as `(table, arguments)`.

    The standard tables get copies of their own, with every loop unrolled and every offset known.
    """

    def choose(table: Table, arguments: tuple[Any, ...]) -> None:
        players, sides, suits = shape = _shape_of(table)
        if suits == 7 and players == 2:
            shaped((2, 2, 7), *arguments)
        elif suits == 7 and players == 3:
            shaped((3, 3, 7), *arguments)
        elif suits == 7 and sides == 4:
            shaped((4, 4, 7), *arguments)
        elif suits == 7:
            shaped((4, 2, 7), *arguments)
        elif suits == 10 and sides < players:
            shaped((4, 2, 10), *arguments)
        else:
            shaped(shape, *arguments)

    return inline(choose)


_write_by_shape = by_shape(write_seat)


@inline
def read_layout(observation: Array, at: Any, table: Table) -> None:
    """Give `table` the layout that an observation shows, so that moves can be tried on it."""
    table.open_suits, table.spinner = 0, NOBODY
    for suit in range(table.rules.suits):
        table.ends[suit] = observation[at.ends + suit]
        table.open_suits |= (table.ends[suit] > 0) << suit
        table.spinner = suit if observation[at.spinner + suit] else table.spinner
        if table.rules.count_ends:
            table.double_ends[suit] = observation[at.double_ends + suit]
            table.count = observation[at.count]
            note_double_ends(table, suit)


@never_inline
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
                out[row + 2], out[row + 3] = halves(MOVE_AT[tile])  # the higher half first
            continue
        if entry == PASS:
            out[row] = _PASSED
        else:
            out[row] = _PLAYED_ON_DOUBLE if table.laid_on_doubles & tile_set_of(entry) else _PLAYED
            out[row + 2], out[row + 3] = halves(entry)
        actor = seat_after(table, actor, 1)


@inline
def _moves_of(table: Table, seat: int, hand: int) -> Moves:
    return legal_moves(table, hand) if seat == table.turn and table.end == RUNNING else (0, 0, 0, 0)


@inline
def add_history(table: Table, seat: int, deck: Array, at: Any, out: Array) -> None:
    """If the layout has one. `at` is its `OFFSETS` record."""
    if at.history < at.size:
        _write_history(table, seat, deck, at.full != 0, out[at.history : at.size])


@inline
def observe(game: GameState, seat: int, at: Any, observation: Array, mask: Array) -> None:
    table, hand = game.table, game.hands[seat]
    _write_by_shape(table, (table, seat, hand, _moves_of(table, seat, hand), observation, mask))
    add_history(table, seat, game.deck, at, observation)


@kernel
def observe_seat(games: Array, seat: int, observation: Array, mask: Array) -> None:
    """For one game, where compiling takes longer than all the running: no shapes and no history."""
    table, hand = games[0].table, games[0].hands[seat]
    write_seat(_shape_of(table), table, seat, hand, _moves_of(table, seat, hand), observation, mask)


@kernel
def observe_history(games: Array, seat: int, offsets: Array, observation: Array) -> None:
    add_history(games[0].table, seat, games[0].deck, offsets[0], observation)


@for_each_row
def observe_views(row: int, views: Array, offsets: Array, seen: Array, masks: Array) -> None:
    table, seat, hand = views[row].table, views[row].seat, views[row].hand
    _write_by_shape(table, (table, seat, hand, _moves_of(table, seat, hand), seen[row], masks[row]))
    add_history(table, seat, views[row].deck, offsets[0], seen[row])


@for_each_row
def write_states(index: int, games: Array, rows: Array, offsets: Array, states: Array) -> None:
    """Fill zeroed rows with the states of `games[rows]`, as `Layout.state_space` describes them."""
    game, out, at = games[rows[index]], states[index], offsets[0]
    players, tiles = game.table.rules.players, game.table.rules.tiles
    _write_parts(game.table, 0, game.hands[0], out, _shape_of(game.table))
    add_history(game.table, 0, game.deck, at, out)
    for seat in range(players):
        for tile in range(tiles):
            out[at.size + seat * tiles + tile] = game.hands[seat] >> tile & 1
    for depth in range(game.table.boneyard_size):
        tile = game.deck[tiles - game.table.boneyard_size + depth]
        out[at.size + players * tiles + tile] = depth + 1


@for_each_row
def write_views(index: int, games: Array, rows: Array, seats: Array, views: Array) -> None:
    """For `seats`, or if that is empty for those on turn."""
    game, view = games[rows[index]], views[index]
    seat = seats[index] if len(seats) else game.table.turn
    store_word(view.deck, len(view.deck) - 7, 0)  # the byte that pads the record
    view.seat, view.hand, view.table = seat, game.hands[seat], game.table
    taken = game.hands[seat] | game.table.laid[seat]
    for place in range(len(game.deck)):
        view.deck[place] = game.deck[place] if taken >> game.deck[place] & 1 else HIDDEN
