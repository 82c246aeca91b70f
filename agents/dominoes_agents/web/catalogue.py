"""A file of records, listed without replaying its matches or keeping them in memory."""

import contextlib
import functools
import json
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

from dominoes_env import DominoesError, Game, Rules
from dominoes_env.errors import fold_keys
from dominoes_env.record_format import WrittenMatch, at, parse_match, parse_round
from dominoes_env.records import LONGEST_LINE, parse_line

State = Literal["finished", "single round", "stopped at max_rounds", "unfinished"]
UNREADABLE = "unreadable"
_BUFFER = 2**20


@dataclass(frozen=True, eq=False)
class Outcome:
    """Who played what, and who won. Matches that are alike in this share one."""

    rules: Rules
    agents: tuple[str, ...]
    """By seat; "Seat 0" and so on where the record names nobody."""
    state: State
    winner: int | None

    @functools.cached_property
    def table(self) -> str:
        return str(self.rules)

    @property
    def groups(self) -> set[str]:
        """What a list can be narrowed to and still have this match."""
        if self.winner is None:
            return {"without a winner"}
        seats = enumerate(self.agents)
        return {f"lost by {one}" for seat, one in seats if self.rules.side_of(seat) != self.winner}


class Entry(NamedTuple):
    line: int
    offset: int
    outcome: Outcome | None
    """None for a line that is no record."""
    scores: tuple[int, ...]


@functools.cache
def _read_rules(written: str) -> Rules:
    return Rules.preset(**fold_keys(json.loads(written)))


@functools.cache
def _outcome(rules: str, agents: tuple[str, ...], state: State, winner: int | None) -> Outcome:
    read = _read_rules(rules)
    if len(agents) != read.players:
        agents = tuple(f"Seat {seat}" for seat in range(read.players))
    printable = tuple(name.encode(errors="replace").decode() for name in agents)
    return Outcome(read, printable, state, winner)


def _parse(line: bytes) -> Any:
    return parse_line(line.decode("utf-8-sig", errors="replace"))


def _skim(line: bytes) -> WrittenMatch:
    """The record, if possible without its rounds: they are nearly all of it."""
    start, end = line.find(b'"rounds":'), line.rfind(b'"scores":')
    if 0 < start < end and b"}]" in line[end - 4 : end]:
        with contextlib.suppress(DominoesError):
            match = parse_match(_parse(line[:start] + b'"rounds":[null],' + line[end:]))
            if match.winner is not None:
                return match
    return parse_match(_parse(line))


def _without_winner(match: WrittenMatch, rules: Rules) -> tuple[State, int | None]:
    rounds = match.start.round_number + len(match.rounds)
    if rounds < rules.max_rounds or parse_round(match.rounds[-1], rounds).end is None:
        return "unfinished", None
    if rounds > 1:
        return "stopped at max_rounds", None
    ahead = [side for side, score in enumerate(match.scores) if score == max(match.scores)]
    return "single round", ahead[0] if len(ahead) == 1 else None


def _summarise(line: bytes) -> tuple[Outcome | None, tuple[int, ...]]:
    with contextlib.suppress(DominoesError):
        match = _skim(line)
        rules, agents = json.dumps(match.rules), (match.model_extra or {}).get("agents")
        names = tuple(map(str, agents)) if isinstance(agents, list) else ()
        if match.winner is None:
            outcome = _outcome(rules, names, *_without_winner(match, _read_rules(rules)))
        else:
            outcome = _outcome(rules, names, "finished", match.winner)
        sides = outcome.rules.num_sides
        if len(match.scores) == sides and match.winner in (None, *range(sides)):
            return outcome, tuple(match.scores)
    return None, ()


def _scan(file: BinaryIO) -> Iterator[Entry]:
    number, offset, starts_line = 0, 0, True
    while piece := file.readline(LONGEST_LINE):
        number += starts_line
        if starts_line and not piece.removeprefix(b"\xef\xbb\xbf").isspace():
            yield Entry(number, offset, *_summarise(piece))
        offset, starts_line = offset + len(piece), piece.endswith(b"\n")


class Catalogue:
    """Matches are numbered from 1. A bad line takes a number too, so that mending it moves none."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file, self.name = file, name
        self.entries = list(_scan(file))
        self._outcomes = Counter(entry.outcome for entry in self.entries)

    def entry(self, number: int) -> Entry:
        if not 1 <= number <= len(self.entries):
            raise DominoesError(f"{self.name} has no match {number}: it holds {len(self.entries)}")
        return self.entries[number - 1]

    def read(self, number: int) -> tuple[Game, Outcome]:
        """One match, replayed and checked against its rules."""
        entry = self.entry(number)
        self._file.seek(entry.offset)
        line = self._file.readline(LONGEST_LINE)
        if _summarise(line) != (entry.outcome, entry.scores):
            raise DominoesError(f"{self.name} has changed; run dominoes-rl replay again")
        with at(f"{self.name}, line {entry.line}"):
            game = Game.from_record(_parse(line))
        assert entry.outcome, "what can be replayed can be summarised"
        return game, entry.outcome

    def fault(self, number: int) -> str | None:
        try:
            self.read(number)
        except DominoesError as error:
            return str(error)
        return None

    def tables(self) -> list[str]:
        return list(dict.fromkeys(outcome.table for outcome in self._outcomes if outcome))

    def _groups_at(self, table: str | None) -> dict[Outcome | None, set[str]]:
        return {
            outcome: outcome.groups if outcome else {UNREADABLE}
            for outcome in self._outcomes
            if table in (None, outcome and outcome.table)
        }

    def group_sizes(self, table: str | None = None) -> dict[str, int]:
        sizes = Counter[str]()
        for outcome, groups in self._groups_at(table).items():
            sizes.update(dict.fromkeys(groups, self._outcomes[outcome]))
        return dict(sorted(sizes.items()))

    def select(self, group: str | None = None, table: str | None = None) -> list[int]:
        """The numbers of the matches in a group and at a table."""
        wanted = {one for one, groups in self._groups_at(table).items() if group in (None, *groups)}
        return [number for number, entry in enumerate(self.entries, 1) if entry.outcome in wanted]


@contextlib.contextmanager
def open_catalogue(path: Path) -> Iterator[Catalogue]:
    """The file stays open, so a later run of the arena may replace it meanwhile."""
    with path.open("rb", _BUFFER) as file:
        if file.seekable():
            yield Catalogue(file, str(path))
            return
        with tempfile.TemporaryFile() as copy:  # of a pipe
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            yield Catalogue(copy, str(path))
