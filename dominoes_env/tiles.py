"""Tiles, moves and events, and the ways in which people write them."""

import re
from typing import Any, Literal, NamedTuple, Self

from dominoes_env.errors import DominoesError

TILE_TEXT = r"([0-9])\s*[-–—−|:/,_xX]?\s*([0-9])"
"""A pattern for two halves, with any usual mark between them or none."""
_WHOLE_TILE = re.compile(rf"\s*[\[({{<]?\s*{TILE_TEXT}\s*[\])}}>]?\s*")


def _read_halves(tile: Any) -> tuple[int, int]:
    """Read a tile's halves from text or from a pair of numbers. A lone number is no tile."""
    if hasattr(tile, "tolist"):
        tile = tile.tolist()
    text = tile if isinstance(tile, str) else ""
    if isinstance(tile, tuple | list) and len(tile) == 2:
        text = f"{tile[0]}-{tile[1]}"
    found = _WHOLE_TILE.fullmatch(text) if len(text) < 100 else None
    if found is None:
        raise DominoesError(f"{tile!r:.40} is not a tile; write it like '6-3'")
    return int(found[1]), int(found[2])


class Tile(NamedTuple):
    """A domino tile, with its higher half first."""

    high: int
    """The number on the higher half."""
    low: int
    """The number on the lower half."""

    @classmethod
    def parse(cls, text: Any) -> Self:
        """Read `6-3`, `[6|3]`, `<6:3>`, `63`, a pair of numbers and the like, in either order."""
        return cls(*sorted(_read_halves(text), reverse=True))

    @property
    def id(self) -> int:
        """The tile's index in the observation, which is the same for every size of set."""
        return self.high * (self.high + 1) // 2 + self.low

    @property
    def pips(self) -> int:
        """The number of spots on both halves together."""
        return self.high + self.low

    @property
    def is_double(self) -> bool:
        """Whether both halves are equal."""
        return self.high == self.low

    @property
    def opening_rank(self) -> int:
        """The order for a forced opening: doubles, then the most pips, then the higher half."""
        return 1000 * self.is_double + 16 * self.pips + self.high

    def __str__(self) -> str:
        return f"{self.high}-{self.low}"


class Move(NamedTuple):
    """A tile with the touching half first: 6-3 goes on an open 6 and leaves a 3 open."""

    touching: int
    """The number on the half that touches an open end."""
    left_open: int
    """The number on the half that becomes an open end."""

    @classmethod
    def parse(cls, text: Any) -> "Move":
        """Read a move, keeping its halves in the order written. `6-3@6-6` goes on the double."""
        if isinstance(text, MoveOnDouble):
            return text
        if not isinstance(text, str) or "@" not in text:
            return cls(*_read_halves(text))
        tile, double = map(Tile.parse, text.split("@", 1))
        if not double.is_double or double.high not in tile or tile.is_double:
            raise DominoesError(
                f"{text!r:.40} must name a double that the tile fits, as in '6-3@6-6'"
            )
        return MoveOnDouble(double.high, tile.pips - double.high)

    @property
    def on_double(self) -> bool:
        """Whether the move names a double to go on, as a `MoveOnDouble` does."""
        return False

    def readings(self) -> list["Move"]:
        """List the moves that someone who writes this one may mean, the likeliest first."""
        if self.on_double:
            return [self]
        return [kind(*halves) for halves in (self, self[::-1]) for kind in (Move, MoveOnDouble)]

    @property
    def tile(self) -> Tile:
        """The tile that the move lays."""
        return Tile(max(self), min(self))

    def __str__(self) -> str:
        return f"{self.touching}-{self.left_open}"


class MoveOnDouble(Move):
    """A move onto a double. Under `count_ends` it differs from the same move on a plain end."""

    __slots__ = ()

    @property
    def on_double(self) -> bool:
        """Always True."""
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
    """One step of a round: a play, a draw or a pass."""

    seat: int
    """The seat that acted."""
    kind: Literal["play", "draw", "pass"]
    """What the seat did."""
    move: Move | None = None
    """The move, for a play."""
    tile: Tile | None = None
    """The tile that was laid or drawn. It is None for a pass, and for a draw that is hidden."""


LARGEST_PIP = 9
TILES = tuple(Tile(high, low) for high in range(LARGEST_PIP + 1) for low in range(high + 1))
"""Every tile by id. A smaller set is a prefix of this one."""


def tiles_in(tile_set: int) -> tuple[Tile, ...]:
    """Return the tiles of a bit set, in the order of their ids."""
    tile_set = int(tile_set)
    return tuple(tile for bit, tile in enumerate(TILES) if tile_set >> bit & 1)
