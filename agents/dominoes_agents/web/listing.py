"""A catalogue as the JSON of the page's list of matches."""

import bisect

from dominoes_agents.web.api import Fields, Json
from dominoes_agents.web.catalogue import Catalogue, Outcome

MOST_ROWS = 250


class Selection(Fields):
    group: str | None = None
    table: str | None = None
    first: int = 1
    """The match from which to list."""


def side_names(outcome: Outcome) -> list[str]:
    sides = outcome.rules.num_sides
    return [" and ".join(dict.fromkeys(outcome.agents[side::sides])) for side in range(sides)]


def describe_outcome(outcome: Outcome) -> str:
    is_round = outcome.state == "single round"
    if outcome.winner is None:
        return "level round" if is_round else outcome.state
    return f"{side_names(outcome)[outcome.winner]} won{' the round' * is_round}"


def _write_row(catalogue: Catalogue, number: int) -> Json:
    _, _, outcome, scores = catalogue.entry(number)
    if outcome is None:
        return {"match": number, "fault": catalogue.fault(number)}
    return {
        "match": number,
        "table": outcome.table,
        "sides": side_names(outcome),
        "scores": scores,
        "winner": outcome.winner,
        "outcome": describe_outcome(outcome),
    }


def write_listing(catalogue: Catalogue, fields: Selection) -> Json:
    numbers = catalogue.select(fields.group, fields.table)
    start = bisect.bisect_left(numbers, fields.first)
    return {
        "groups": catalogue.group_sizes(fields.table),
        "selected": len(numbers),
        "rows": [_write_row(catalogue, number) for number in numbers[start : start + MOST_ROWS]],
        "next": numbers[start + MOST_ROWS] if start + MOST_ROWS < len(numbers) else None,
    }
