"""Earlier moments of a round, which the engine works out from its public events."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from dominoes_env.engine.replay import trace_moves, write_earlier_choices
from dominoes_env.engine.state import TABLE, VIEW, new_games
from dominoes_env.jit import Array
from dominoes_env.match.events import encode_move
from dominoes_env.match.view import Views
from dominoes_env.rules import Rules
from dominoes_env.tiles import Move


class Choices(NamedTuple):
    """Moves that seats chose among several, with one row for each."""

    views: Views
    """What the seat saw before it chose."""
    rows: Array
    """The row of the later view whose round the choice is from."""
    actions: Array


def earlier_choices(views: Views) -> Choices:
    """List the choices that each view's own seat has made in its round."""
    records = views.records
    laid = records["table"]["laid"][np.arange(len(views)), records["seat"]]
    most = int(np.bitwise_count(laid).sum())
    earlier = np.empty(most, VIEW)
    rows, actions = np.empty((2, most), np.int64)
    found = write_earlier_choices(records, earlier, rows, actions)
    return Choices(Views.of_records(views.rules, earlier[:found]), rows[:found], actions[:found])


def tables_after(rules: Rules, moves: Iterable[Move]) -> Array:
    """Return `TABLE` records of the layout before a round's first move, and after each.

    Only `ends` and `count` are filled in.
    """
    encoded = [encode_move(Move.parse(move)) for move in moves][: rules.num_tiles]
    tables = np.zeros(len(encoded) + 1, TABLE)
    trace_moves(new_games(rules, 1), np.array(encoded, np.int64), tables)
    return tables
