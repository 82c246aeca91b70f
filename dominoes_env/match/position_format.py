"""A position as JSON: all that one seat knows, and no hidden tile."""

import difflib
import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from dominoes_env.errors import DominoesError, error_context, lowercase_keys
from dominoes_env.match.notation import read_entry, read_hand, write_entry
from dominoes_env.match.openings import begins_with_draws, implied_leader, with_implied_opening
from dominoes_env.match.position_reader import checked_view, require_turn
from dominoes_env.match.view import View, Views, read_ends, read_events
from dominoes_env.rules import Rules, find_table
from dominoes_env.tiles import TILES, Event, Tile

POSITION_FORMAT = 1
LONGEST_POSITION = 2**16
"""In bytes. The longest round needs a tenth of that."""
_TILE_TEXTS = tuple(map(str, TILES))
_entry_json = functools.cache(lambda event: json.dumps(write_entry(event)))


class _Written(BaseModel):
    """Other keys, such as those that follow from these, are not read."""

    model_config = ConfigDict(strict=True)
    rules: Any
    seat: int
    hand: Any
    events: list[Any] = Field(strict=False)
    leader: int | None = None
    scores: Sequence[int] | None = None
    round_number: int | None = None
    forced_opening: bool | None = None


@functools.lru_cache(64)
def move_texts(rules: Rules) -> tuple[str, ...]:
    """By action id."""
    return tuple(str(rules.move_of(action)) for action in range(rules.num_actions))


def write_positions(views: Views) -> Iterator[str]:
    """A line of JSON for each. A program's speed hangs on it, so what recurs is written once."""
    rules, records, tables = views.rules, views.records, views.records["table"]
    masks, moves = views.observe()[1], move_texts(rules)
    start = f'"format": {POSITION_FORMAT}, "rules": {json.dumps(rules.to_dict())}'
    columns = {
        "seat": records["seat"],
        "leader": tables["leader"],
        "forced_opening": tables["forced_opening"],
        "round_number": tables["round"],
        "scores": tables["scores"][:, : rules.num_sides],
        "hand_sizes": tables["hand_sizes"][:, : rules.players],
        "boneyard_size": tables["boneyard_size"],
        **({"count": tables["count"]} if rules.count_ends else {}),
    }
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    held = records["hand"][:, None] >> np.arange(rules.num_tiles) & 1
    for row, (table, deck, values) in enumerate(zip(tables, records["deck"], rows, strict=True)):
        own = dict(zip(columns, values, strict=True))
        own["hand"] = [_TILE_TEXTS[tile] for tile in held[row].nonzero()[0].tolist()]
        own["ends"] = read_ends(table)
        own["legal_moves"] = [moves[action] for action in masks[row].nonzero()[0].tolist()]
        events = ", ".join(map(_entry_json, read_events(rules, table, deck)))
        yield f'{{{start}, {json.dumps(own)[1:-1]}, "events": [{events}]}}'


def _read_keys(position: Any) -> _Written:
    if not isinstance(position, Mapping):
        raise DominoesError(f"a position is a JSON object, not {position!r:.60}")
    keys = lowercase_keys(position)
    if (found := keys.get("format", POSITION_FORMAT)) != POSITION_FORMAT or found is True:
        raise DominoesError(f"position format {found!r:.20} is unknown; this release reads 1")
    for missing in _Written.model_fields.keys() - keys.keys():
        for near in difflib.get_close_matches(missing, list(map(str, keys)), 1, cutoff=0.85):
            raise DominoesError(f"not a position: it has {near!r} in place of {missing!r}")
    with error_context("not a position"):
        return _Written.model_validate(keys)


def _view_of(rules: Rules, hand: list[Tile], events: list[Event], written: _Written) -> View:
    """With what the rules imply for the keys that are left out."""
    leader, number = written.leader, written.round_number
    if leader is None:
        leader = implied_leader(rules, events, number, otherwise=written.seat)

    def read(forced: bool) -> View:
        start = {"leader": leader, "forced_opening": forced, "round_number": number or 0}
        return checked_view(rules, written.seat, hand, events, written.scores or (), **start)

    if written.forced_opening is not None:
        return read(written.forced_opening)
    if begins_with_draws(events):
        return read(forced=True)
    return with_implied_opening(read(forced=False), lambda: read(forced=True), number)


def read_position_dict(position: Any) -> View:
    written = _read_keys(position)
    if isinstance(written.rules, Mapping):
        rules = Rules.preset(
            **lowercase_keys({str(key): one for key, one in written.rules.items()})
        )
    else:
        rules = find_table(written.rules, "rules, if not an object,")
    with error_context("hand"):
        is_list = isinstance(written.hand, list | tuple)
        hand = list(map(Tile.parse, written.hand)) if is_list else read_hand(str(written.hand))
    events = []
    for number, entry in enumerate(written.events, 1):
        with error_context(f"event {number}"):
            events.append(read_entry(entry))
    view = _view_of(rules, hand, events, written)
    for tile in sorted(set(hand) ^ set(view.hand)):
        fault = "has {}, which you have played" if tile in hand else "lacks {}, which you hold"
        raise DominoesError(f"impossible position: your hand {fault.format(tile)}")
    return view


def _number(text: str) -> float:
    """Some languages write every number with a point."""
    return int(number) if (number := float(text)).is_integer() else number


def parse_position(text: bytes) -> View:
    """The view in some JSON, whose seat must be on turn."""
    if len(text) > LONGEST_POSITION:
        raise DominoesError(f"a position may have {LONGEST_POSITION:,} bytes at most")
    try:
        position = json.loads(text, parse_float=_number)
    except (ValueError, RecursionError) as error:
        raise DominoesError(f"a position must be JSON: {error}") from None
    return require_turn(read_position_dict(position))
