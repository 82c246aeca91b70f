"""The built-in encoder: one row for each legal move, made from the observation and mask alone.

A row describes the position after its move. Suits appear in order of the part they play there (the
one left open, other open ends, then by how many we hold), so what is learnt for one suit holds for
all. Only their pips tell them apart. Each choice of `inputs` is a prefix of the next.

Stored networks depend on every column, and tests/stored pins them. A change is a new version.
Version 2, for `count_ends`, puts columns about the count before those of version 1.
"""

import functools
import itertools
import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TypeAlias, get_args

import numpy as np

from dominoes_agents.core.odds import likely_points, scoring_tiles, stuck_chance, winning_tiles
from dominoes_agents.networks.any_rules import Namer
from dominoes_env import Array, Rules
from dominoes_env.engine import (
    DOUBLES,
    EITHER_HALF_IN,
    MOST_SUITS,
    ON_DOUBLE,
    SUIT_TILES,
    Table,
    count_pips,
    ends_after,
    foreseen_award,
    foreseen_count,
    halves,
    lay,
    move_of,
    new_games,
    open_suits_after,
    read_layout,
    tile_set_of,
)
from dominoes_env.errors import one_of
from dominoes_env.jit import (
    count_bits,
    for_each_row,
    helper,
    inline,
    local_copy,
    resolve_threads,
    widen,
)
from dominoes_env.jit.devices import Buffer, Cores, Device
from dominoes_env.match.observation import layout_of
from dominoes_env.rules import MOST_PLAYERS, resolve_rules

Inputs = Literal["summary", "suits", "whole"]
_BLOCK = 96  # rows
_ROWS_A_THREAD = 400  # with fewer, a thread costs more to wake than it saves
_SUIT_COLUMNS = 5 + 4 * MOST_PLAYERS
_POSITION = np.dtype(
    [
        ("hand", np.int64),
        ("unseen", np.int64),
        ("laid", np.int64, MOST_PLAYERS),
        ("candidates", np.int64, MOST_PLAYERS),  # the unseen tiles that each seat could hold
        ("by_suit", np.float32, (MOST_SUITS, _SUIT_COLUMNS)),  # what no move changes of them
        ("kept", np.int64),  # this and the rest are after the move
        ("ends", np.int64, MOST_SUITS),
        ("open_suits", np.int64),
        ("order", np.int64, MOST_SUITS),
    ],
    align=True,
)
_Position: TypeAlias = Any


def named(names: str, *labels: Iterable[Any]) -> list[str]:
    """Make column names such as `void[0, 1]`, from each word and each combination of labels."""
    places = itertools.product(*labels)
    return [f"{name}{list(place) or ''}" for place in places for name in names.split()]


@functools.cache
def column_namer(inputs: Inputs) -> Namer:
    """Return the function that names this choice of columns for any seats and suits."""
    return functools.partial(_columns, inputs)


def _columns(
    inputs: Inputs, seats: Sequence[Any], sides: Sequence[Any], suits: int, count_ends: bool
) -> tuple[str, ...]:
    """Name the columns in the order in which they are written. See docs/reference/encoder.md."""
    ranks = range(suits)
    others = seats[1:]
    pairs = [f"[{first}, {second}]" for first, second in itertools.combinations(ranks, 2)]
    names = []
    if count_ends:
        names += named("points wins_match count on_double own_scorers own_points")
        names += named("can_score likely_points can_win_match", others)
        names += named("count_remainder", range(5)) + named("double_ends", ranks)
    names += named("pips_shed is_double followers no_follower own_of_touching own_of_left_open")
    names += named(
        "unseen_of_touching unseen_of_left_open unseen_followers tiles_kept doubles_kept"
    )
    names += named("pips_kept suits_kept ends_owned open_suits boneyard we_lead")
    names += named("stuck hand_size last_tile leads", others) + named("pip_lead block_gain")
    names += named("score near_target", sides)
    if inputs == "summary":
        return tuple(names)
    for rank in ranks:
        names += named("suit_pips ends kept unseen double_kept double_unseen", [rank])
        for seat in seats:
            names += named("void laid left_open", [rank], [seat])
            if seat in others:
                names += named("cap", [rank], [seat])
    names += [f"tile_{who}{pair}" for who in ("kept", "unseen") for pair in pairs]
    if inputs == "whole":
        for rank in ranks:
            names += named("spinner double_absent", [rank]) + named("double_laid", [rank], seats)
        names += [f"tile_laid[{seat}]{pair}" for seat in seats for pair in pairs]
    return tuple(names)


@inline
def put(row: Array, column: int, value: float) -> int:
    """Write one feature, and return the next column."""
    row[column] = value
    return column + 1


@inline
def sort_suits(keys: Array, suits: int) -> None:
    """Turn the suits' keys, which all differ, into the suits, highest key first."""
    ranked = 0  # four bits a suit
    for suit in range(suits):
        higher = 0
        for other in range(MOST_SUITS):  # a constant length, with 0 past the last suit
            higher += keys[other] > keys[suit]
        ranked |= suit << 4 * higher
    for rank in range(suits):
        keys[rank] = ranked >> 4 * rank & 15


@inline
def _read_set(observation: Array, start: int, size: int) -> int:
    members = 0
    for member in range(size):
        members |= (observation[start + member] & 1) << member
    return members


@inline
def _read_position(observation: Array, at: Any, rules: Any, position: _Position) -> None:
    position.hand = seen = _read_set(observation, at.hand, rules.tiles)
    for seat in range(rules.players):
        position.laid[seat] = _read_set(observation, at.laid + seat * rules.tiles, rules.tiles)
        seen |= position.laid[seat]
    position.unseen = (1 << rules.tiles) - 1 & ~seen
    for seat in range(rules.players):
        voids = _read_set(observation, at.voids + seat * rules.suits, rules.suits)
        position.candidates[seat] = position.unseen & ~EITHER_HALF_IN[voids]


@inline
def _make_move(table: Table, position: _Position, move: int) -> None:
    rules, left_open = table.rules, halves(move)[1]
    position.kept = position.hand & ~tile_set_of(move)
    position.open_suits = open_suits_after(table, move)
    for suit in range(rules.suits):
        position.ends[suit] = ends_after(table, move, suit)
        is_open = position.ends[suit] > 0
        held = count_bits(position.kept & SUIT_TILES[suit])
        unseen = count_bits(position.unseen & SUIT_TILES[suit])
        position.order[suit] = (
            (suit == left_open) << 13 | is_open << 12 | held << 8 | unseen << 4 | suit
        )
    sort_suits(position.order, rules.suits)


@helper
def _write_count(
    observation: Array, at: Any, table: Table, position: _Position, move: int, row: Array
) -> int:
    rules, after = table.rules, local_copy(table)
    lay(after, move)
    kept, unit, needed = position.kept, rules.count_unit, widen(observation[at.points_to_win])
    points = foreseen_count(table, move, needed, kept == 0)
    column = put(row, 0, points / unit)
    column = put(row, column, foreseen_award(table, move, needed, kept == 0) >= needed)
    column = put(row, column, after.count / 8 - 1)
    column = put(row, column, move >= ON_DOUBLE)
    held, needed = count_bits(kept), needed - points
    column = put(row, column, count_bits(scoring_tiles(after, kept, held, needed, 1)))
    column = put(row, column, likely_points(after, kept, held, needed) / unit)
    for seat in range(1, rules.players):
        candidates, held = position.candidates[seat], widen(observation[at.hand_sizes + seat])
        needed = widen(observation[at.points_to_win + seat % rules.sides])
        scorers = scoring_tiles(after, candidates, held, needed, 1)
        winners = winning_tiles(after, candidates, held, needed)
        column = put(row, column, 2 - 2 * stuck_chance(candidates, scorers, held))
        column = put(row, column, likely_points(after, candidates, held, needed) / (0.6 * unit))
        column = put(row, column, 3 - 3 * stuck_chance(candidates, winners, held))
    for remainder in range(5):
        column = put(row, column, after.count % 5 == remainder)
    for suit in position.order[: rules.suits]:
        column = put(row, column, after.double_ends[suit] / 2)
    return column


@inline
def _write_summary(
    observation: Array,
    at: Any,
    rules: Any,
    position: _Position,
    touching: int,
    row: Array,
    column: int,
) -> int:
    kept, unseen, left_open = position.kept, position.unseen, position.order[0]
    fitting = EITHER_HALF_IN[position.open_suits]
    suits_held = ends_owned = 0
    for suit in range(rules.suits):
        holds = kept & SUIT_TILES[suit] != 0
        suits_held += holds
        ends_owned += holds & (position.ends[suit] > 0) & (unseen & SUIT_TILES[suit] == 0)
    column = put(row, column, (touching + left_open - rules.suits) / 3)
    column = put(row, column, touching == left_open)
    column = put(row, column, count_bits(kept & fitting) / 2)
    column = put(row, column, kept & fitting == 0)
    column = put(row, column, count_bits(kept & SUIT_TILES[touching]) / 2)
    column = put(row, column, count_bits(kept & SUIT_TILES[left_open]) / 2)
    column = put(row, column, count_bits(unseen & SUIT_TILES[touching]) / 3)
    column = put(row, column, count_bits(unseen & SUIT_TILES[left_open]) / 3)
    column = put(row, column, count_bits(unseen & fitting) / 3 - 1)
    column = put(row, column, count_bits(kept) / 3 - 1)
    column = put(row, column, count_bits(kept & DOUBLES))
    column = put(row, column, count_pips(kept) / 12 - 1)
    column = put(row, column, suits_held / 2 - 2)
    column = put(row, column, ends_owned)
    column = put(row, column, count_bits(position.open_suits) - 2)
    column = put(row, column, observation[at.boneyard_size] / 7)
    column = put(row, column, observation[at.leader])
    all_stuck, pip_lead, rival_pips = 1.0, -float(count_pips(kept)), 0.0
    for seat in range(1, rules.players):
        candidates, held = position.candidates[seat], max(observation[at.hand_sizes + seat], 0)
        stuck = stuck_chance(candidates, fitting, held)
        likely_pips = held * count_pips(candidates) / max(count_bits(candidates), 1)
        all_stuck *= stuck
        if seat == rules.sides:
            pip_lead -= likely_pips
        elif rules.sides == 2:
            rival_pips += likely_pips
        else:
            rival_pips = likely_pips if seat == 1 else min(rival_pips, likely_pips)
        column = put(row, column, 3 * stuck)
        column = put(row, column, held / 3 - 1)
        column = put(row, column, held == 1)
        column = put(row, column, observation[at.leader + seat])
    pip_lead += rival_pips
    column = put(row, column, pip_lead / 10)
    column = put(row, column, 3 * all_stuck * pip_lead / (abs(pip_lead) + 4))
    for side in range(rules.sides):
        column = put(row, column, observation[at.scores + side] / 50 - 1)
        column = put(row, column, max(1 - observation[at.points_to_win + side] / 40, 0))
    return column


@inline
def _put_pairs(row: Array, column: int, tiles: int, order: Array, suits: int) -> int:
    for first in range(suits):
        in_suit = tiles & SUIT_TILES[order[first]]
        for second in range(first + 1, suits):
            column = put(row, column, in_suit & SUIT_TILES[order[second]] != 0)
    return column


@inline
def _describe_suits(observation: Array, at: Any, rules: Any, position: _Position) -> None:
    """Work out, once for a position, the columns of each suit that no move changes."""
    for suit in range(rules.suits):
        tiles, row = SUIT_TILES[suit], position.by_suit[suit]
        row[0], row[3] = suit / 3 - 1, count_bits(position.unseen & tiles) / 3 - 1
        column = put(row, 5, position.unseen & tiles & DOUBLES != 0)
        for seat in range(rules.players):
            entry = seat * rules.suits + suit
            column = put(row, column, observation[at.voids + entry])
            column = put(row, column, count_bits(position.laid[seat] & tiles) / 2)
            column = put(row, column, observation[at.left_open + entry] / 2)
            if seat:
                cap = observation[at.suit_caps + entry]
                column = put(row, column, 1 / cap if cap else 0)


@inline
def _write_suits(position: _Position, suits: int, players: int, row: Array, column: int) -> int:
    kept, width = position.kept, 5 + 4 * players
    for rank in range(suits):
        suit = position.order[rank]
        tiles, unchanged = kept & SUIT_TILES[suit], position.by_suit[suit]
        for place in range(width):
            row[column + place] = unchanged[place]
        row[column + 1], row[column + 2] = position.ends[suit] / 2, count_bits(tiles) / 2
        row[column + 4] = tiles & DOUBLES != 0
        column += width
    column = _put_pairs(row, column, kept, position.order, suits)
    return _put_pairs(row, column, position.unseen, position.order, suits)


@helper
def _write_rest(
    observation: Array, at: Any, rules: Any, position: _Position, row: Array, column: int
) -> int:
    for suit in position.order[: rules.suits]:
        column = put(row, column, observation[at.spinner + suit])
        column = put(row, column, observation[at.absent_doubles + suit])
        for seat in range(rules.players):
            column = put(row, column, position.laid[seat] & SUIT_TILES[suit] & DOUBLES != 0)
    for seat in range(rules.players):
        column = _put_pairs(row, column, position.laid[seat], position.order, rules.suits)
    return column


@inline
def _write_row(
    observation: Array, at: Any, table: Table, position: _Position, move: int, row: Array
) -> None:
    rules, (touching, _) = table.rules, halves(move)
    _make_move(table, position, move)
    column = _write_count(observation, at, table, position, move, row) if rules.count_ends else 0
    column = _write_summary(observation, at, rules, position, touching, row, column)
    if column < len(row) and rules.suits == 7 and rules.players == 2:
        column = _write_suits(position, 7, 2, row, column)  # constants unroll its loops
    elif column < len(row):
        column = _write_suits(position, rules.suits, rules.players, row, column)
    if column < len(row):
        _write_rest(observation, at, rules, position, row, column)


@for_each_row
def _write_rows(
    block: int,
    size: int,
    observations: Array,
    legal: Array,
    actions: int,
    offsets: Array,
    games: Array,
    positions: Array,
    rows: Array,
) -> None:
    at, table, position = offsets[0], local_copy(games[0].table), local_copy(positions[0])
    observation, first_place = observations[0], -actions  # of the decision that `position` holds
    for row in range(block * size, min((block + 1) * size, len(rows))):
        if legal[row] >= first_place + actions:
            decision = legal[row] // actions
            observation, first_place = observations[decision], decision * actions
            _read_position(observation, at, table.rules, position)
            read_layout(observation, at, table)
            _describe_suits(observation, at, table.rules, position)
        move = move_of(table, legal[row] - first_place)
        _write_row(observation, at, table, position, move, rows[row])


def legal_places(masks: Array) -> Array:
    """Return the indices of the legal moves in the flattened masks, which are int8 or bool."""
    return masks.view(np.bool_).ravel().nonzero()[0]


class Encoder:
    """Describes each legal move in `width` columns, which `columns` names."""

    def __init__(
        self, rules: Rules | str, inputs: Inputs = "suits", threads: int | None = 1
    ) -> None:
        self.rules = rules = resolve_rules(rules)
        self.inputs = one_of("inputs", inputs, get_args(Inputs))
        self.version = 2 if rules.count_ends else 1
        """The version of the feature set: 2 under the rule `count_ends`, and otherwise 1."""
        seats, sides = range(rules.players), range(rules.num_sides)
        self.columns = _columns(self.inputs, seats, sides, rules.num_suits, rules.count_ends)
        """The name of each feature, in order."""
        self.width = len(self.columns)
        """The number of features for each move."""
        self.layout = layout_of(rules)
        self.threads = resolve_threads(threads)
        self._cores = Cores(self.threads)
        self._blanks = new_games(rules, 1), np.zeros(1, _POSITION)

    def rows(self, observations: Array, masks: Array) -> Array:
        """Return a float32 row for each legal move.

        The arrays must come from the engine, or have passed `Layout.check`.
        """
        return np.asarray(self.rows_at(np.ascontiguousarray(observations), legal_places(masks)))

    def rows_at(self, observations: Buffer, legal: Buffer, device: Device | None = None) -> Buffer:
        """Return the same rows, given the masks' `legal_places`, in NumPy or on a `device`."""
        device = device or self._cores
        rows = device.empty((len(legal), self.width), np.float32, by_column=True)
        size = device.block_size(_BLOCK)
        launch = device.launcher(_write_rows, math.ceil(len(legal) / size), _ROWS_A_THREAD // size)
        constants = self.rules.num_actions, self.layout.offsets, *self._blanks
        launch(size, observations, legal, *constants, rows)
        return rows
