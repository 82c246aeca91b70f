"""Encodes a game for the critic, which may see every hand in training or in a sampled deal."""

import functools
from collections.abc import Sequence
from typing import Any, Literal, get_args

import numpy as np

from dominoes_agents.core.odds import likely_points, scoring_tiles
from dominoes_agents.core.win_chances import strengths_for, win_chance
from dominoes_agents.networks.any_rules import all_columns, places, traits
from dominoes_agents.networks.encoder import named, put, sort_suits
from dominoes_agents.networks.perceptron import Layers
from dominoes_env import Array, Rules
from dominoes_env.engine import (
    DOUBLES,
    EITHER_HALF_IN,
    MOST_SUITS,
    SUIT_TILES,
    GameState,
    count_pips,
    laid_tiles,
    points_needed,
    seat_after,
    side_of,
)
from dominoes_env.jit import count_bits, for_each_row, helper, local_copy
from dominoes_env.jit.devices import Buffer, Cores, Device

CriticSight = Literal["seat", "hands"]
_BLANK_ORDER = np.zeros(1, [("suits", np.int64, MOST_SUITS)])
_ROWS_A_THREAD = 200


def _columns(
    sight: CriticSight, seats: Sequence[Any], sides: Sequence[Any], suits: int, count_ends: bool
) -> list[str]:
    names = named("doubt boneyard") + named("score near_target", sides)
    names += named("hand_size leads", seats)
    for rank in range(suits):
        names += named("suit_pips ends laid", [rank]) + named("void", [rank], seats)
    visible_hands = seats if sight == "hands" else seats[:1]
    for seat in visible_hands:
        names += named("pips fitting doubles", [seat])
        if count_ends:
            names += named("likely_points scorers", [seat])
        names += named("held lacks", [seat], range(suits)) + named("suits_held", [seat])
    return names


_NAMERS = {sight: functools.partial(_columns, sight) for sight in get_args(CriticSight)}


@helper
def _write_public(game: GameState, strengths: Array, order: Array, row: Array) -> int:
    table = game.table
    rules, mover = table.rules, table.turn
    chance = win_chance(table, side_of(table, mover), strengths)
    column = put(row, 0, 4 * chance * (1 - chance))
    column = put(row, column, table.boneyard_size / 7)
    for steps in range(rules.sides):
        score = table.scores[side_of(table, seat_after(table, mover, steps))]
        column = put(row, column, 2 * score / rules.target - 1)
        column = put(row, column, max(1 - (rules.target - score) / 40, 0))
    for steps in range(rules.players):
        column = put(row, column, table.hand_sizes[seat_after(table, mover, steps)] / 3 - 1)
        column = put(row, column, seat_after(table, mover, steps) == table.leader)
    laid = laid_tiles(table)
    for suit in order[: rules.suits]:
        column = put(row, column, suit / 3 - 1)
        column = put(row, column, table.ends[suit] / 2)
        column = put(row, column, count_bits(laid & SUIT_TILES[suit]) / 3 - 1)
        for steps in range(rules.players):
            column = put(row, column, table.voids[seat_after(table, mover, steps)] >> suit & 1)
    return column


@helper
def _write_hand(game: GameState, seat: int, order: Array, row: Array, column: int) -> int:
    hand = game.hands[seat]
    fitting = count_bits(hand & EITHER_HALF_IN[game.table.open_suits])
    column = put(row, column, count_pips(hand) / 12 - 1)
    column = put(row, column, fitting / 2)
    column = put(row, column, count_bits(hand & DOUBLES))
    if game.table.rules.count_ends:
        table, held, needed = game.table, count_bits(hand), points_needed(game.table, seat)
        column = put(row, column, likely_points(table, hand, held, needed) / table.rules.count_unit)
        column = put(row, column, count_bits(scoring_tiles(table, hand, held, needed, 1)))
    suits_held = 0
    for suit in order[: game.table.rules.suits]:
        suits_held += hand & SUIT_TILES[suit] != 0
        column = put(row, column, count_bits(hand & SUIT_TILES[suit]) / 2)
        column = put(row, column, hand & SUIT_TILES[suit] == 0)
    return put(row, column, suits_held / 2 - 2)


@for_each_row
def _write_row(
    index: int, games: Array, chosen: Array, strengths: Array, blank: Array, rows: Array
) -> None:
    game, row, order = games[chosen[index]], rows[index], local_copy(blank[0]).suits
    table = game.table
    for suit in range(table.rules.suits):
        held = count_bits(game.hands[table.turn] & SUIT_TILES[suit])
        order[suit] = (table.ends[suit] > 0) << 8 | held << 4 | suit
    sort_suits(order, table.rules.suits)
    column = _write_public(game, strengths, order, row)
    for steps in range(table.rules.players):
        if column < len(row):
            column = _write_hand(game, seat_after(table, table.turn, steps), order, row, column)


class CriticEncoder:
    """Describes a game from the seat on turn, with only its own hand or with all `"hands"`.

    For a `mixed` run the columns are the same under any rules, and end with the rules' traits.
    """

    def __init__(
        self,
        rules: Rules,
        sight: CriticSight,
        mixed: bool = False,
        added: Sequence[str] = (),
    ) -> None:
        self._strengths = strengths_for(rules)
        self._mixed = mixed
        self._places = places(_NAMERS[sight], rules)
        self._traits = traits(rules, added)
        all_width = len(all_columns(_NAMERS[sight])) + len(self._traits)
        self.width = all_width if mixed else len(self._places)

    def __call__(self, games: Buffer, chosen: Buffer, device: Device | None = None) -> Buffer:
        """Return a float32 row of `width` columns for each of `games[chosen]`, which are int64."""
        device = device or Cores()
        rows = device.empty((len(chosen), len(self._places)), np.float32, by_column=True)
        launch = device.launcher(_write_row, len(chosen), _ROWS_A_THREAD)
        launch(games, chosen, self._strengths, _BLANK_ORDER, rows)
        if not self._mixed:
            return rows
        wide = device.zeros((len(chosen), self.width), np.float32, by_column=True)
        wide[:, device.constant(self._places)] = rows
        wide[:, -len(self._traits) :] = device.constant(self._traits)
        return wide

    def layers_at_table(self, mixed_layers: Layers) -> Layers:
        """Specialise a mixed critic's layers to the narrower rows of these rules alone."""
        (first, bias), *others = mixed_layers
        of_rules = (first[:, -len(self._traits) :] * self._traits).sum(axis=1)
        return [(first[:, self._places], bias + of_rules), *others]
