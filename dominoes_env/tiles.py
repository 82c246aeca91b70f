"""Tiles, moves and events as people write them."""

import re
from typing import Any, Literal, NamedTuple, Self

from dominoes_env.errors import DominoesError

TILE_TEXT = r"([0-9])\s*[-–—−|:/,_xX]?\s*([0-9])"
"""Two halves, with any usual mark between them or none."""
_WHOLE_TILE = re.compile(rf"\s*[\[({{<]?\s*{TILE_TEXT}\s*[\])}}>]?\s*")


def _read_halves(tile: Any) -> tuple[int, int]:
    """The one reader of tiles: text, or a pair of numbers. A lone number is never a tile."""
    tile = tile.tolist() if hasattr(tile, "tolist") else tile
    text = tile if isinstance(tile, str) else ""
    if isinstance(tile, tuple | list) and len(tile) == 2:
        text = f"{tile[0]}-{tile[1]}"
    found = _WHOLE_TILE.fullmatch(text) if len(text) < 100 else None
    if found is None:
        raise DominoesError(f"{tile!r:.40} is not a tile; write it like '6-3'")
    return int(found[1]), int(found[2])


class Tile(NamedTuple):
    """A tile, higher half first."""

    high: int
    low: int

    @classmethod
    def parse(cls, text: Any) -> Self:
        """Read `6-3`, `[6|3]`, `<6:3>`, `63`, a pair of numbers and the like, in either order."""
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

    @property
    def opening_rank(self) -> int:
        """Higher for the tile that must open: doubles, then most pips, then the higher half."""
        return 1000 * self.is_double + 16 * self.pips + self.high

    def __str__(self) -> str:
        return f"{self.high}-{self.low}"


class Move(NamedTuple):
    """A tile with the touching half first: 6-3 goes on an open 6 and leaves a 3 open."""

    touching: int
    left_open: int

    @classmethod
    def parse(cls, text: Any) -> "Move":
        """Read a tile as it is written. `6-3@6-6` goes on the double."""
        if not isinstance(text, str) or "@" not in text:
            return text if isinstance(text, MoveOnDouble) else cls(*_read_halves(text))
        tile, double = map(Tile.parse, text.split("@", 1))
        if not double.is_double or double.high not in tile or tile.is_double:
            raise DominoesError(
                f"{text!r:.40} must name a double that the tile fits, as in '6-3@6-6'"
            )
        return MoveOnDouble(double.high, tile.pips - double.high)

    @property
    def on_double(self) -> bool:
        return False

    def readings(self) -> list["Move"]:
        """The moves that someone who writes this may mean, the likeliest first."""
        if self.on_double:
            return [self]
        return [kind(*halves) for halves in (self, self[::-1]) for kind in (Move, MoveOnDouble)]

    @property
    def tile(self) -> Tile:
        return Tile(max(self), min(self))

    def __str__(self) -> str:
        return f"{self.touching}-{self.left_open}"


class MoveOnDouble(Move):
    """Under `count_ends`, laying on a double is another move than laying on a plain end."""

    __slots__ = ()

    @property
    def on_double(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MoveOnDouble) and tuple(self) == tuple(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash((*self, True))

    def __str__(self) -> str:
        return f"{super().__str__()}@{self.touching}-{self.touching}"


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
