"""`View` and `Views`: what one seat knows, in one game or in many."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, Self, overload

import numpy as np
from numpy.typing import ArrayLike

from dominoes_env.engine.observation import observe_views, write_views
from dominoes_env.engine.sets import MOST_SUITS
from dominoes_env.engine.single import write_move_points
from dominoes_env.engine.state import NOBODY, RUNNING, VIEW
from dominoes_env.errors import DominoesError, IllegalMoveError, whole_number
from dominoes_env.jit import Array, take_records
from dominoes_env.jit.guarded import Guarded
from dominoes_env.match.events import moves_in, read_ends, read_events
from dominoes_env.match.observation import History, layout_of
from dominoes_env.match.pictured import Pictured
from dominoes_env.match.position_format import read_position_dict, write_positions
from dominoes_env.rules import Rules
from dominoes_env.tiles import Event, Move, Tile, tiles_in

_VIEWS_A_THREAD = 300


def unwrap_action(action: Any) -> Any:
    """Turn an array or a tensor into plain values, and take a lone value out of its brackets."""
    if hasattr(action, "tolist"):
        action = action.tolist()
    while isinstance(action, list | tuple) and len(action) == 1:
        action = unwrap_action(action[0])
    return action


class ViewRecords(Guarded, fixed="rules records"):
    """What `View` and `Views` share. Only the engine makes their records, which kernels trust."""

    rules: Rules
    """The rules of the game."""
    records: Array
    """The `VIEW` records, for kernels."""

    @classmethod
    def of_records(cls, rules: Rules, records: Array) -> Self:
        """Wrap `VIEW` records that the engine has made under `rules`. Nothing is checked."""
        made = cls()
        made.rules = rules
        made.records = records
        return made

    def _observe_all(self, history: History = False, threads: int = 1) -> tuple[Array, Array]:
        layout, count = layout_of(self.rules, history), len(self.records)
        observations = np.empty((count, layout.size), np.int8)
        masks = np.empty((count, self.rules.num_actions), np.int8)
        observe_views(count, threads, self.records, layout.offsets, observations, masks)
        return observations, masks


class Views(ViewRecords):
    """A batch of `View`s under the same rules, for agents that decide in batches.

    `VectorEnv.views` and `View.as_batch` return one. It supports `len` and iteration. Indexing with
    an integer gives a `View`, and with a slice, a list or a boolean mask gives `Views`.
    """

    _threads = 1

    def __len__(self) -> int:
        return len(self.records)

    @overload
    def __getitem__(self, rows: int) -> "View": ...
    @overload
    def __getitem__(self, rows: slice | list[int] | Array) -> "Views": ...
    def __getitem__(self, rows: Any) -> "View | Views":
        """Return one `View` for a number, and `Views` for a slice, a list of rows or a mask."""
        if isinstance(rows, tuple):
            raise DominoesError(
                f"views take one index, not {len(rows)}; give several rows as a list"
            )
        records = take_records(self.records, rows)
        if isinstance(rows, slice) or np.ndim(rows):
            return Views.of_records(self.rules, records)
        return View.of_records(self.rules, records)

    def __iter__(self) -> Iterator["View"]:
        return (self[row] for row in range(len(self)))

    def observe(self, history: History = False) -> tuple[Array, Array]:
        """Return the observations and the action masks of all the views.

        Args:
            history: Whether to append the round's events to each observation. See `Layout.history`.

        Returns:
            Two int8 arrays, of shapes (views, observation size) and (views, actions).
        """
        return self._observe_all(history, self._threads)

    def json_lines(self) -> Iterator[str]:
        """Yield each position as a line of JSON, with the keys of `View.to_dict`."""
        _, masks = self.observe()
        return write_positions(self.rules, self.records, masks)


class View(ViewRecords, Pictured):
    """A snapshot of what one seat knows about the current round: its information state.

    It contains the seat's own hand and all public information, and no hidden tiles. `Game.view`,
    `View.from_dict` and `build_view` return one.
    """

    @property
    def _table(self) -> Any:
        return self.records["table"][0]

    def as_batch(self) -> Views:
        """Return a batch that contains only this view, for methods that take `Views`."""
        return Views.of_records(self.rules, self.records)

    @property
    def seat(self) -> int:
        """The seat whose view this is."""
        return int(self.records["seat"][0])

    @property
    def hand(self) -> tuple[Tile, ...]:
        """The tiles that this seat holds."""
        return tiles_in(self.records["hand"][0])

    @property
    def unseen(self) -> tuple[Tile, ...]:
        """The tiles that this seat has not seen, which are in other hands or in the boneyard."""
        seen = self.records["hand"][0] | np.bitwise_or.reduce(self._table["laid"])
        whole_set = (1 << self.rules.num_tiles) - 1
        return tiles_in(whole_set & ~seen)

    @property
    def ends(self) -> tuple[int, ...]:
        """The number on each open end of the layout, where a tile can be played.

        Each free side of the spinner counts as an end.
        """
        return read_ends(self._table)

    @property
    def spinner(self) -> int | None:
        """The number on the spinner (the double that takes tiles on four sides), or None if no
        spinner has been played."""
        suit = int(self._table["spinner"])
        return None if suit == NOBODY else suit

    @property
    def count(self) -> int | None:
        """The sum of the numbers at the ends of the layout. It is None without `count_ends`."""
        return int(self._table["count"]) if self.rules.count_ends else None

    @property
    def double_ends(self) -> tuple[int, ...]:
        """The entries of `ends` that are on a double. It is empty without `count_ends`."""
        return read_ends(self._table, "double_ends")

    @property
    def earned(self) -> tuple[int, ...]:
        """The points that each side has scored so far in this round. `scores` includes them."""
        return tuple(self._table["earned"][: self.rules.num_sides].tolist())

    def move_points(self) -> dict[Move, int]:
        """Return a dict from each legal move to the points that its count would score.

        A move has 0 if the rule `finish` would cancel its points.
        """
        points = np.zeros(self.rules.num_actions, np.int64)
        write_move_points(self.records, points)
        return {move: int(points[self.rules.action_of(move)]) for move in self.legal_moves()}

    @property
    def hand_sizes(self) -> tuple[int, ...]:
        """The number of tiles that each seat holds."""
        return tuple(self._table["hand_sizes"][: self.rules.players].tolist())

    @property
    def boneyard_size(self) -> int:
        """The number of tiles in the boneyard: those that are neither in a hand nor played."""
        return int(self._table["boneyard_size"])

    @property
    def voids(self) -> tuple[frozenset[int], ...]:
        """For each seat, the suits (numbers) that it is known not to hold.

        A seat reveals them when it passes or draws, since it would have had to play a tile that
        fits.
        """
        return tuple(
            frozenset(suit for suit in range(MOST_SUITS) if suits >> suit & 1)
            for suits in self._table["voids"][: self.rules.players].tolist()
        )

    @property
    def scores(self) -> tuple[int, ...]:
        """Each side's current score, in points."""
        return tuple(self._table["scores"][: self.rules.num_sides].tolist())

    @property
    def round_number(self) -> int:
        """The round's number in its match, counted from 0."""
        return int(self._table["round"])

    @property
    def leader(self) -> int:
        """The seat that makes the first move of this round."""
        return int(self._table["leader"])

    @property
    def forced_opening(self) -> bool:
        """Whether the round had to open with the highest double, or else the highest tile."""
        return bool(self._table["forced_opening"])

    @property
    def current_player(self) -> int:
        """The seat whose turn it is."""
        return int(self._table["turn"])

    @property
    def is_over(self) -> bool:
        """Whether the match is over."""
        return bool(self._table["end"] != RUNNING)

    @property
    def events(self) -> tuple[Event, ...]:
        """The plays, draws and passes of the round so far. Tiles that others drew are hidden."""
        return read_events(self.rules, self._table, self.records["deck"][0])

    def to_dict(self) -> dict[str, Any]:
        """Return the view as a JSON-compatible dict. docs/reference/formats.md lists the keys."""
        return dict(json.loads(next(self.as_batch().json_lines())))

    @staticmethod
    def from_dict(position: Mapping[str, Any]) -> "View":
        """Create a view from a dict as `to_dict` returns it, for a round that is in progress.

        A position that could not arise under its rules raises `DominoesError`, with the reason.
        """
        return View.of_records(*read_position_dict(position))

    def observe(self, history: History = False) -> dict[str, Array]:
        """Return the observation that an environment would give this seat.

        Args:
            history: Whether to append the round's events to the observation. See `Layout.history`.

        Returns:
            A dict with the int8 arrays `observation` and `action_mask`.
        """
        observations, masks = self._observe_all(history)
        return {"observation": observations[0], "action_mask": masks[0]}

    def legal_moves(self) -> list[Move]:
        """List the legal moves, in the order of their action ids.

        The list is empty when it is not this seat's turn.
        """
        return moves_in(self.rules, self._observe_all()[1][0])

    def find_move(self, wanted: Any) -> Move:
        """Return the legal move that `wanted` refers to.

        If there is none, `IllegalMoveError` is raised with the reason.

        Args:
            wanted: A `Move` or an action id, which must match exactly. Or a `Tile`, a pair of
                numbers or text such as `"6-3"`: these are also tried with their halves swapped, and
                on a double.
        """
        wanted = unwrap_action(wanted)
        legal = self.legal_moves()
        readings = [wanted] if isinstance(wanted, Move) else self._readings(wanted)
        for move in readings:
            if move in legal:
                return legal[legal.index(move)]
        named = f"{readings[0]} (action {wanted})" if isinstance(wanted, int) else readings[0]
        options = f"; legal moves: {', '.join(map(str, legal))}" if legal else ""
        raise IllegalMoveError(
            f"seat {self.seat} cannot play {named}: {self._why_illegal(readings[0])}{options}"
        )

    def _readings(self, wanted: Any) -> list[Move]:
        """List the moves that an action id, a tile or text may mean, the likeliest first."""
        try:
            if isinstance(wanted, str | tuple | list):
                return Move.parse(wanted).readings()
            action = whole_number("an action", wanted, 0, self.rules.num_actions - 1)
            return [self.rules.move_of(action)]
        except DominoesError as error:
            raise IllegalMoveError(str(error)) from None

    def _why_illegal(self, move: Move) -> str:
        """Say why a move is not among the legal ones."""
        if self.is_over:
            return "the match is over"
        if self.seat != self.current_player:
            return f"seat {self.current_player} is on turn"
        if move.tile not in self.hand:
            return "it does not hold that tile"
        if move.on_double and not self.rules.count_ends:
            return "a move names a double only under count_ends"
        if move.touching in self.ends:
            on_double = move.touching in self.double_ends
            return f"{move.touching} is open {'only' if on_double else 'but not'} on its double"
        if self.ends:
            return f"the open ends are {' and '.join(map(str, sorted(set(self.ends))))}"
        if self.forced_opening and move.touching >= move.left_open:
            return "it must open with the tile that made it leader"
        return "an opening move has the higher half first"

    def _identity(self) -> tuple[Any, ...]:
        table = self._table
        opening = self.leader, self.forced_opening, self.round_number
        return self.rules, self.seat, self.hand, self.events, self.scores, opening, table["end"]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        hand = " ".join(map(str, self.hand))
        return f"<View of seat {self.seat} in {self.rules}: hand {hand}, ends {self.ends}>"


def views_of(
    rules: Rules, games: Array, rows: Array, seats: ArrayLike = (), threads: int = 1
) -> Views:
    """Return views of the `GAME` records `games[rows]`, by default for the seats on turn.

    Nothing is checked, so the arguments must not come from a user.
    """
    views = Views.of_records(rules, np.empty(len(rows), VIEW))
    views._threads = min(threads, len(rows) // _VIEWS_A_THREAD)
    rows, seats = rows.astype(np.int64), np.array(seats, np.int64)
    write_views(len(rows), views._threads, games, rows, seats, views.records)
    return views


def view_of(rules: Rules, games: Array, seat: int) -> View:
    """Return one seat's view of one `GAME` record. Nothing is checked."""
    return View.of_records(rules, views_of(rules, games, np.zeros(1, np.int64), [seat]).records)
