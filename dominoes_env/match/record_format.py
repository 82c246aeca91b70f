"""One match as a JSON record: writes it, and checks a written one against what the engine plays."""

import contextlib
import copy
import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from dominoes_env.errors import DominoesError, error_context, lowercase, lowercase_keys
from dominoes_env.match.notation import read_entry, write_entry
from dominoes_env.match.rounds import End, Round
from dominoes_env.rules import FILE_FORMATS, Rules
from dominoes_env.tiles import Event, Move

EXPECTED_FILE = "expected JSON Lines: one whole match a line, with no array around them"


class WrittenRound(BaseModel):
    """The keys of one round in a record."""

    model_config = ConfigDict(extra="allow")
    hands: list[list[Any]]
    boneyard: list[Any]
    leader: int
    events: list[Any]
    end: Annotated[End | None, BeforeValidator(lowercase)]
    winner: int | None
    points: int
    awards: Any = None


class _Start(BaseModel):
    """The keywords of `Game` by which a match began otherwise than its rules have it."""

    model_config = ConfigDict(extra="forbid")
    leader: int | None = None
    scores: list[int] | None = None
    round_number: int = 0


class WrittenMatch(BaseModel):
    """The keys of a record."""

    model_config = ConfigDict(extra="allow")
    format: Any
    rules: dict[str, Any]
    start: _Start = _Start()
    rounds: list[Any] = Field(min_length=1)
    scores: list[int]
    winner: int | None

    def check_result(self, scores: list[int], winner: int | None) -> None:
        _require_equal("scores", self.scores, scores)
        _require_equal("the match's winner", self.winner, winner)


def _write_round(played: Round, file_format: int) -> dict[str, Any]:
    written: dict[str, Any] = {
        "hands": [list(map(str, hand)) for hand in played.hands],
        "boneyard": list(map(str, played.boneyard)),
        "leader": played.leader,
        "events": list(map(write_entry, played.events)),
        "end": played.end,
        "winner": played.winner,
        "points": played.points,
    }
    if file_format > 1:
        written["awards"] = [award._asdict() for award in played.awards]
    return written


def make_record(rules: Rules, start: dict[str, Any], rounds: Sequence[Round]) -> dict[str, Any]:
    """Return the record of a match, in the first format that can hold its rules."""
    record: dict[str, Any] = {"format": rules.file_format, "rules": rules.to_dict()}
    if start:
        record["start"] = copy.deepcopy(start)
    return record | {
        "rounds": [_write_round(played, rules.file_format) for played in rounds],
        "scores": list(rounds[-1].scores),
        "winner": rounds[-1].match_winner,
    }


def _describe(event: Event) -> str:
    return f"a {event.kind} {event.move or event.tile or ''}".rstrip() + f" by seat {event.seat}"


def _require_equal(name: str, written: Any, actual: Any) -> None:
    if written != actual:
        raise DominoesError(
            f"{name} is {json.dumps(written)}, but the rules give {json.dumps(actual)}"
        )


def written_moves(written: WrittenRound) -> Iterator[Move]:
    """Yield the round's moves, up to the first event that cannot be read."""
    with contextlib.suppress(DominoesError):
        yield from (event.move for event in map(read_entry, written.events) if event.move)


def _check_event(event: Event, index: int, played: Round, refusal: Exception | None) -> None:
    due = played.events[index] if index < len(played.events) else None
    if due and not due.move:
        if event != due:
            raise DominoesError(f"{_describe(event)}, where the rules give {_describe(due)}")
        return
    if not due and played.end:
        raise DominoesError(f"{_describe(event)} after the round has ended")
    mover = due.seat if due else played.turn
    if not event.move or event.seat != mover:
        raise DominoesError(f"{_describe(event)}, but seat {mover} must play")
    if not due:
        raise DominoesError(str(refusal))


def _check_awards(written: Any, played: Round, place: str) -> None:
    entries = written if isinstance(written, list) else [written]
    awards = [award._asdict() for award in played.awards]
    for number, (entry, award) in enumerate(itertools.zip_longest(entries, awards), 1):
        if isinstance(entry, dict) and "reason" in entry:
            entry = entry | {"reason": lowercase(entry["reason"])}
        _require_equal(f"{place}, award {number}: it", entry, award)


def check_round(
    written: WrittenRound, played: Round, refusal: Exception | None, place: str
) -> None:
    """Compare a written round with the round that the engine played from its moves.

    `refusal` is the error with which the engine refused a move, if it did. `place` names the round
    in messages.
    """
    _require_equal(f"{place}: the leader", written.leader, played.leader)
    for index, entry in enumerate(written.events):
        with error_context(f"{place}, event {index + 1}"):
            _check_event(read_entry(entry), index, played, refusal)
    count = len(written.events)
    if count < len(played.events):
        missing = _describe(played.events[count])
        raise DominoesError(f"{place}, event {count + 1}: {missing} is missing")
    if written.awards is not None:  # they follow from the events, so a record may leave them out
        _check_awards(written.awards, played, place)
    for name in ("end", "winner", "points"):
        _require_equal(f"{place}: {name}", getattr(written, name), getattr(played, name))


def parse_match(record: Mapping[str, Any]) -> WrittenMatch:
    """Check a record's own keys, but not yet what is inside its rules and its rounds."""
    if isinstance(record, list):
        raise DominoesError(f"not a match record, but a JSON array; {EXPECTED_FILE}")
    if not isinstance(record, Mapping) or "format" not in record:
        raise DominoesError("not a match record: it has no 'format'")
    if "env_version" in record and "rounds" not in record:
        raise DominoesError("not a match record, but results; arena writes records with --records")
    if record["format"] not in FILE_FORMATS:
        known = f"this release reads 1 to {FILE_FORMATS[-1]}"
        raise DominoesError(f"record format {record['format']!r:.20} is unknown; {known}")
    if record.get("rounds") == []:
        raise DominoesError("the record has no rounds, so there is nothing to replay")
    with error_context("not a match record"):
        return WrittenMatch.model_validate(record)


def parse_round(written: Any, number: int) -> WrittenRound:
    with error_context(f"round {number}"):
        return WrittenRound.model_validate(written)


def parse_record(record: Mapping[str, Any]) -> tuple[WrittenMatch, Rules, list[WrittenRound]]:
    """Check the form of a whole record, and return it with its rules and its rounds."""
    match = parse_match(record)
    rules = Rules.preset(**lowercase_keys(match.rules))
    rounds = [parse_round(written, number) for number, written in enumerate(match.rounds, start=1)]
    if match.format == 1:
        for written in rounds:
            written.awards = None  # in this format it could only be a key of the user's own
    return match, rules, rounds
