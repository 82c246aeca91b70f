"""Works out where each tile lies and each seat sits, for every picture of the table.

Lengths are in cells, the square half of a tile. The opening tile is centred on (0, 0), and y grows
downwards. Inside this module a point or a direction is a complex number.

Each arm of the line winds to and fro in ground of its own: half the plane, or a quarter of it round
the spinner. No arm can meet another, so a tile's place depends only on the moves before it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

from dominoes_env.errors import DominoesError
from dominoes_env.rules import Rules, resolve_rules
from dominoes_env.tiles import Move

Place = Literal["south", "west", "north", "east"]

HALF_WIDTH, HALF_HEIGHT = 9, 8
"""The distances from the table's middle to its edges. The spinner, once laid, is the middle."""
# A double may jut a cell and a half past a turn, and the next arm's doubles take one more.
_SPINNER_CLEARANCE = 3
_EAST, _NORTH = 1 + 0j, -1j
_CLOCKWISE: dict[int, tuple[Place, ...]] = {
    2: ("south", "north"),
    3: ("south", "west", "east"),
    4: ("south", "west", "north", "east"),
}


class Half(NamedTuple):
    """Half a tile: its centre and its number."""

    x: float
    y: float
    pips: int


class Placed(NamedTuple):
    """A tile on the table. `near` touches the tile that it was laid on."""

    near: Half
    far: Half


class Box(NamedTuple):
    """A rectangle, by its edges."""

    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def around(cls, tiles: Iterable[Iterable[Half]]) -> Self:
        """Return the smallest box that holds these tiles."""
        halves = [half for tile in tiles for half in tile]
        xs, ys = [half.x for half in halves] or [0], [half.y for half in halves] or [0]
        return cls(min(xs) - 0.5, min(ys) - 0.5, max(xs) + 0.5, max(ys) + 0.5)

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top


@dataclass(frozen=True)
class _Arm:
    """One open end of the line, and the way in which it will grow."""

    pips: int
    tip: complex
    """The centre of the last tile's free half, or of a crosswise double."""
    heading: complex
    outward: complex
    """The way that the arm's first row runs."""
    drift: complex
    """The way from one row to the next."""
    row: complex
    """The way that this row runs, or while the arm steps across, the next one."""
    on_double: bool = False
    """Whether the tip is a double's long side."""
    on_cross: bool = False
    """Whether this is one of the spinner's cross arms, still empty."""
    length: int = 0

    @classmethod
    def start(cls, pips: int, tip: complex, heading: complex, spin: complex) -> Self:
        return cls(pips, tip, heading, outward=heading, drift=heading * spin, row=heading)


def _placed(move: Move, near: complex, far: complex) -> Placed:
    return Placed(
        Half(near.real, near.imag, move.touching), Half(far.real, far.imag, move.left_open)
    )


class LineOfPlay:
    """Computes where each played tile of a round lies, for drawing your own pictures.

    Coordinates are in units of half a tile. The opening tile is centred on (0, 0), and y increases
    downwards.

    Args:
        rules: A `Rules` object, or the name of a table such as `"draw-2"`.
        moves: The moves played so far, in order.
    """

    def __init__(self, rules: Rules | str, moves: Iterable[Move] = ()) -> None:
        rules = resolve_rules(rules)
        self.tiles: list[Placed] = []
        """The position of each tile, in the order of play.

        Each has two halves: `near`, which touches the tile that it was played on, and `far`. A half
        has the coordinates `x` and `y` of its centre, and its number as `pips`.
        """
        self._arms: list[_Arm] = []
        self._awaits_spinner = rules.spinner
        self._counts_ends = rules.count_ends
        self._spinner: complex | None = None
        for move in moves:
            self.lay(move)

    @property
    def ends(self) -> tuple[int, ...]:
        """The number at the tip of each branch of the layout that has room in the picture."""
        return tuple(sorted(arm.pips for arm in self._arms))

    @property
    def counting_ends(self) -> tuple[tuple[Half, ...], ...]:
        """The halves that add up to the count: one for a plain end, and two for a double.

        It is empty without `count_ends`.
        """
        if not self._counts_ends:
            return ()
        tips = dict.fromkeys(arm.tip for arm in self._arms if not arm.on_cross)
        halves = [half for tile in self.tiles for half in tile]
        return tuple(
            tuple(half for half in halves if abs(complex(half.x, half.y) - tip) <= 0.5)
            for tip in tips
        )

    def preview(self, move: Move) -> Placed:
        """Return the position that the move's tile would get, without adding it."""
        if not self.tiles:
            return self._opening(move)
        tile, _ = self._extend(self._arm_for(move), move)
        return tile

    def lay(self, move: Move) -> None:
        """Add the move's tile to the layout."""
        if self.tiles:
            before = self._arm_for(move)
            tile, arm = self._extend(before, move)
            self._arms[self._arms.index(before)] = arm
        else:
            tile = self._opening(move)
            double = move.tile.is_double
            self._arms = [
                replace(_Arm.start(pips, 0 if double else way / 2, way, _NORTH), on_double=double)
                for pips, way in ((move.left_open, _EAST), (move.touching, -_EAST))
            ]
            arm = self._arms[0]
        self.tiles.append(tile)
        if move.tile.is_double and self._awaits_spinner:
            self._branch(arm)

    @staticmethod
    def _opening(move: Move) -> Placed:
        along = _NORTH if move.tile.is_double else _EAST
        return _placed(move, -along / 2, along / 2)

    def _arm_for(self, move: Move) -> _Arm:
        """Return the shortest arm that fits. A tie goes to the older, so cross arms open last."""
        fitting = [arm for arm in self._arms if arm.pips == move.touching]
        if self._counts_ends:
            fitting = [arm for arm in fitting if (arm.on_double or arm.on_cross) == move.on_double]
        if not fitting:
            raise DominoesError(f"{move} fits no open end")
        return min(fitting, key=lambda arm: arm.length)

    def _branch(self, arm: _Arm) -> None:
        """Grow the spinner at `arm`'s tip. Its three new arms wind away from the older tiles."""
        self._awaits_spinner = False
        self._spinner = arm.tip
        spin = (arm.outward + arm.drift - arm.heading) / arm.heading
        onward = _Arm.start(arm.pips, arm.tip, arm.heading, spin)
        self._arms[self._arms.index(arm)] = replace(onward, on_double=True)
        for way in (arm.heading * spin, -arm.heading * spin):
            cross = _Arm.start(arm.pips, arm.tip + way / 2, way, spin)
            self._arms.append(replace(cross, on_cross=True))

    def _extend(self, arm: _Arm, move: Move) -> tuple[Placed, _Arm]:
        """Return where a move lies on an arm, and the arm as it is afterwards."""
        ahead = arm.tip + arm.heading
        longer = replace(
            arm,
            pips=move.left_open,
            on_double=move.tile.is_double,
            on_cross=False,
            length=arm.length + 1,
        )
        if move.tile.is_double:
            across = arm.heading * 0.5j
            return _placed(move, ahead - across, ahead + across), replace(longer, tip=ahead)
        near, heading, row = self._steer(arm)
        far = near + heading
        return _placed(move, near, far), replace(longer, tip=far, heading=heading, row=row)

    def _steer(self, arm: _Arm) -> tuple[complex, complex, complex]:
        """Return the next tile's near half, its heading and its row's, if it is no double."""
        ahead = arm.tip + arm.heading
        straight_on = ahead, arm.heading, arm.row
        if self._keeps_straight(arm):
            return straight_on
        is_between_rows = arm.heading == arm.drift
        if self._awaits_spinner and arm.tip.imag:
            # Doubling back now could leave the spinner no room for its cross arms, so a line with
            # no double yet follows the table's side and leaves by the corner.
            if is_between_rows and self._meets_edge(arm):
                return arm.tip + arm.outward, arm.outward, arm.outward
            return straight_on
        if is_between_rows:
            near = arm.tip + arm.row * 1.5 if arm.on_double else ahead
            return near, arm.row, arm.row
        if self._meets_edge(arm):
            near = arm.tip + arm.drift * (1.5 if arm.on_double else 1)
            return near, arm.drift, -arm.row
        return straight_on

    def _keeps_straight(self, arm: _Arm) -> bool:
        """Where ends count, no line turns at a double, whose bare long side would seem to count.

        A row then has no sure end, so none may run back towards the spinner.
        """
        has_turned = self._spinner is not None and arm.heading == arm.drift
        return self._counts_ends and (arm.on_double or has_turned)

    def _meets_edge(self, arm: _Arm) -> bool:
        """Whether one more tile straight on would leave the arm's ground."""
        reach = ((arm.tip - (self._spinner or 0)) / arm.heading).real + 2.5
        if self._spinner is not None and arm.heading != arm.outward:
            return reach > -_SPINNER_CLEARANCE
        return reach > (HALF_WIDTH if arm.heading.real else HALF_HEIGHT)


Train = LineOfPlay
"""Another name for `LineOfPlay`."""


def seat_places(rules: Rules, south: int = 0) -> tuple[Place, ...]:
    """Return each seat's place, with turns going round the way that the game is played."""
    way = 1 if rules.clockwise else -1
    places = _CLOCKWISE[rules.players]
    return tuple(places[way * (seat - south) % rules.players] for seat in range(rules.players))
