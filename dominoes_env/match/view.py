"""What one seat knows, for one game or for many."""

import functools
import json
from collections.abc import Iterator, Mapping
from typing import Any, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from dominoes_env.engine.observation import observe_views, write_views
from dominoes_env.engine.replay import rebuild_views, write_move_points
from dominoes_env.engine.sets import MOST_SUITS
from dominoes_env.engine.state import (
    DRAW,
    GAME,
    HIDDEN,
    NOBODY,
    OUTCOME,
    PASS,
    RUNNING,
    VIEW,
    new_games,
)
from dominoes_env.errors import DominoesError, IllegalMoveError, whole_number
from dominoes_env.jit import Array, copy_records, take_records
from dominoes_env.jit.guarded import Guarded
from dominoes_env.match.observation import History, layout_of
from dominoes_env.rules import MOST_PLAYERS, Rules, resolve_rules
from dominoes_env.tiles import TILES, Event, Move, MoveOnDouble, Tile, tiles_in

_SUITS = np.arange(MOST_SUITS)
_TILE_OF_ENTRY = {
    first * 16 + second: 1 << tile.id for tile in TILES for first, second in (tile, tile[::-1])
}


@functools.cache
def _turn(seat: int, entry: int, on_double: bool) -> Event:
    if entry == PASS:
        return Event(seat, "pass")
    move = (MoveOnDouble if on_double else Move)(*divmod(entry, 16))
    return Event(seat, "play", move, move.tile)


def read_events(rules: Rules, table: Any, deck: Array) -> tuple[Event, ...]:
    """A round's events from its table record. Draws show the tiles that `deck` does not hide."""
    undealt = deck[rules.players * rules.hand_size :].tolist()
    boneyard = (None if tile == HIDDEN else TILES[tile] for tile in undealt)
    events = [
        Event(draw % rules.players, "draw", tile=next(boneyard))
        for draw in range(table["opening_draws"])
    ]
    seat, on_doubles = int(table["leader"]), int(table["laid_on_doubles"])
    for entry in table["log"][: table["log_size"]].tolist():
        if entry == DRAW:
            events.append(Event(seat, "draw", tile=next(boneyard)))
            continue
        events.append(_turn(seat, entry, bool(on_doubles & _TILE_OF_ENTRY.get(entry, 0))))
        seat = (seat + 1) % rules.players
    return tuple(events)


def read_ends(table: Any, which: str = "ends") -> tuple[int, ...]:
    return tuple(_SUITS.repeat(table[which]).tolist())


def unwrap_action(action: Any) -> Any:
    """An array or a tensor as plain values, and a lone value out of its brackets."""
    action = action.tolist() if hasattr(action, "tolist") else action
    while isinstance(action, list | tuple) and len(action) == 1:
        action = unwrap_action(action[0])
    return action


def _checked(rules: Rules, records: Any) -> Array:
    """A copy of `VIEW` records from outside, if their own events give just these records."""
    blank = new_games(rules, 1)["table"]["rules"]
    if not isinstance(records, np.ndarray) or records.dtype != VIEW or records.ndim != 1:
        raise DominoesError("records must be those of other views; to pick some, index the views")
    given = copy_records(records)
    rebuilt, tables = copy_records(given), given["table"]
    blank["max_rounds"] = tables["rules"]["max_rounds"][:1].sum()
    if (tables["rules"] != blank).any():
        raise DominoesError(f"these records were not made under {rules}")
    sound = rebuild_views(rebuilt)
    for outcome in OUTCOME:
        rebuilt["table"][outcome] = np.where(
            tables["end"], tables[outcome], rebuilt["table"][outcome]
        )
    running = tables[tables["end"] == RUNNING]
    in_range = (running["scores"] >= running["earned"]) & (running["scores"] < rules.target)
    if not sound or not in_range.all() or (rebuilt != given).any():
        raise DominoesError("these records have been altered: their events do not lead to them")
    return given


_VIEWS_A_THREAD = 300
Kind = TypeVar("Kind", "View", "Views")


def trusted(kind: type[Kind], rules: Rules, records: Array) -> Kind:
    """A view or views of records that the engine has just made, which need no check."""
    made = object.__new__(kind)
    made.rules, made.records = rules, records
    return made


def views_of(
    rules: Rules, games: Array, rows: Array, seats: ArrayLike = (), threads: int = 1
) -> "Views":
    """Views of `games[rows]`, by default for the seats on turn. The caller vouches for all."""
    views = trusted(Views, rules, np.empty(len(rows), VIEW))
    views._threads = min(threads, len(rows) // _VIEWS_A_THREAD)
    places = rows.astype(np.int64), np.array(seats, np.int64)
    write_views(len(rows), views._threads, games, *places, views.records)
    return views


class Views(Guarded, fixed="rules records"):
    """Many views under the same rules, for agents that decide in batches."""

    _threads = 1

    def __init__(self, rules: Rules | str, records: Array) -> None:
        self.rules = rules = resolve_rules(rules)
        self.records = _checked(rules, records)
        """`VIEW` records, for kernels."""

    @classmethod
    def of_games(
        cls, rules: Rules, games: Array, rows: Array, seats: Array | None = None
    ) -> "Views":
        """Views of the `GAME` records `games[rows]`, by default for the seats on turn."""
        if not isinstance(games, np.ndarray) or games.dtype != GAME or games.ndim != 1:
            raise DominoesError("games must be the records of a game or of a batch")
        if (rows := np.arange(len(games))[rows]).ndim != 1:
            raise DominoesError(f"rows must pick a list of games, not the shape {rows.shape}")
        seats = np.broadcast_to(games["table"]["turn"][rows] if seats is None else seats, len(rows))
        games, seats = np.ascontiguousarray(games), np.arange(MOST_PLAYERS)[seats]
        return cls(rules, views_of(rules, games, rows, seats).records)

    def __len__(self) -> int:
        return len(self.records)

    @overload
    def __getitem__(self, rows: int) -> "View": ...
    @overload
    def __getitem__(self, rows: slice | list[int] | Array) -> "Views": ...
    def __getitem__(self, rows: Any) -> "View | Views":
        """One view for a number; views for a slice, a list of rows or a mask."""
        if isinstance(rows, tuple):
            raise DominoesError(
                f"views take one index, not {len(rows)}; give several rows as a list"
            )
        records = take_records(self.records, rows)
        if isinstance(rows, slice) or np.ndim(rows):
            return trusted(Views, self.rules, records)
        return trusted(View, self.rules, records)

    def __iter__(self) -> Iterator["View"]:
        return (self[row] for row in range(len(self)))

    def observe(self, history: History = False) -> tuple[Array, Array]:
        """Observations, int8 (views, size), and action masks, int8 (views, actions)."""
        layout = layout_of(self.rules, history)
        observations = np.empty((len(self), layout.size), np.int8)
        masks = np.empty((len(self), self.rules.num_actions), np.int8)
        observe_views(len(self), self._threads, self.records, layout.offsets, observations, masks)
        return observations, masks


class Pictured:
    """Shows itself as a picture in a notebook."""

    def _repr_png_(self) -> Any:
        from dominoes_env.render.notebook import draw_png

        return draw_png(self)


class View(Guarded, Pictured, fixed="rules records"):
    """A snapshot of all that one seat may know of the current round. It holds no hidden tile."""

    def __init__(self, rules: Rules | str, records: Array) -> None:
        self.rules = rules = resolve_rules(rules)
        self.records = _checked(rules, records)
        if len(records) != 1:
            raise DominoesError(f"a view has one record, not {len(records)}")

    @property
    def _table(self) -> Any:
        return self.records["table"][0]

    def as_batch(self) -> Views:
        """`Views` of this one view."""
        return trusted(Views, self.rules, self.records)

    @property
    def seat(self) -> int:
        return int(self.records["seat"][0])

    @property
    def hand(self) -> tuple[Tile, ...]:
        return tiles_in(self.records["hand"][0])

    @property
    def unseen(self) -> tuple[Tile, ...]:
        """The tiles in other hands or in the boneyard."""
        seen = self.records["hand"][0] | np.bitwise_or.reduce(self._table["laid"])
        return tiles_in((1 << self.rules.num_tiles) - 1 & ~seen)

    @property
    def ends(self) -> tuple[int, ...]:
        """The pips on the open ends, the spinner's free arms included."""
        return read_ends(self._table)

    @property
    def spinner(self) -> int | None:
        """The spinner's number, once it is laid."""
        suit = int(self._table["spinner"])
        return None if suit == NOBODY else suit

    @property
    def count(self) -> int | None:
        """The sum of the layout's ends; None without `count_ends`."""
        return int(self._table["count"]) if self.rules.count_ends else None

    @property
    def double_ends(self) -> tuple[int, ...]:
        """Under `count_ends`, those of the `ends` that are on a double."""
        return read_ends(self._table, "double_ends")

    @property
    def earned(self) -> tuple[int, ...]:
        """The part of each side's score that it has earned during this round's play."""
        return tuple(self._table["earned"][: self.rules.num_sides].tolist())

    def move_points(self) -> dict[Move, int]:
        """Every legal move, with what its count would score."""
        points = np.zeros(self.rules.num_actions, np.int64)
        write_move_points(self.records, points)
        return {move: int(points[self.rules.action_of(move)]) for move in self.legal_moves()}

    @property
    def hand_sizes(self) -> tuple[int, ...]:
        return tuple(self._table["hand_sizes"][: self.rules.players].tolist())

    @property
    def boneyard_size(self) -> int:
        return int(self._table["boneyard_size"])

    @property
    def voids(self) -> tuple[frozenset[int], ...]:
        """For each seat, the suits that its passes and draws show it to lack now."""
        return tuple(
            frozenset(suit for suit in range(MOST_SUITS) if suits >> suit & 1)
            for suits in self._table["voids"][: self.rules.players].tolist()
        )

    @property
    def scores(self) -> tuple[int, ...]:
        """By side, as they stand."""
        return tuple(self._table["scores"][: self.rules.num_sides].tolist())

    @property
    def round_number(self) -> int:
        """Counted from 0."""
        return int(self._table["round"])

    @property
    def leader(self) -> int:
        return int(self._table["leader"])

    @property
    def forced_opening(self) -> bool:
        """Whether the highest double, or failing that the highest tile, had to open."""
        return bool(self._table["forced_opening"])

    @property
    def current_player(self) -> int:
        return int(self._table["turn"])

    @property
    def is_over(self) -> bool:
        return bool(self._table["end"] != RUNNING)

    @property
    def events(self) -> tuple[Event, ...]:
        """The round so far. Other seats' draws have no tile."""
        return read_events(self.rules, self._table, self.records["deck"][0])

    def to_dict(self) -> dict[str, Any]:
        """The position, for JSON. docs/reference/formats.md has the keys."""
        from dominoes_env.match.position_format import write_positions

        return dict(json.loads(next(write_positions(self.as_batch()))))

    @staticmethod
    def from_dict(position: Mapping[str, Any]) -> "View":
        """The view in a running round that `to_dict` describes. An impossible one is refused."""
        from dominoes_env.match.position_format import read_position_dict

        return read_position_dict(position)

    def observe(self, history: History = False) -> dict[str, Array]:
        """The observation and mask that an environment would give this seat."""
        observations, masks = self.as_batch().observe(history)
        return {"observation": observations[0], "action_mask": masks[0]}

    def legal_moves(self) -> list[Move]:
        """By action id; empty off turn."""
        return list(map(self.rules.move_of, self.observe()["action_mask"].nonzero()[0].tolist()))

    def find_move(self, wanted: Any) -> Move:
        """The legal move that a move, an action id, a tile, a pair of numbers or text names.

        The last three may have their halves in either order where only one fits, and need not
        name a double where no plain end fits.
        """
        legal, wanted = self.legal_moves(), unwrap_action(wanted)
        readings = [wanted] if isinstance(wanted, Move) else self._readings(wanted)
        for move in readings:
            if move in legal:
                return legal[legal.index(move)]
        named = f"{readings[0]} (action {wanted})" if isinstance(wanted, int) else readings[0]
        options = f"; legal moves: {', '.join(map(str, legal))}" if legal else ""
        raise IllegalMoveError(
            f"seat {self.seat} cannot play {named}: {self._obstacle(readings[0])}{options}"
        )

    def _readings(self, wanted: Any) -> list[Move]:
        try:
            if isinstance(wanted, str | tuple | list):
                return Move.parse(wanted).readings()
            action = whole_number("an action", wanted, 0, self.rules.num_actions - 1)
            return [self.rules.move_of(action)]
        except DominoesError as error:
            raise IllegalMoveError(str(error)) from None

    def _obstacle(self, move: Move) -> str:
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

    def _facts(self) -> tuple[Any, ...]:
        table = self._table
        opening = self.leader, self.forced_opening, self.round_number
        return self.rules, self.seat, self.hand, self.events, self.scores, opening, table["end"]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._facts() == other._facts()

    def __hash__(self) -> int:
        return hash(self._facts())

    def __repr__(self) -> str:
        hand = " ".join(map(str, self.hand))
        return f"<View of seat {self.seat} in {self.rules}: hand {hand}, ends {self.ends}>"
