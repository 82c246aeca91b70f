"""Match records: JSON Lines, one match a line. See docs/formats.md."""

import contextlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from dominoes_env.errors import DominoesError, explain, fold, fold_keys
from dominoes_env.files import replacing, write_file
from dominoes_env.game import Game
from dominoes_env.rounds import Round
from dominoes_env.rules import Rules
from dominoes_env.tiles import Event, Move, Tile

RECORD_FORMAT = 1
LONGEST_LINE = 20_000_000
_EXPECTED = "expected JSON Lines: one whole match a line, with no array around them"


class _Round(BaseModel):
    hands: list[list[Any]]
    boneyard: list[Any]
    leader: int
    events: list[Any]
    end: Annotated[Literal["out", "blocked"] | None, BeforeValidator(fold)]
    winner: int | None
    points: int


class _Start(BaseModel):
    model_config = ConfigDict(extra="forbid")
    leader: int | None = None
    scores: list[int] | None = None
    round_number: int = 0


class _Record(BaseModel):
    rules: dict[str, Any]
    start: _Start = _Start()
    rounds: list[Any] = Field(min_length=1)
    scores: list[int]
    winner: int | None


def _write_event(event: Event) -> list[int | str]:
    piece = event.move or event.tile
    return [event.seat, event.kind] if piece is None else [event.seat, event.kind, str(piece)]


def _write_round(played: Round) -> dict[str, Any]:
    return {
        "hands": [list(map(str, hand)) for hand in played.hands],
        "boneyard": list(map(str, played.boneyard)),
        "leader": played.leader,
        "events": list(map(_write_event, played.events)),
        "end": played.end,
        "winner": played.winner,
        "points": played.points,
    }


def make_record(game: Game) -> dict[str, Any]:
    return {
        "format": RECORD_FORMAT,
        "rules": game.rules.to_dict(),
        **({"start": json.loads(json.dumps(game.start))} if game.start else {}),
        "rounds": list(map(_write_round, game.rounds)),
        "scores": game.scores,
        "winner": game.winner,
    }


def _read_event(written: Any) -> Event:
    match list(map(fold, written)) if isinstance(written, list | tuple) else None:
        case [bool(), *_]:
            pass
        case [int(seat), "pass"]:
            return Event(seat, "pass")
        case [int(seat), "draw", str() | list() as text]:
            return Event(seat, "draw", tile=Tile.parse(text))
        case [int(seat), "play", str() | list() as text]:
            move = Move.parse(text)
            return Event(seat, "play", move, move.tile)
    raise DominoesError(f"{json.dumps(written, default=repr):.60} is not a play, a draw or a pass")


def _describe(event: Event) -> str:
    return f"a {event.kind} {event.move or event.tile or ''}".rstrip() + f" by seat {event.seat}"


def _require(name: str, written: Any, actual: Any) -> None:
    if written != actual:
        raise DominoesError(
            f"{name} is {json.dumps(written)}, but the rules give {json.dumps(actual)}"
        )


def _replay_round(game: Game, written: _Round, place: str) -> Iterator[Game]:
    """Play a round's moves, and check that the engine's draws and passes are those written."""
    played = game.round
    where = place
    try:
        _require("the leader", written.leader, played.leader)
        for index, entry in enumerate(written.events):
            where = f"{place}, event {index + 1}"
            event = _read_event(entry)
            if index < len(played.events):
                if event != played.events[index]:
                    due = _describe(played.events[index])
                    raise DominoesError(f"{_describe(event)}, where the rules give {due}")
            elif played.end:
                raise DominoesError(f"{_describe(event)} after the round has ended")
            elif event.move is None or event.seat != game.current_player:
                raise DominoesError(f"{_describe(event)}, but seat {game.current_player} must play")
            else:
                yield game
                ended = game.play(str(event.move))
                played = Round.of_game(game.rules, game.last_finished) if ended else game.round
        if len(written.events) < len(played.events):
            where = f"{place}, event {len(written.events) + 1}"
            raise DominoesError(f"{_describe(played.events[len(written.events)])} is missing")
        where = place
        for name in ("end", "winner", "points"):
            _require(name, getattr(written, name), getattr(played, name))
    except DominoesError as error:
        raise DominoesError(f"{where}: {error}") from None


def _parse(record: Mapping[str, Any]) -> _Record:
    if isinstance(record, list):
        raise DominoesError(f"not a match record, but a JSON array; {_EXPECTED}")
    if not isinstance(record, Mapping) or "format" not in record:
        raise DominoesError("not a match record: it has no 'format'")
    if record["format"] != RECORD_FORMAT:
        raise DominoesError(
            f"record format {record['format']!r:.20} is unknown; this release reads {RECORD_FORMAT}"
        )
    try:
        return _Record.model_validate(record)
    except ValidationError as error:
        raise DominoesError(f"not a match record: {explain(error)}") from None


def _parse_round(written: Any, index: int) -> _Round:
    try:
        return _Round.model_validate(written)
    except ValidationError as error:
        raise DominoesError(f"round {index + 1}: {explain(error)}") from None


def replay(record: Mapping[str, Any], seed: int | None = 0) -> Iterator[Game]:
    """Check a record, yielding one changing game before each move and at the end."""
    parsed = _parse(record)
    rules = Rules.preset(**fold_keys(parsed.rules))
    rounds = [_parse_round(written, index) for index, written in enumerate(parsed.rounds)]
    start = parsed.start.model_dump()
    if rules.first_leader == "random" and parsed.start.round_number == 0:
        start["leader"] = rounds[0].leader
    game = Game(rules, seed, **start)
    if parsed.start.leader is None:
        game.start.pop("leader", None)
    for index, written in enumerate(rounds):
        place = f"round {index + 1}"
        if game.is_over or (index and rounds[index - 1].end is None):
            reason = "the match is over" if game.is_over else "the round before has not ended"
            raise DominoesError(f"{place}: {reason}")
        try:
            game.redeal(written.hands, written.boneyard)
        except DominoesError as error:
            raise DominoesError(f"{place}: {error}") from None
        yield from _replay_round(game, written, place)
    _require("scores", parsed.scores, game.scores)
    _require("the match's winner", parsed.winner, game.winner)
    yield game


def _parse_line(line: str) -> Any:
    if len(line) == LONGEST_LINE:
        raise DominoesError(f"longer than {LONGEST_LINE:,} characters; {_EXPECTED}")
    try:
        return json.loads(line.rstrip())
    except (ValueError, RecursionError) as error:
        raise DominoesError(f"not UTF-8 JSON ({error}); {_EXPECTED}") from None


def read_records(path: str | PathLike[str]) -> Iterator[Game]:
    """The matches in a file, each checked against its rules. Blank lines are skipped."""
    with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), start=1):
            if not line.strip():
                continue
            try:
                yield Game.from_record(_parse_line(line))
            except DominoesError as error:
                raise DominoesError(f"{path}, line {number}: {error}") from None


def write_records(path: str | PathLike[str], games: Iterable[Game]) -> None:
    """Replace the file once all of `games` are written, so they may be read from it meanwhile."""
    with replacing(path) as file:
        for game in games:
            file.write(f"{json.dumps(game.to_record())}\n".encode())


@contextlib.contextmanager
def record_writer(path: Path) -> Iterator[Callable[[Iterable[Mapping[str, Any]]], None]]:
    """A function that adds some records to a new file, all of them or none.

    An earlier file is replaced only once there is something to put in its place.
    """
    file = None

    def write(records: Iterable[Mapping[str, Any]]) -> None:
        nonlocal file
        lines = "".join(f"{json.dumps(record)}\n" for record in records).encode()
        if file is None and (path.is_file() or not path.exists()):
            write_file(path, lines)
            lines = b""
        file = file or stack.enter_context(path.open("ab", buffering=0))
        size = os.fstat(file.fileno()).st_size
        try:
            while lines:
                lines = lines[file.write(lines) :]
        finally:
            if lines and file.seekable():
                file.truncate(size)

    with contextlib.ExitStack() as stack:
        yield write
