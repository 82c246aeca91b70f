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
    """A domino: a named tuple of the numbers on its two halves, with the higher one first."""

    high: int
    """The number on the higher half."""
    low: int
    """The number on the lower half."""

    @classmethod
    def parse(cls, text: Any) -> Self:
        """Read a tile from text such as `6-3`, `6|3`, `<6:3>` or `63`, or from a pair of numbers.

        The halves may be given in either order.
        """
        return cls(*sorted(_read_halves(text), reverse=True))

    @property
    def id(self) -> int:
        """The tile's index in observations: 0-0 is 0, 1-0 is 1, 1-1 is 2, 2-0 is 3, and so on.

        A tile has the same id in every size of set.
        """
        return self.high * (self.high + 1) // 2 + self.low

    @property
    def pips(self) -> int:
        """The sum of the two numbers on the tile. Pips are the spots on a domino."""
        return self.high + self.low

    @property
    def is_double(self) -> bool:
        """Whether the tile is a double, which has the same number on both halves."""
        return self.high == self.low

    @property
    def opening_rank(self) -> int:
        """The tile's rank under rules where the highest tile must open the round.

        Doubles rank above all other tiles. Next, more pips rank higher, and then the higher half.
        """
        return 1000 * self.is_double + 16 * self.pips + self.high

    def __str__(self) -> str:
        return f"{self.high}-{self.low}"


class Move(NamedTuple):
    """The play of one tile: a named tuple of its two numbers, with the touching half first.

    `Move(6, 3)`, written `6-3`, lays that tile against an open 6 and leaves a 3 open.
    `Rules.action_of` converts a move to an action id.
    """

    touching: int
    """The number on the half that is laid against an open end of the layout."""
    left_open: int
    """The number on the other half, which becomes a new open end."""

    @classmethod
    def parse(cls, text: Any) -> "Move":
        """Read a move from text such as `6-3`, or from a pair of numbers.

        The first number is the touching half. Text such as `6-3@6-6` gives a `MoveOnDouble`.
        """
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
        """Whether this is a `MoveOnDouble`."""
        return False

    def readings(self) -> list["Move"]:
        """List the moves that a person who types this move may mean, the most likely first.

        These are the move as written and the move with its halves swapped, each on a plain end and
        on a double. A `MoveOnDouble` has no other reading.
        """
        if self.on_double:
            return [self]
        return [kind(*halves) for halves in (self, self[::-1]) for kind in (Move, MoveOnDouble)]

    @property
    def tile(self) -> Tile:
        """The tile that the move plays."""
        return Tile(max(self), min(self))

    def __str__(self) -> str:
        return f"{self.touching}-{self.left_open}"


class MoveOnDouble(Move):
    """A `Move` that lays its tile against a double, written like `6-3@6-6`.

    It exists only under the rule `count_ends`. There, playing on a double scores differently from
    playing on a plain end with the same number, so the two are separate actions.
    """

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
    """One thing that happened in a round: a seat played a tile, drew a tile or passed."""

    seat: int
    """The seat that acted."""
    kind: Literal["play", "draw", "pass"]
    """What the seat did."""
    move: Move | None = None
    """The move that was played. It is None for a draw or a pass."""
    tile: Tile | None = None
    """The tile that was played or drawn. It is None for a pass, and for a draw whose tile is hidden
    from the viewer."""


LARGEST_PIP = 9
TILES = tuple(Tile(high, low) for high in range(LARGEST_PIP + 1) for low in range(high + 1))
"""Every tile by id. A smaller set is a prefix of this one."""


def tiles_in(tile_set: int) -> tuple[Tile, ...]:
    """Return the tiles of a bit set, in the order of their ids."""
    tile_set = int(tile_set)
    return tuple(tile for bit, tile in enumerate(TILES) if tile_set >> bit & 1)
