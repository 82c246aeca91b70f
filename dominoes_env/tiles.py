"""Tiles, moves and events as people write them."""

import re
from typing import Literal, NamedTuple, Self

from dominoes_env.errors import DominoesError

_HALVES = re.compile(r"\s*\[?\s*([0-9])\s*[-–|:]\s*([0-9])\s*\]?\s*")


def _read_halves(text: str) -> tuple[int, int]:
    found = _HALVES.fullmatch(text) if isinstance(text, str) else None
    if found is None:
        raise DominoesError(f"{text!r:.40} is not a tile; write it like '6-3'")
    return int(found[1]), int(found[2])


class Tile(NamedTuple):
    """A tile, higher half first."""

    high: int
    low: int

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read `6-3`, `6|3`, `6:3` or `[6|3]`, in either order."""
        return cls(*sorted(_read_halves(text), reverse=True))

    @property
    def id(self) -> int:
        """The tile's place in `TILES` and in the observation, whatever the size of the set."""
        return self.high * (self.high + 1) // 2 + self.low

    @property
    def pips(self) -> int:
        return self.high + self.low

    @property
    def is_double(self) -> bool:
        return self.high == self.low

    def __str__(self) -> str:
        return f"{self.high}-{self.low}"


class Move(NamedTuple):
    """A tile with the touching half first: 6-3 goes on an open 6 and leaves a 3 open."""

    touching: int
    left_open: int

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*_read_halves(text))

    @property
    def tile(self) -> Tile:
        return Tile(max(self), min(self))

    def __str__(self) -> str:
        return f"{self.touching}-{self.left_open}"


class Event(NamedTuple):
    """A play with its move, a draw with its tile (None where that is hidden), or a pass."""

    seat: int
    kind: Literal["play", "draw", "pass"]
    move: Move | None = None
    tile: Tile | None = None


LARGEST_PIP = 9
TILES = tuple(Tile(high, low) for high in range(LARGEST_PIP + 1) for low in range(high + 1))
"""Every tile by id. A smaller set is a prefix of this one."""


def tiles_in(tile_set: int) -> tuple[Tile, ...]:
    """The tiles of a bit set, by id."""
    tile_set = int(tile_set)
    return tuple(tile for bit, tile in enumerate(TILES) if tile_set >> bit & 1)
