"""Keeps a match out of the records when the same one is there already."""

import hashlib
import json
from collections.abc import Callable
from typing import Any

Record = dict[str, Any]
Keeper = Callable[[list[Record]], None]


def _digest(record: Record) -> bytes:
    """Of the hands and what was done with them, whoever played and whichever deal gave them."""
    rounds = [(list(map(sorted, one["hands"])), one["events"]) for one in record["rounds"]]
    return hashlib.blake2b(json.dumps(rounds).encode(), digest_size=12).digest()


class RepeatFilter:
    """For one table. A match that is in a dataset twice would leak across any split of it."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()
        self.left_out = 0

    def pass_on(self, keep: Keeper, records: list[Record]) -> None:
        """Give `keep` those records whose matches it has not been given."""
        fresh: dict[bytes, Record] = {}
        for record in records:
            if (digest := _digest(record)) not in self._seen:
                fresh.setdefault(digest, record)
        keep(list(fresh.values()))
        self._seen.update(fresh)  # only now, since matches that `keep` fails on are played again
        self.left_out += len(records) - len(fresh)
