"""Tiles and moves as the kernels hold them.

A set of tiles is an int64 with one bit a tile id, and a set of suits has one bit a pip.
A move is `touching * 16 + left_open`, plus ON_DOUBLE if it names a double. A set of moves is four
sets of tiles: those that go on with their higher half touching, those that go on with their lower,
and the same two for the moves that name a double. A move's place is its bit among those 256.
Small counts by suit are worked on eight at a time, as the bytes of a word.
"""

from typing import TypeAlias

import numpy as np

from dominoes_env.jit import count_bits, inline, lowest_bit, widen
from dominoes_env.tiles import LARGEST_PIP, TILES, Move

Moves: TypeAlias = tuple[int, int, int, int]
ON_DOUBLE = 256
MOST_SUITS = LARGEST_PIP + 1
MOST_TILES = len(TILES)

OPENING_RANK = np.array([tile.opening_rank for tile in TILES], np.int16)
_HIGH, _LOW = np.array(TILES).T
_TILE_BITS = 1 << np.arange(MOST_TILES)  # a product with these turns flags by tile into a set
DOUBLES = int((_HIGH == _LOW) @ _TILE_BITS)
_PIP_DIGITS = tuple(int((_HIGH + _LOW >> digit & 1) @ _TILE_BITS) for digit in range(5))

# These three are indexed by a set of suits.
_SUIT_SETS = np.arange(1 << MOST_SUITS)[:, None]
HIGH_HALF_IN = (_SUIT_SETS >> _HIGH & 1) @ _TILE_BITS
LOW_HALF_IN = (_SUIT_SETS >> _LOW & 1) @ _TILE_BITS & ~DOUBLES
EITHER_HALF_IN = HIGH_HALF_IN | LOW_HALF_IN
SUIT_TILES = EITHER_HALF_IN[1 << np.arange(MOST_SUITS)]

MOVE_AT, PLACE_OF_MOVE = np.zeros(256, np.int16), np.zeros(2 * ON_DOUBLE, np.uint8)
for _named, _touching, _left_open in np.ndindex(2, MOST_SUITS, MOST_SUITS):
    _move = _named * ON_DOUBLE + _touching * 16 + _left_open
    _place = 128 * _named + 64 * (_touching < _left_open) + Move(_touching, _left_open).tile.id
    MOVE_AT[_place], PLACE_OF_MOVE[_move] = _move, _place
_ONES = 0x01_01_01_01_01_01_01_01
_BITS_AS_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.int64)


@inline
def halves(move: int) -> tuple[int, int]:
    """The touching half and the half left open."""
    return move >> 4 & 15, move & 15


@inline
def tile_set_of(move: int) -> int:
    return 1 << widen(PLACE_OF_MOVE[move & 255] & 63)


@inline
def count_pips(tiles: int) -> int:
    """The pips on a set of tiles, added up by binary digit so that no loop runs over the tiles."""
    total = 0
    for digit in range(5):
        total += count_bits(tiles & _PIP_DIGITS[digit]) << digit
    return total


@inline
def any_moves(moves: Moves) -> bool:
    by_high, by_low, double_by_high, double_by_low = moves
    return by_high | by_low | double_by_high | double_by_low != 0


@inline
def count_moves(moves: Moves) -> int:
    by_high, by_low, double_by_high, double_by_low = moves
    plain = count_bits(by_high) + count_bits(by_low)
    return plain + count_bits(double_by_high) + count_bits(double_by_low)


@inline
def _pop(by_high: int, by_low: int) -> tuple[int, int, int]:
    reverse = widen(by_high == 0)
    move = MOVE_AT[64 * reverse + lowest_bit(by_low if reverse else by_high)]
    return widen(move), by_high & (by_high - 1), by_low & (by_low - reverse)


@inline
def pop_move(moves: Moves) -> tuple[int, Moves]:
    """The first of some moves, and the others."""
    by_high, by_low, double_by_high, double_by_low = moves
    if double_by_high | double_by_low:
        move, double_by_high, double_by_low = _pop(double_by_high, double_by_low)
        return move | ON_DOUBLE, (by_high, by_low, double_by_high, double_by_low)
    move, by_high, by_low = _pop(by_high, by_low)
    return move, (by_high, by_low, double_by_high, double_by_low)


@inline
def nth_place(moves: Moves, index: int) -> int:
    """The place of one of the moves, found with few branches: they would be mispredicted."""
    by_high, by_low, double_by_high, double_by_low = moves
    plain, named = count_bits(by_high) + count_bits(by_low), 0
    if index >= plain:
        by_high, by_low, index, named = double_by_high, double_by_low, index - plain, 128
    reverse = index >= count_bits(by_high)
    tiles = rest = by_low if reverse else by_high
    skipped = index - count_bits(by_high) if reverse else index
    while True:
        for turn in range(4):
            rest &= rest - 1
            tiles = rest if skipped > turn else tiles
        if skipped <= 4:
            return named + 64 * reverse + lowest_bit(tiles)
        skipped -= 4


@inline
def as_bytes(members: int) -> int:
    """A byte of 1 for each of the low eight bits that is set."""
    return widen(_BITS_AS_BYTES[members & 255])


@inline
def as_bits(ones: int) -> int:
    """The reverse of `as_bytes`. The product moves each byte's bit into the top byte."""
    return ones * 0x01_02_04_08_10_20_40_80 >> 56 & 255


@inline
def above_zero(counts: int) -> int:
    """A byte of 1 for each count from 1 to 127: adding 127 carries into its top bit."""
    return counts + 127 * _ONES >> 7 & _ONES
