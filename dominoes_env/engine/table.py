"""The public side of the rules: which moves a hand has, and what each event shows."""

import numpy as np

from dominoes_env.engine.layout import lay
from dominoes_env.engine.sets import (
    DOUBLES,
    HIGH_HALF_IN,
    LOW_HALF_IN,
    MOST_SUITS,
    ON_DOUBLE,
    OPENING_RANK,
    PLACE_OF_MOVE,
    Moves,
    above_zero,
    as_bits,
    as_bytes,
    halves,
    tile_set_of,
)
from dominoes_env.engine.state import DRAW, NOBODY, PASS, RUNNING, Table
from dominoes_env.jit import helper, inline, lowest_bit, widen
from dominoes_env.jit.intrinsics import highest_bit, load_word, store_word
from dominoes_env.rules import MOST_PLAYERS

# By the number of suits, then by action.
_MOVE_OF_ACTION = np.zeros((MOST_SUITS + 1, 2 * MOST_SUITS**2), np.int16)
ACTION_AT = np.zeros((MOST_SUITS + 1, 256), np.uint8)  # the same, then by place
for _suits in range(1, MOST_SUITS + 1):
    _named, _touching, _left_open = np.indices((2, _suits, _suits)).reshape(3, -1)
    _moves = _named * ON_DOUBLE + _touching * 16 + _left_open
    _MOVE_OF_ACTION[_suits, : len(_moves)] = _moves
    ACTION_AT[_suits, PLACE_OF_MOVE[_moves]] = range(len(_moves))
PLACE_OF_ACTION = PLACE_OF_MOVE[_MOVE_OF_ACTION]


@inline
def seat_after(table: Table, seat: int, steps: int) -> int:
    """The seat `steps` turns on, for at most one lap."""
    seat += steps
    return seat - table.rules.players if seat >= table.rules.players else seat


@inline
def side_of(table: Table, seat: int) -> int:
    return seat - table.rules.sides if seat >= table.rules.sides else seat


@inline
def laid_tiles(table: Table) -> int:
    return widen(table.laid[0] | table.laid[1] | table.laid[2] | table.laid[3])


@helper
def opening_tile(tiles: int) -> int:
    """Return the id of the tile, among a set, that must open a forced round."""
    if tiles & DOUBLES:
        return highest_bit(tiles & DOUBLES)
    best = lowest_bit(tiles)
    while tiles:
        if OPENING_RANK[lowest_bit(tiles)] > OPENING_RANK[best]:
            best = lowest_bit(tiles)
        tiles &= tiles - 1
    return best


@inline
def legal_moves(table: Table, hand: int) -> Moves:
    """The moves of the seat on turn, which holds `hand`, in a running round."""
    if table.open_suits == 0:
        return (1 << opening_tile(hand) if table.forced_opening else hand), 0, 0, 0
    if not table.rules.count_ends:
        return hand & HIGH_HALF_IN[table.open_suits], hand & LOW_HALF_IN[table.open_suits], 0, 0
    plain, doubles = table.open_suits & ~table.only_double_suits, table.double_suits
    by_high, by_low = hand & HIGH_HALF_IN[plain], hand & LOW_HALF_IN[plain]
    return by_high, by_low, hand & HIGH_HALF_IN[doubles], hand & LOW_HALF_IN[doubles]


@inline
def action_of(table: Table, move: int) -> int:
    touching, left_open = halves(move)
    return widen(((move >> 8) * table.rules.suits + touching) * table.rules.suits + left_open)


@inline
def move_of(table: Table, action: int) -> int:
    return widen(_MOVE_OF_ACTION[table.rules.suits, action])


@inline
def is_among(table: Table, moves: Moves, action: int) -> bool:
    """Whether `action`, which can be any number at all, is one of `moves`."""
    if action < 0 or action >= 2 * table.rules.suits * table.rules.suits:
        return False
    move = move_of(table, action)
    touching, left_open = halves(move)
    by_high, by_low, double_by_high, double_by_low = moves
    if move & ON_DOUBLE:
        by_high, by_low = double_by_high, double_by_low
    return (by_high if touching >= left_open else by_low) & tile_set_of(move) != 0


@helper
def clear_table(table: Table) -> None:
    """Empty the layout for a round in which every seat holds its dealt hand."""
    rules = table.rules
    for seat in range(MOST_PLAYERS):
        table.laid[seat] = table.voids[seat] = table.earned[seat] = 0
        table.hand_sizes[seat] = rules.hand_size if seat < rules.players else 0
        for suit in range(MOST_SUITS):
            table.left_open[seat, suit] = table.suit_caps[seat, suit] = 0
    for suit in range(MOST_SUITS):
        table.ends[suit] = table.double_ends[suit] = 0
    table.boneyard_size = rules.tiles - rules.players * rules.hand_size
    table.open_suits = table.absent_doubles = table.opening_draws = table.log_size = 0
    table.spinner = table.winning_seat = table.match_winner = NOBODY
    table.end, table.points, table.counted_seats = RUNNING, 0, 0
    table.laid_on_doubles = table.double_suits = table.only_double_suits = table.count = 0
    table.mover = table.move_points = table.bonus = table.deducted_seats = 0
    table.move_points_lost = table.points_lost = 0
    table.tied = table.match_over = False


@inline
def logged_move(table: Table, index: int) -> int:
    """Return the move at an index of the log, which must not be a draw or a pass."""
    move = widen(table.log[index])
    return move | ON_DOUBLE if table.laid_on_doubles & tile_set_of(move) else move


@inline
def _log(table: Table, entry: int) -> None:
    table.log[table.log_size] = entry
    table.log_size += 1


@inline
def note_move(table: Table, move: int) -> None:
    """Record that the seat on turn lays a tile."""
    seat = table.turn
    touching, left_open = halves(move)
    if table.open_suits == 0:
        table.left_open[seat, touching] += 1
        if table.forced_opening:
            ruled_out_from = touching + 1 if touching == left_open else 0
            table.absent_doubles = (1 << table.rules.suits) - (1 << ruled_out_from)
    elif table.rules.drawing:
        _lower_suit_caps(table, 1 << touching | 1 << left_open)
    lay(table, move)
    table.left_open[seat, left_open] += 1
    table.laid[seat] |= tile_set_of(move)
    table.hand_sizes[seat] -= 1
    _log(table, move)
    table.mover, table.turn = seat, seat_after(table, seat, 1)


@inline
def _lower_suit_caps(table: Table, suits_laid: int) -> None:
    """Update the most tiles of each suit that the mover can hold, as it lays one."""
    seat = table.turn
    # A tile laid straight from the boneyard takes back all the doubt that drawing it raised.
    suits = (1 << table.rules.suits) - 1 if table.log[table.log_size - 1] == DRAW else suits_laid
    for first in range(0, MOST_SUITS, 8):
        caps = load_word(table.suit_caps[seat], first)
        lowered = above_zero(caps) & as_bytes(suits >> first)
        store_word(table.suit_caps[seat], first, caps - lowered)
        table.voids[seat] |= as_bits(lowered & ~above_zero(caps - lowered)) << first
        if table.rules.suits <= 8:  # which is quicker here than a range up to the suits
            break


@inline
def note_opening_draw(table: Table, seat: int) -> None:
    """Record a draw in a lap for a double, which shows nothing about any suit."""
    table.hand_sizes[seat] += 1
    table.boneyard_size -= 1
    table.opening_draws += 1


@inline
def note_draw(table: Table) -> None:
    """Record a draw: the seat on turn had no open suit, and its new tile could carry any."""
    seat = table.turn
    lacking, suits = table.voids[seat] | table.open_suits, (1 << table.rules.suits) - 1
    for first in range(0, table.rules.suits, 8):
        renewed = as_bytes(lacking >> first)
        caps = load_word(table.suit_caps[seat], first) & ~(renewed * 255)
        raised = above_zero(caps) & as_bytes(suits >> first) | renewed
        store_word(table.suit_caps[seat], first, caps + raised)
    table.voids[seat] = 0
    table.hand_sizes[seat] += 1
    table.boneyard_size -= 1
    _log(table, DRAW)


@inline
def note_pass(table: Table) -> None:
    """Record a pass, which shows that the seat on turn holds no open suit."""
    seat = table.turn
    table.voids[seat] |= table.open_suits
    if table.rules.drawing:
        for first in range(0, table.rules.suits, 8):
            kept = ~(as_bytes(table.open_suits >> first) * 255)
            store_word(table.suit_caps[seat], first, load_word(table.suit_caps[seat], first) & kept)
    _log(table, PASS)
    table.turn = seat_after(table, seat, 1)
