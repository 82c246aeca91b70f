"""A file of records, listed without replaying its matches or keeping them in memory."""

import contextlib
import functools
import json
import shutil
import tempfile
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal, NamedTuple

from dominoes_env import DominoesError, Game, Rules
from dominoes_env.errors import error_context, lowercase_keys
from dominoes_env.match.record_format import WrittenMatch, parse_match, parse_round
from dominoes_env.match.records import LONGEST_LINE, parse_line
from dominoes_env.task import round_winner

State = Literal["finished", "single round", "stopped at max_rounds", "unfinished"]
UNREADABLE = "unreadable"
_BUFFER = 2**20
_TOO_HIGH = 2**14
_round_winner = functools.lru_cache(4096)(round_winner)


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
    def sides(self) -> list[str]:
        count = self.rules.num_sides
        return [" and ".join(dict.fromkeys(self.agents[side::count])) for side in range(count)]

    def __str__(self) -> str:
        is_round = self.state == "single round"
        if self.winner is None:
            return "level round" if is_round else self.state
        return f"{self.sides[self.winner]} won{' the round' * is_round}"

    @property
    def groups(self) -> set[str]:
        """What a list can be narrowed to and still have this match."""
        if self.winner is None:
            return {"without a winner"}
        winners = self.agents[self.winner :: self.rules.num_sides]
        return {f"lost by {one}" for one in self.agents if one not in winners}


class Entry(NamedTuple):
    line: int
    offset: int
    outcome: Outcome | None
    """None for a line that is no record."""
    scores: tuple[int, ...]


@functools.cache
def _read_rules(written: str) -> Rules:
    return Rules.preset(**lowercase_keys(json.loads(written)))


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


def _check_sides(rules: Rules, winner: int | None, *all_scores: Sequence[int]) -> None:
    """The engine takes these on trust. Replaying the match tells just what is wrong with them."""
    sides = range(rules.num_sides)
    fit = all(len(one) == len(sides) and max(map(abs, one)) < _TOO_HIGH for one in all_scores)
    if not fit or winner not in (None, *sides):
        raise DominoesError("the result does not fit the table")


def _without_winner(match: WrittenMatch, rules: Rules) -> tuple[State, int | None]:
    rounds = match.start.round_number + len(match.rounds)
    if rounds < rules.max_rounds or not (last := parse_round(match.rounds[-1], rounds)).end:
        return "unfinished", None
    if rounds > 1:
        return "stopped at max_rounds", None
    _check_sides(rules, last.winner)
    before = match.start.scores or [0] * rules.num_sides
    gains = tuple(score - start for score, start in zip(match.scores, before, strict=True))
    return "single round", _round_winner(rules, last.winner, gains)


def _summarise(line: bytes) -> tuple[Outcome | None, tuple[int, ...]]:
    with contextlib.suppress(DominoesError):
        match = _skim(line)
        rules, agents = json.dumps(match.rules), (match.model_extra or {}).get("agents")
        names = tuple(map(str, agents)) if isinstance(agents, list) else ()
        table = _read_rules(rules)
        _check_sides(table, match.winner, match.scores, match.start.scores or match.scores)
        if match.winner is None:
            return _outcome(rules, names, *_without_winner(match, table)), tuple(match.scores)
        return _outcome(rules, names, "finished", match.winner), tuple(match.scores)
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
        self._reading = threading.Lock()
        self.entries = list(_scan(file))
        self._outcomes = Counter(entry.outcome for entry in self.entries)

    def entry(self, number: int) -> Entry:
        if not 1 <= number <= len(self.entries):
            raise DominoesError(f"{self.name} has no match {number}: it holds {len(self.entries)}")
        return self.entries[number - 1]

    def read(self, number: int) -> tuple[Game, Outcome]:
        """One match, replayed and checked against its rules."""
        entry = self.entry(number)
        with self._reading:
            self._file.seek(entry.offset)
            line = self._file.readline(LONGEST_LINE)
        if _summarise(line) != (entry.outcome, entry.scores):
            raise DominoesError(f"{self.name} has changed; run dominoes-rl replay again")
        with error_context(f"{self.name}, line {entry.line}"):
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
