"""One match as JSON: writing it, and checking what is written against what the engine plays."""

import contextlib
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
    model_config = ConfigDict(extra="forbid")
    leader: int | None = None
    scores: list[int] | None = None
    round_number: int = 0


class WrittenMatch(BaseModel):
    model_config = ConfigDict(extra="allow")
    format: Any
    rules: dict[str, Any]
    start: _Start = _Start()
    rounds: list[Any] = Field(min_length=1)
    scores: list[int]
    winner: int | None

    def check_result(self, scores: list[int], winner: int | None) -> None:
        require("scores", self.scores, scores)
        require("the match's winner", self.winner, winner)


def _write_round(played: Round, file_format: int) -> dict[str, Any]:
    return {
        "hands": [list(map(str, hand)) for hand in played.hands],
        "boneyard": list(map(str, played.boneyard)),
        "leader": played.leader,
        "events": list(map(write_entry, played.events)),
        "end": played.end,
        "winner": played.winner,
        "points": played.points,
        **({"awards": [award._asdict() for award in played.awards]} if file_format > 1 else {}),
    }


def make_record(rules: Rules, start: dict[str, Any], rounds: Sequence[Round]) -> dict[str, Any]:
    return {
        "format": rules.file_format,
        "rules": rules.to_dict(),
        **({"start": json.loads(json.dumps(start))} if start else {}),
        "rounds": [_write_round(played, rules.file_format) for played in rounds],
        "scores": list(rounds[-1].scores),
        "winner": rounds[-1].match_winner,
    }


def _describe(event: Event) -> str:
    return f"a {event.kind} {event.move or event.tile or ''}".rstrip() + f" by seat {event.seat}"


def require(name: str, written: Any, actual: Any) -> None:
    if written != actual:
        raise DominoesError(
            f"{name} is {json.dumps(written)}, but the rules give {json.dumps(actual)}"
        )


def written_moves(written: WrittenRound) -> Iterator[Move]:
    """The round's plays, as far as its events can be read."""
    with contextlib.suppress(DominoesError):
        yield from (event.move for event in map(read_entry, written.events) if event.move)


def check_round(
    written: WrittenRound, played: Round, refusal: Exception | None, place: str
) -> None:
    """Compare with the round that its moves gave. The engine met any `refusal` at its end."""
    require(f"{place}: the leader", written.leader, played.leader)
    for index, entry in enumerate(written.events):
        with error_context(f"{place}, event {index + 1}"):
            event, due = read_entry(entry), played.events[index : index + 1]
            mover = due[0].seat if due else played.turn
            if due and not due[0].move and event != due[0]:
                raise DominoesError(f"{_describe(event)}, where the rules give {_describe(due[0])}")
            if not due and played.end:
                raise DominoesError(f"{_describe(event)} after the round has ended")
            if (not due or due[0].move) and not (event.move and event.seat == mover):
                raise DominoesError(f"{_describe(event)}, but seat {mover} must play")
            if not due:
                raise DominoesError(str(refusal))
    if missing := played.events[(told := len(written.events)) :]:
        raise DominoesError(f"{place}, event {told + 1}: {_describe(missing[0])} is missing")
    if written.awards is not None:  # they follow from the events, so a record may leave them out
        entries = written.awards if isinstance(written.awards, list) else [written.awards]
        for number, (entry, award) in enumerate(itertools.zip_longest(entries, played.awards), 1):
            if isinstance(entry, dict) and "reason" in entry:
                entry = entry | {"reason": lowercase(entry["reason"])}
            require(f"{place}, award {number}: it", entry, award and award._asdict())
    for name in ("end", "winner", "points"):
        require(f"{place}: {name}", getattr(written, name), getattr(played, name))


def parse_match(record: Mapping[str, Any]) -> WrittenMatch:
    """All but what is inside its rules and its rounds."""
    if isinstance(record, list):
        raise DominoesError(f"not a match record, but a JSON array; {EXPECTED_FILE}")
    if not isinstance(record, Mapping) or "format" not in record:
        raise DominoesError("not a match record: it has no 'format'")
    if "env_version" in record and "rounds" not in record:
        raise DominoesError("not a match record, but results; arena writes records with --records")
    if record["format"] not in FILE_FORMATS:
        known = f"this release reads 1 to {FILE_FORMATS[-1]}"
        raise DominoesError(f"record format {record['format']!r:.20} is unknown; {known}")
    with error_context("not a match record"):
        return WrittenMatch.model_validate(record)


def parse_round(written: Any, number: int) -> WrittenRound:
    with error_context(f"round {number}"):
        return WrittenRound.model_validate(written)


def parse_record(record: Mapping[str, Any]) -> tuple[WrittenMatch, Rules, list[WrittenRound]]:
    match = parse_match(record)
    rules, rounds = Rules.preset(**lowercase_keys(match.rules)), []
    for number, written in enumerate(match.rounds, start=1):
        rounds.append(parse_round(written, number))
        if match.format == 1:
            rounds[-1].awards = None  # there it could only be a key of the user's own
    return match, rules, rounds
