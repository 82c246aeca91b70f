"""The encoder, version 1: one row for each legal move, made from the observation and mask alone.

A row describes the position after its move. Suits appear in order of the part they play there (the
one left open, other open ends, then by how many we hold), so what is learnt for one suit holds for
all. Only their pips tell them apart. Each choice of `inputs` is a prefix of the next.

Stored networks depend on every column, and tests/stored pins them. A change is a new version.
"""

from typing import Any, TypeAlias

import numpy as np

from dominoes_agents.learning.config import Inputs
from dominoes_agents.odds import stuck_chance
from dominoes_env import Array, Rules
from dominoes_env.engine.api import (
    DOUBLES,
    EITHER_HALF_IN,
    MOST_SUITS,
    SUIT_TILES,
    Table,
    count_bits,
    count_pips,
    ends_after,
    halves,
    helper,
    inline,
    kernel,
    move_of,
    new_games,
    open_suits_after,
    read_layout,
    tile_set_of,
)
from dominoes_env.observation import layout_of
from dominoes_env.rules import MOST_PLAYERS

_POSITION = np.dtype(
    [
        ("hand", np.int64),
        ("unseen", np.int64),
        ("laid", np.int64, MOST_PLAYERS),
        ("candidates", np.int64, MOST_PLAYERS),  # the unseen tiles that each seat could hold
        ("kept", np.int64),  # this and the rest are after the move
        ("ends", np.int64, MOST_SUITS),
        ("open_suits", np.int64),
        ("order", np.int64, MOST_SUITS),
    ],
    align=True,
)
_Position: TypeAlias = Any


def feature_count(rules: Rules, inputs: Inputs) -> int:
    pairs = rules.num_tiles - rules.num_suits
    summary = 19 + 4 * (rules.players - 1) + 2 * rules.num_sides
    suits = summary + rules.num_suits * (5 + 4 * rules.players) + 2 * pairs
    whole = suits + rules.num_suits * (2 + rules.players) + rules.players * pairs
    return {"summary": summary, "suits": suits, "whole": whole}[inputs]


@inline
def put(row: Array, column: int, value: float) -> int:
    """Write one feature, and return the next column."""
    row[column] = value
    return column + 1


@inline
def sort_suits(keys: Array, suits: int) -> None:
    """Turn keys whose last four bits are their suit into the suits, highest key first."""
    for end in range(1, suits):
        for place in range(end, 0, -1):
            first, second = keys[place - 1], keys[place]
            keys[place - 1], keys[place] = max(first, second), min(first, second)
    for place in range(suits):
        keys[place] &= 15


@inline
def _read_set(observation: Array, start: int, size: int) -> int:
    members = 0
    for member in range(size):
        members |= (observation[start + member] & 1) << member
    return members


@helper
def _read_position(observation: Array, at: Any, rules: Any, position: _Position) -> None:
    position.hand = seen = _read_set(observation, at.hand, rules.tiles)
    for seat in range(rules.players):
        position.laid[seat] = _read_set(observation, at.laid + seat * rules.tiles, rules.tiles)
        seen |= position.laid[seat]
    position.unseen = (1 << rules.tiles) - 1 & ~seen
    for seat in range(rules.players):
        voids = _read_set(observation, at.voids + seat * rules.suits, rules.suits)
        position.candidates[seat] = position.unseen & ~EITHER_HALF_IN[voids]


@helper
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
def _write_summary(
    observation: Array, at: Any, rules: Any, position: _Position, touching: int, row: Array
) -> int:
    kept, unseen, left_open = position.kept, position.unseen, position.order[0]
    fitting = EITHER_HALF_IN[position.open_suits]
    suits_held = ends_owned = 0
    for suit in range(rules.suits):
        holds = kept & SUIT_TILES[suit] != 0
        suits_held += holds
        ends_owned += holds & (position.ends[suit] > 0) & (unseen & SUIT_TILES[suit] == 0)
    column = put(row, 0, (touching + left_open - rules.suits) / 3)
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


@helper
def _write_suits(
    observation: Array, at: Any, rules: Any, position: _Position, row: Array, column: int
) -> int:
    for suit in position.order[: rules.suits]:
        tiles = SUIT_TILES[suit]
        column = put(row, column, suit / 3 - 1)
        column = put(row, column, position.ends[suit] / 2)
        column = put(row, column, count_bits(position.kept & tiles) / 2)
        column = put(row, column, count_bits(position.unseen & tiles) / 3 - 1)
        column = put(row, column, position.kept & tiles & DOUBLES != 0)
        column = put(row, column, position.unseen & tiles & DOUBLES != 0)
        for seat in range(rules.players):
            entry = seat * rules.suits + suit
            column = put(row, column, observation[at.voids + entry])
            column = put(row, column, count_bits(position.laid[seat] & tiles) / 2)
            column = put(row, column, observation[at.left_open + entry] / 2)
            if seat:
                cap = observation[at.suit_caps + entry]
                column = put(row, column, 1 / cap if cap else 0)
    column = _put_pairs(row, column, position.kept, position.order, rules.suits)
    return _put_pairs(row, column, position.unseen, position.order, rules.suits)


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


@kernel
def _write_rows(
    observations: Array, slots: Array, offsets: Array, games: Array, positions: Array, rows: Array
) -> None:
    at, table, position = offsets[0], games[0].table, positions[0]
    rules = table.rules
    last_read = -1
    for index in range(len(slots)):
        decision, action = divmod(slots[index], rules.suits * rules.suits)
        move = move_of(table, action)
        observation, row = observations[decision], rows[index]
        if decision != last_read:
            _read_position(observation, at, rules, position)
            read_layout(observation, at, table)
            last_read = decision
        _make_move(table, position, move)
        column = _write_summary(observation, at, rules, position, halves(move)[0], row)
        if column < len(row):
            column = _write_suits(observation, at, rules, position, row, column)
        if column < len(row):
            _write_rest(observation, at, rules, position, row, column)


class MoveEncoder:
    version = 1

    def __init__(self, rules: Rules, inputs: Inputs) -> None:
        self.rules, self.inputs = rules, inputs
        self.width = feature_count(rules, inputs)

    def __call__(self, observations: Array, masks: Array) -> Array:
        """float32 (legal moves, width), in the masks' order. Both must be an environment's own."""
        slots = np.flatnonzero(masks != 0)
        rows = np.empty((len(slots), self.width), np.float32)
        scratch = new_games(self.rules, 1), np.zeros(1, _POSITION)
        _write_rows(observations, slots, layout_of(self.rules).offsets, *scratch, rows)
        return rows


ENCODERS = {MoveEncoder.version: MoveEncoder}
