"""What the arena finds, and its JSON format."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from os import PathLike
from typing import Any

from pydantic import TypeAdapter

from dominoes_agents.arena.provenance import Provenance
from dominoes_agents.support.overwriting import require_replaceable
from dominoes_env import ENV_VERSION, Rules
from dominoes_env.files import write_file
from dominoes_env.task import Episode

NO_VERDICT = "no verdict"
"""A result's `verdict` where most matches reached `max_rounds`."""


@dataclass(frozen=True)
class Run:
    """A result's figures over the matches that one run of an entry took part in."""

    entry: str
    number: int
    """From 1, in the order given."""
    win_rate: float
    points_per_round: float


@dataclass(frozen=True)
class Result:
    """How `agent` fared with `opponent` on every other side. Intervals are at 95%."""

    agent: str
    opponent: str
    matches: int
    """Of all runs together. With single rounds, each is one round."""
    win_rate: float
    win_rate_ci: tuple[float, float]
    points_per_round: float
    """Own points minus the mean of the other sides'."""
    points_per_round_ci: tuple[float, float]
    fair_share: float
    """The win rate of an agent that equals its opponent."""
    unfinished: int
    """Matches that reached `max_rounds`. Each counts as the fair share of a win."""
    duplicate_gain: float | None
    """How many times more matches this precision would have taken without duplicate deals."""
    drawn: int = 0
    """Single rounds that nobody won. They too count as the fair share."""
    episode: Episode = "match"
    sequential: bool = False
    """Whether the intervals allow for stopping once the pairing is decided."""
    partner: str | None = None
    """In cross-play, who sat opposite `agent`."""
    runs: tuple[Run, ...] = ()
    """Those of each entry here that has several. The intervals include their spread."""

    @property
    def side(self) -> str:
        """The agent's name, with its partner's if that is another."""
        return self.agent if self.partner in (None, self.agent) else f"{self.agent}+{self.partner}"

    def describe_win_rate(self) -> str:
        if self.verdict == NO_VERDICT:
            return NO_VERDICT
        low, high = self.win_rate_ci
        return f"{self.win_rate:.1%} [{100 * low:.1f}, {100 * high:.1f}]"

    def describe_points(self) -> str:
        low, high = self.points_per_round_ci
        return f"{self.points_per_round:+.2f} [{low:+.2f}, {high:+.2f}]"

    @property
    def verdict(self) -> str:
        """`stronger`, `weaker` or `unclear`; or `NO_VERDICT` if most matches were unfinished."""
        if 2 * self.unfinished > self.matches:
            return NO_VERDICT
        low, high = self.win_rate_ci
        if low <= self.fair_share <= high:
            return "unclear"
        return "stronger" if low > self.fair_share else "weaker"


@dataclass(frozen=True)
class Rating:
    """An entry's Bradley-Terry rating in Elo units, with its 95% interval."""

    agent: str
    elo: float
    elo_ci: tuple[float, float]

    def describe(self) -> str:
        return f"{self.elo:+.0f} [{self.elo_ci[0]:+.0f}, {self.elo_ci[1]:+.0f}]"


@dataclass(frozen=True)
class Standings:
    """All that was found at one table: a `Result` for each pairing, and what played."""

    rules: Rules
    agents: list[str]
    seed: int
    matches: int
    """As asked for, in each pairing of runs."""
    complete: bool
    results: list[Result]
    ratings: list[Rating]
    """Strongest first; only from a round robin of three or more entries."""
    trained_for: dict[str, Rules] = field(default_factory=dict)
    """The agents whose networks were trained under other rules."""
    given_as: dict[str, str | list[str]] = field(default_factory=dict)
    """What was typed for each entry that has a label, or for each of its runs."""
    against: list[str] = field(default_factory=list)
    episode: Episode = "match"
    cross_play: bool = False
    sequential: bool = False
    provenance: dict[str, list[list[Provenance]]] = field(default_factory=dict)
    """By entry, and then by run: its agent, or its two partners."""

    @property
    def file_format(self) -> int:
        """1 wherever the first release could have given these results."""
        pooled = any(len(runs) > 1 for runs in self.provenance.values())
        added = pooled or self.against or self.sequential or self.episode != "match"
        return max(2 if added else 1, self.rules.file_format)

    def to_dict(self) -> dict[str, Any]:
        written: dict[str, Any] = _STANDINGS.dump_python(self, exclude_defaults=True)
        written["rules"] = self.rules.to_dict()
        for row, result in zip(written["results"], self.results, strict=True):
            row["verdict"] = result.verdict
        if self.trained_for:
            written["trained_for"] = {name: one.to_dict() for name, one in self.trained_for.items()}
        return versions(self.file_format) | written

    def write_json(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write these standings as `write_json` does."""
        write_json(self, path, overwrite=overwrite)

    def _repr_html_(self) -> str:
        from dominoes_agents.arena.report import notebook_html

        return notebook_html([self])


_STANDINGS = TypeAdapter(Standings)


def versions(file_format: int) -> dict[str, Any]:
    return {"format": file_format, "version": version("dominoes-rl"), "env_version": ENV_VERSION}


def by_table(standings: Standings | Sequence[Standings]) -> Sequence[Standings]:
    return [standings] if isinstance(standings, Standings) else standings


def write_json(
    standings: Standings | Sequence[Standings],
    path: str | PathLike[str],
    *,
    overwrite: bool = False,
) -> None:
    """One table's standings as they are, or those of several under `tables`.

    A file of another kind is replaced only with `overwrite`.
    """
    require_replaceable(path, overwrite, "standings")
    tables = [one.to_dict() for one in by_table(standings)]
    several = {"complete": all(table["complete"] for table in tables), "tables": tables}
    file_format = max(2, *(table["format"] for table in tables))
    written = tables[0] if len(tables) == 1 else versions(file_format) | several
    write_file(path, json.dumps(written, indent=2) + "\n")
