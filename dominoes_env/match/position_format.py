"""Writes and reads a position as JSON: all that one seat knows, and no hidden tile.

This works on `VIEW` records, and `View.to_dict` and `View.from_dict` are built on it.
"""

import difflib
import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from dominoes_env.errors import DominoesError, error_context, lowercase_keys
from dominoes_env.jit import Array
from dominoes_env.match.events import moves_by_action, read_ends, read_events
from dominoes_env.match.notation import read_entry, read_hand, write_entry
from dominoes_env.match.position_faults import impossible
from dominoes_env.match.position_reader import Position, dealt_hand, implied_leader, read_position
from dominoes_env.rules import Rules, find_table
from dominoes_env.tiles import TILES, Event, Tile, tiles_in

POSITION_FORMAT = 1
_TILE_TEXTS = tuple(map(str, TILES))
_parse_text = functools.lru_cache(256)(Tile.parse)


class _WrittenPosition(BaseModel):
    """The keys that are read. Others, such as those that follow from these, are ignored."""

    model_config = ConfigDict(strict=True)
    rules: Any
    seat: int
    hand: Any
    events: list[Any] = Field(strict=False)
    leader: int | None = None
    scores: Sequence[int] | None = None
    scores_at_deal: Sequence[int] | None = None
    round_number: int | None = None
    forced_opening: bool | None = None


@functools.lru_cache(64)
def move_texts(rules: Rules) -> tuple[str, ...]:
    """Return each move as text, by action id."""
    return tuple(map(str, moves_by_action(rules)))


@functools.cache
def _event_json(event: Event) -> str:
    return json.dumps(write_entry(event))


def write_positions(rules: Rules, records: Array, masks: Array) -> Iterator[str]:
    """Yield a line of JSON for each `VIEW` record, given its action mask.

    An outside program plays only as fast as this runs, so text that recurs is encoded once.
    """
    tables = records["table"]
    moves = move_texts(rules)
    shared_keys = f'"format": {POSITION_FORMAT}, "rules": {json.dumps(rules.to_dict())}'
    columns = {
        "seat": records["seat"],
        "leader": tables["leader"],
        "forced_opening": tables["forced_opening"],
        "round_number": tables["round"],
        "scores": tables["scores"][:, : rules.num_sides],
        "hand_sizes": tables["hand_sizes"][:, : rules.players],
        "boneyard_size": tables["boneyard_size"],
    }
    if rules.count_ends:
        columns["count"] = tables["count"]
    if rules.loses_awards_in_play:
        columns["scores_at_deal"] = (tables["scores"] - tables["earned"])[:, : rules.num_sides]
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    held = records["hand"][:, None] >> np.arange(rules.num_tiles) & 1
    for row, (table, deck, values) in enumerate(zip(tables, records["deck"], rows, strict=True)):
        own = dict(zip(columns, values, strict=True))
        own["hand"] = [_TILE_TEXTS[tile] for tile in held[row].nonzero()[0].tolist()]
        own["ends"] = read_ends(table)
        own["legal_moves"] = [moves[action] for action in masks[row].nonzero()[0].tolist()]
        events = ", ".join(map(_event_json, read_events(rules, table, deck)))
        yield f'{{{shared_keys}, {json.dumps(own)[1:-1]}, "events": [{events}]}}'


@functools.lru_cache(64)  # a program writes the same keys in every position
def _refuse_misspelt(names: tuple[Any, ...]) -> None:
    for missing in _WrittenPosition.model_fields.keys() - names:
        misspelt = difflib.get_close_matches(missing, list(map(str, names)), 1, cutoff=0.85)
        if misspelt:
            raise DominoesError(f"not a position: it has {misspelt[0]!r} in place of {missing!r}")


def _read_keys(position: Any) -> _WrittenPosition:
    if not isinstance(position, Mapping):
        raise DominoesError(f"a position is a JSON object, not {position!r:.60}")
    keys = lowercase_keys(position)
    file_format = keys.get("format", POSITION_FORMAT)
    if file_format != POSITION_FORMAT or file_format is True:
        raise DominoesError(
            f"position format {file_format!r:.20} is unknown; this release reads {POSITION_FORMAT}"
        )
    _refuse_misspelt(tuple(keys))
    with error_context("not a position"):
        return _WrittenPosition.model_validate(keys)


def _make_rules(**settings: Any) -> Rules:
    return Rules.preset(**lowercase_keys(settings))


_cached_rules = functools.lru_cache(64, typed=True)(_make_rules)


def _read_rules(written: Any) -> Rules:
    if not isinstance(written, Mapping):
        return find_table(written, "rules, if not an object,")
    can_be_cached = {str, int, bool}.issuperset(map(type, written.values()))
    make = _cached_rules if can_be_cached else _make_rules
    return make(**{str(key): one for key, one in written.items()})


def _read_hand(written: Any) -> list[Tile]:
    with error_context("hand"):
        if isinstance(written, list | tuple):
            return [_parse_text(one) if type(one) is str else Tile.parse(one) for one in written]
        return read_hand(str(written))


def _read_entries(entries: Sequence[Any]) -> list[Event]:
    events = []
    for number, entry in enumerate(entries, 1):
        try:
            events.append(read_entry(entry))
        except DominoesError as error:
            raise DominoesError(f"event {number}: {error}") from None
    return events


def _require_current_hand(written: Sequence[Tile], held: int) -> None:
    differences = sum(1 << tile.id for tile in written) ^ held
    if not differences:
        return
    tile = tiles_in(differences)[0]
    if tile in written:
        raise impossible(f"your hand has {tile}, which you have played")
    raise impossible(f"your hand lacks {tile}, which you hold")


def read_position_dict(keys: Any) -> tuple[Rules, Array]:
    """Return the rules and the one `VIEW` record that a position's JSON object describes."""
    written = _read_keys(keys)
    rules = _read_rules(written.rules)
    hand = _read_hand(written.hand)
    events = _read_entries(written.events)
    leader = written.leader
    if leader is None:
        leader = implied_leader(rules, events, written.round_number, otherwise=written.seat)
    position = Position(
        rules=rules,
        seat=written.seat,
        dealt=dealt_hand(rules, written.seat, hand, events),
        events=events,
        leader=leader,
        forced_opening=written.forced_opening,
        round_number=written.round_number,
        scores_at_deal=written.scores_at_deal if rules.loses_awards_in_play else None,
        scores_now=written.scores or None,
    )
    records = read_position(position)
    _require_current_hand(hand, records["hand"].item())
    return rules, records
