"""The tables that a run trains on: sharing the games among them, and remembering them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from dominoes_agents.networks.checkpoints import Header
from dominoes_agents.networks.mixes import has_new_inputs, read_mix
from dominoes_env import Rules, random_rules
from dominoes_env.house_rules import TEST_SEEDS

_KEPT_FOR_TESTS = frozenset(map(random_rules, TEST_SEEDS))


class Shares(NamedTuple):
    named_tables: dict[Rules, int]
    """The games at each table that was named, the run's own first."""
    random_tables: int
    games_a_share: int
    """The games at each random table, and for each time that a table was named."""


def share_out(rules: Rules, mix: Sequence[str], random_tables: int, num_envs: int) -> Shares:
    counts = Counter([rules, *read_mix(mix)])
    games = num_envs // (counts.total() + random_tables)
    return Shares({table: games * count for table, count in counts.items()}, random_tables, games)


def draw_rules(random: np.random.Generator) -> Rules:
    """Random rules, but never those that are kept for tests."""
    while True:
        rules = random_rules(int(random.integers(2**63)))
        if rules not in _KEPT_FOR_TESTS:
            return rules


class PlayedTables:
    """What a mix's checkpoints say of the rules that it has played."""

    def __init__(self, shares: Shares) -> None:
        self._tables: list[Rules] | None = list(shares.named_tables)
        self._has_random_rules = shares.random_tables > 0

    def note_random_table(self, rules: Rules) -> None:
        """Random rules are too many to list, so only those that train new inputs are."""
        if self._tables is not None and has_new_inputs(rules, self._tables):
            self._tables.append(rules)

    def inherit(self, header: Header) -> None:
        """Add the tables that a checkpoint has played. An old one may have played any."""
        self._has_random_rules |= header.random_rules
        if self._tables is None or (header.mixed and header.tables is None):
            self._tables = None
        else:
            earlier = header.mixed_tables or [Rules.preset(**header.rules)]
            self._tables = list(dict.fromkeys([*self._tables, *earlier]))

    def header_fields(self) -> dict[str, Any]:
        tables = self._tables and tuple(table.settings for table in self._tables)
        return {"tables": tables, "random_rules": self._has_random_rules}
