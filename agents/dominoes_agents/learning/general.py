"""Inputs that mean the same under any rules, so that one network can learn every table.

A table's encoder writes only the columns that the table has. Each has a place among the columns of
all tables, by its name, in which a seat goes by its role and not by its number. `traits` adds what
the rules themselves say. Stored networks depend on both, and tests/stored pins them.
"""

import functools
import math
from collections.abc import Callable, Sequence

import numpy as np

from dominoes_env import Array, Rules

Namer = Callable[[Sequence[str], Sequence[str], int, bool], Sequence[str]]
"""Names columns, given labels for the seats and the sides, the suits, and `count_ends`."""
_WIDEST = [Rules.preset("fives", 4, teams, max_pip=9) for teams in (False, True)]


def _names(namer: Namer, rules: Rules) -> Sequence[str]:
    between = ["partner" if rules.teams else "across"] * (rules.players == 4)
    seats = ["own", "next", *between, "previous"][: rules.players]
    return namer(seats, seats[: rules.num_sides], rules.num_suits, rules.count_ends)


@functools.cache
def all_columns(namer: Namer) -> dict[str, int]:
    names = dict.fromkeys(name for rules in _WIDEST for name in _names(namer, rules))
    return {name: place for place, name in enumerate(names)}


def places(namer: Namer, rules: Rules) -> Array:
    """Where each of a table's columns lies among `all_columns`."""
    return np.array([all_columns(namer)[name] for name in _names(namer, rules)])


def traits(rules: Rules) -> Array:
    """float32: the rules as numbers near 0, which stay bounded however odd the rules are."""
    seating = "pairs" if rules.teams else rules.players
    numbers = (
        *(seating == one for one in (2, 3, 4, "pairs")),
        *(rules.blocked == one for one in ("nobody", "lightest", "lightest_seat", "blocker")),
        *(rules.next_leader == one for one in ("winner", "highest_double")),
        rules.drawing,
        rules.spinner,
        rules.count_ends,
        rules.tie == "leader",
        rules.teams and rules.partner_pips,
        rules.round_to / 10,
        *(bonus / (bonus + 25) for bonus in (rules.capicua, rules.all_pass)),
        max(rules.max_pip - 6, -3) / 3,
        min(rules.hand_size - 7, 7) / 4,
        2 * rules.players * rules.hand_size / rules.num_tiles - 1,
        math.tanh(math.log(rules.target / (20 * rules.max_pip))),
    )
    return np.array(numbers, np.float32)
