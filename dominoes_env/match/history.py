"""Positions that the engine works out from public events, with no knowledge of hidden tiles."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np

from dominoes_env.engine.replay import rebuild_views, trace_moves, write_earlier_choices
from dominoes_env.engine.sets import ON_DOUBLE
from dominoes_env.engine.state import DRAW, HIDDEN, PASS, TABLE, VIEW, new_games
from dominoes_env.errors import DominoesError, whole_number
from dominoes_env.jit import Array
from dominoes_env.match.notation import read_hand, read_round
from dominoes_env.match.rounds import Tiles, read_scores
from dominoes_env.match.view import View, Views, trusted
from dominoes_env.rules import Rules
from dominoes_env.tiles import Event, Move, Tile


def _code(move: Move) -> int:
    return move.touching * 16 + move.left_open + ON_DOUBLE * move.on_double


def view_from_events(
    rules: Rules,
    seat: int,
    dealt: Tiles | str,
    events: Sequence[Any] = (),
    *,
    leader: int = 0,
    forced_opening: bool = False,
    scores: Sequence[int] | None = None,
    round_number: int = 0,
) -> View:
    """`build_view`, with nothing inferred: the round starts just as the keywords say."""
    records = np.zeros(1, VIEW)
    records["table"] = new_games(rules, 1)["table"]
    table = records["table"][0]
    records["seat"] = seat = whole_number("seat", seat, 0, rules.players - 1)
    table["leader"] = leader = whole_number("leader", leader, 0, rules.players - 1)
    table["round"] = whole_number("round_number", round_number, 0, rules.max_rounds - 1)
    table["scores"][: rules.num_sides] = 0 if scores is None else read_scores(rules, scores)
    dealt = read_hand(dealt) if isinstance(dealt, str) else dealt
    events = read_round(events, rules.players, leader, forced_opening)
    if len(dealt) != rules.hand_size or len(events) > table["log"].size:
        raise DominoesError(f"{rules} has no hand of {len(dealt)} with {len(events)} events")
    draws = [event.tile if event.seat == seat else None for event in events if event.kind == "draw"]
    if Event(seat, "draw") in events:
        raise DominoesError(f"seat {seat} has seen its own draws, so each must name its tile")
    deck = np.full(records["deck"].size + len(events), HIDDEN)
    for first, tiles in ((seat, dealt), (rules.players, draws)):
        for place, tile in enumerate(tiles, first * rules.hand_size):
            deck[place] = HIDDEN if tile is None else Tile.parse(tile).id
    laps = len(list(takewhile(lambda event: event.kind == "draw", events)))
    named = {event.move.tile.id for event in events if event.move and event.move.on_double}
    table["laid_on_doubles"] = sum(1 << tile for tile in named)
    log = [
        _code(move) % ON_DOUBLE if move else DRAW if kind == "draw" else PASS
        for _, kind, move, _ in events
    ]
    records["deck"] = deck[: records["deck"].size]
    table["forced_opening"], table["opening_draws"] = forced_opening, min(laps, rules.num_tiles)
    table["log_size"], table["log"][: len(log) - laps] = len(log) - laps, log[laps:]
    view = trusted(View, rules, records)
    seats = [event.seat for event in events]
    if not rebuild_views(records) or [event.seat for event in view.events] != seats:
        raise DominoesError("these events cannot follow one another from this hand")
    return view


class Choices(NamedTuple):
    """What seats saw before moves that they chose, which later view each is from, and the moves."""

    views: Views
    rows: Array
    actions: Array


def earlier_choices(views: Views) -> Choices:
    """Those of each view's own seat in its round."""
    records = views.records
    laid = records["table"]["laid"][np.arange(len(views)), records["seat"]]
    most = int(np.bitwise_count(laid).sum())
    earlier, (rows, actions) = np.empty(most, VIEW), np.empty((2, most), np.int64)
    found = write_earlier_choices(records, earlier, rows, actions)
    return Choices(trusted(Views, views.rules, earlier[:found]), rows[:found], actions[:found])


def tables_after(rules: Rules, moves: Iterable[Move]) -> Array:
    """`TABLE` records of the layout before a round's first move, and after each.

    Of each, `ends`, `count` and `move_points` hold: the last is what that move's count scored.
    """
    codes = np.array([_code(Move.parse(move)) for move in moves][: rules.num_tiles], np.int64)
    tables = np.zeros(len(codes) + 1, TABLE)
    trace_moves(new_games(rules, 1), codes, tables)
    return tables
