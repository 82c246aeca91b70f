"""Lists the matches in a file of records, without replaying them or keeping them in memory."""

import codecs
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

from dominoes_agents.web.viewpoint import Viewpoint, can_show
from dominoes_env import DominoesError, Game, Rules
from dominoes_env.errors import error_context, lowercase_keys
from dominoes_env.match.record_format import WrittenMatch, parse_match, parse_round
from dominoes_env.match.records import LONGEST_LINE, parse_line
from dominoes_env.task import round_winner

State = Literal["finished", "single round", "stopped at max_rounds", "unfinished"]
UNREADABLE = "unreadable"
_BUFFER_BYTES = 2**20
_IMPOSSIBLE_SCORE = 2**14
_round_winner = functools.lru_cache(4096)(round_winner)


@dataclass(frozen=True, eq=False)
class Outcome:
    """Who played what, and who won. Matches that are alike in this share one."""

    rules: Rules
    agents: tuple[str, ...]
    """The names by seat: "Seat 0" and so on where the record names nobody."""
    runs: tuple[int, ...]
    """By seat, which of its agent's runs played. It is empty where the record does not say."""
    state: State
    winner: int | None

    @functools.cached_property
    def table(self) -> str:
        return str(self.rules)

    @property
    def sides(self) -> list[str]:
        """The names of each side's agents, joined."""
        count = self.rules.num_sides
        return [" and ".join(dict.fromkeys(self.agents[side::count])) for side in range(count)]

    def __str__(self) -> str:
        is_round = self.state == "single round"
        if self.winner is None:
            return "level round" if is_round else self.state
        winner = self.sides[self.winner]
        return f"{winner} won the round" if is_round else f"{winner} won"

    @property
    def groups(self) -> set[str]:
        """The filters under which the page's list shows this match."""
        if self.winner is None:
            return {"without a winner"}
        winners = self.agents[self.winner :: self.rules.num_sides]
        return {f"lost by {agent}" for agent in self.agents if agent not in winners}


class Entry(NamedTuple):
    """Where a match lies in the file, and what the list shows of it."""

    line: int
    offset: int
    outcome: Outcome | None
    """None for a line that is no record."""
    scores: tuple[int, ...]


@functools.cache
def _read_rules(written: str) -> Rules:
    return Rules.preset(**lowercase_keys(json.loads(written)))


@functools.cache
def _outcome(
    rules: str, agents: tuple[str, ...], runs: tuple[int, ...], state: State, winner: int | None
) -> Outcome:
    """Return the one `Outcome` that all such matches share. `rules` is JSON, to be hashable."""
    read = _read_rules(rules)
    if len(agents) != read.players:
        agents = tuple(f"Seat {seat}" for seat in range(read.players))
    printable = tuple(name.encode(errors="replace").decode() for name in agents)
    return Outcome(read, printable, runs if len(runs) == read.players else (), state, winner)


def _parse(line: bytes) -> Any:
    return parse_line(line.decode("utf-8-sig", errors="replace"))


def _skim(line: bytes) -> WrittenMatch:
    """Parse a record, if possible without its rounds, which are nearly all of it."""
    start = line.find(b'"rounds":')
    end = line.rfind(b'"scores":')
    if 0 < start < end and b"}]" in line[end - 4 : end]:
        with contextlib.suppress(DominoesError):
            match = parse_match(_parse(line[:start] + b'"rounds":[null],' + line[end:]))
            if match.winner is not None:
                return match
    return parse_match(_parse(line))


def _check_sides(rules: Rules, winner: int | None, *all_scores: Sequence[int]) -> None:
    """Check what the engine takes on trust. Replaying the match tells just what is wrong."""
    scores_fit = all(
        len(scores) == rules.num_sides and max(map(abs, scores)) < _IMPOSSIBLE_SCORE
        for scores in all_scores
    )
    if not scores_fit or winner not in (None, *range(rules.num_sides)):
        raise DominoesError("the result does not fit the table")


def _state_without_winner(match: WrittenMatch, rules: Rules) -> tuple[State, int | None]:
    rounds = match.start.round_number + len(match.rounds)
    if rounds < rules.max_rounds:
        return "unfinished", None
    last = parse_round(match.rounds[-1], rounds)
    if not last.end:
        return "unfinished", None
    if rounds > 1:
        return "stopped at max_rounds", None
    _check_sides(rules, last.winner)
    before = match.start.scores or [0] * rules.num_sides
    gains = tuple(score - start for score, start in zip(match.scores, before, strict=True))
    return "single round", _round_winner(rules, last.winner, gains)


def _extra_list(match: WrittenMatch, key: str) -> list[Any]:
    """Return a list that the arena adds to a record, or an empty one."""
    value = (match.model_extra or {}).get(key)
    return value if isinstance(value, list) else []


def _summarise(line: bytes) -> tuple[Outcome | None, tuple[int, ...]]:
    """Return a line's outcome and scores. A line that is no record has neither."""
    try:
        match = _skim(line)
        written_rules = json.dumps(match.rules)
        rules = _read_rules(written_rules)
        names = tuple(map(str, _extra_list(match, "agents")))
        runs = tuple(run for run in _extra_list(match, "runs") if isinstance(run, int))
        _check_sides(rules, match.winner, match.scores, match.start.scores or match.scores)
        if match.winner is None:
            state, winner = _state_without_winner(match, rules)
        else:
            state, winner = "finished", match.winner
        return _outcome(written_rules, names, runs, state, winner), tuple(match.scores)
    except DominoesError:
        return None, ()


def _scan(file: BinaryIO) -> Iterator[Entry]:
    """Yield an entry for each line that is not blank. An overlong line is read in pieces."""
    line_number = offset = 0
    starts_line = True
    while piece := file.readline(LONGEST_LINE):
        if starts_line:
            line_number += 1
            if not piece.removeprefix(codecs.BOM_UTF8).isspace():
                yield Entry(line_number, offset, *_summarise(piece))
        offset += len(piece)
        starts_line = piece.endswith(b"\n")


class Catalogue:
    """The matches in an open file, numbered from 1.

    A bad line takes a number too, so that mending it changes no other match's.
    """

    def __init__(self, file: BinaryIO, name: str) -> None:
        self._file = file
        self.name = name
        self._reading = threading.Lock()
        self.entries = list(_scan(file))
        self._outcomes = Counter(entry.outcome for entry in self.entries)

    def entry(self, number: int) -> Entry:
        """Return a match's entry, or raise if there is no such match."""
        if not self.entries:
            raise DominoesError(
                f"{self.name} is empty. Records are written by dominoes-rl arena --records FILE"
            )
        if not 1 <= number <= len(self.entries):
            raise DominoesError(f"{self.name} has no match {number}: it holds {len(self.entries)}")
        return self.entries[number - 1]

    def read(self, number: int) -> tuple[Game, Outcome]:
        """Replay one match, and check it against its rules."""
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
        """Say why a match cannot be replayed, if it cannot."""
        try:
            self.read(number)
        except DominoesError as error:
            return str(error)
        return None

    def tables(self) -> list[str]:
        """List the tables at which the matches were played."""
        return list(dict.fromkeys(outcome.table for outcome in self._outcomes if outcome))

    def count_runs(self, agent: str) -> int:
        """Return the number of runs under an agent's label, as far as the file shows them."""
        seated = (zip(one.agents, one.runs, strict=False) for one in self._outcomes if one)
        return max((run for seats in seated for name, run in seats if name == agent), default=1)

    def _groups_at(self, table: str | None, viewpoint: Viewpoint) -> dict[Outcome | None, set[str]]:
        return {
            outcome: outcome.groups if outcome else {UNREADABLE}
            for outcome in self._outcomes
            if table in (None, outcome and outcome.table)
            and (outcome is None or can_show(viewpoint, outcome.agents))
        }

    def group_sizes(self, table: str | None = None, viewpoint: Viewpoint = None) -> dict[str, int]:
        """Count the matches in each group, of those that `select` would list."""
        sizes = Counter[str]()
        for outcome, groups in self._groups_at(table, viewpoint).items():
            sizes.update(dict.fromkeys(groups, self._outcomes[outcome]))
        return dict(sorted(sizes.items()))

    def select(
        self, group: str | None = None, table: str | None = None, viewpoint: Viewpoint = None
    ) -> list[int]:
        """List the numbers of the matches in a group, at a table and with a viewpoint."""
        wanted = {
            outcome
            for outcome, groups in self._groups_at(table, viewpoint).items()
            if group is None or group in groups
        }
        return [number for number, entry in enumerate(self.entries, 1) if entry.outcome in wanted]


@contextlib.contextmanager
def open_catalogue(path: Path) -> Iterator[Catalogue]:
    """Open a file of records. It stays open, so another run may replace it meanwhile."""
    with path.open("rb", _BUFFER_BYTES) as file:
        if file.seekable():
            yield Catalogue(file, str(path))
            return
        with tempfile.TemporaryFile() as copy:  # of a pipe
            shutil.copyfileobj(file, copy)
            copy.seek(0)
            yield Catalogue(copy, str(path))
