"""Keeps a match out of the records when the same one is there already."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

Record = dict[str, Any]
Keeper = Callable[[list[Record]], None]
"""A function that stores some records of matches."""


def _digest(record: Record) -> bytes:
    """Hash a match's hands and events, whoever played and whichever deal gave them."""
    rounds = [
        ([sorted(hand) for hand in played["hands"]], played["events"])
        for played in record["rounds"]
    ]
    return hashlib.blake2b(json.dumps(rounds).encode(), digest_size=12).digest()


class RepeatFilter:
    """Filters one table's records. A match that a dataset holds twice leaks across any split."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()
        self.left_out = 0

    def pass_on(self, keep: Keeper, records: list[Record]) -> None:
        """Give `keep` those records whose matches it has not been given."""
        fresh: dict[bytes, Record] = {}
        for record in records:
            digest = _digest(record)
            if digest not in self._seen:
                fresh.setdefault(digest, record)
        keep(list(fresh.values()))
        self._seen.update(fresh)  # only now, since matches that `keep` fails on are played again
        self.left_out += len(records) - len(fresh)
