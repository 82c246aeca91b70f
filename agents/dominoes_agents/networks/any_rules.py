"""Gives inputs the same meaning under any rules, so that one network can learn every table.

A table's encoder writes only the columns that the table has. Each has a place among the columns of
all tables, by its name, in which a seat goes by its role and not by its number. `traits` adds what
the rules themselves say. Stored networks depend on both, and tests/stored pins them.
"""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import fields

import numpy as np

from dominoes_agents.networks.perceptron import Layers
from dominoes_env import Array, Rules

Namer = Callable[[Sequence[str], Sequence[str], int, bool], Sequence[str]]
"""Names columns, given labels for the seats and the sides, the suits, and `count_ends`."""
RULE_FEATURES = 32
_FIRST_RULES = frozenset(
    """variant players teams max_pip hand_size drawing spinner count_ends first_leader next_leader
    blocked tie partner_pips round_to capicua all_pass target max_rounds""".split()  # noqa: SIM905
)
_FIRST_BLOCKS = ("nobody", "lightest", "lightest_seat", "blocker")
_WIDEST = [Rules.preset("fives", 4, teams, max_pip=9) for teams in (False, True)]


def _names(namer: Namer, rules: Rules) -> Sequence[str]:
    if rules.players == 4:
        seats = ["own", "next", "partner" if rules.teams else "across", "previous"]
    else:
        seats = ["own", "next", "previous"][: rules.players]
    return namer(seats, seats[: rules.num_sides], rules.num_suits, rules.count_ends)


@functools.cache
def all_columns(namer: Namer) -> dict[str, int]:
    """Return the index of every column that any table has, by its name."""
    names = dict.fromkeys(name for rules in _WIDEST for name in _names(namer, rules))
    return {name: place for place, name in enumerate(names)}


def places(namer: Namer, rules: Rules) -> Array:
    """Return where each of a table's columns lies among `all_columns`."""
    return np.array([all_columns(namer)[name] for name in _names(namer, rules)])


def added_traits(tables: Iterable[Rules]) -> tuple[str, ...]:
    """List, as `rule=value`, the rules of some tables that the fixed traits do not cover."""
    return tuple(sorted({trait for rules in tables for trait in _later_rules(rules)}))


def _later_rules(rules: Rules) -> Iterator[str]:
    for rule in fields(rules):
        value = getattr(rules, rule.name)
        is_later_block = rule.name == "blocked" and value not in _FIRST_BLOCKS
        if is_later_block or (rule.name not in _FIRST_RULES and value != rule.default):
            yield f"{rule.name}={value}"


def traits(rules: Rules, added: Sequence[str] = ()) -> Array:
    """Describe the rules as float32 numbers near 0, which stay bounded however odd the rules are.

    These never change. A network that has met later rules names its `added_traits`, which follow.
    """
    seating = "pairs" if rules.teams else rules.players
    numbers = (
        *(seating == one for one in (2, 3, 4, "pairs")),
        *(rules.blocked == one for one in _FIRST_BLOCKS),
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
    own = added_traits([rules])
    return np.array([*numbers, *(trait in own for trait in added)], np.float32)


def rule_shapes(trait_count: int, hidden: Sequence[int]) -> dict[str, tuple[int, ...]]:
    """Return the shapes of the arrays through which traits scale and shift each hidden unit."""
    return {
        "by_rules.0.weight": (RULE_FEATURES, trait_count),
        "by_rules.0.bias": (RULE_FEATURES,),
        "by_rules.2.weight": (2 * sum(hidden), RULE_FEATURES),
    }


def layers_at_table(
    layers: Layers, arrays: Mapping[str, Array], places: Array, traits: Array
) -> Layers:
    """Specialise a mix's layers to one table. `arrays` includes those of `rule_shapes`.

    It works in double precision, so that every processor comes to the same bits and digest.
    """
    (first, bias), *others, last = layers
    hidden = (first[:, places], bias), *others
    features = arrays["by_rules.0.weight"] @ traits.astype(float) + arrays["by_rules.0.bias"]
    effects = np.einsum("ij,j", arrays["by_rules.2.weight"], np.tanh(features)).reshape(2, -1)
    by_layer = np.split(effects, np.cumsum([len(bias) for _, bias in hidden])[:-1], axis=1)
    folded = [
        ((weight * (1 + scale[:, None])).astype(np.float32), (bias + shift).astype(np.float32))
        for (weight, bias), (scale, shift) in zip(hidden, by_layer, strict=True)
    ]
    return [*folded, last]
