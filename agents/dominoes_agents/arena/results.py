"""What the arena finds, and its file format."""

import json
from dataclasses import asdict, dataclass, field
from importlib.metadata import version
from os import PathLike
from typing import Any

from dominoes_env import ENV_VERSION, Rules
from dominoes_env.files import write_file


@dataclass(frozen=True)
class Result:
    """How `agent` fared with `opponent` on every other side. Intervals are at 95%."""

    agent: str
    opponent: str
    matches: int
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

    def describe_win_rate(self) -> str:
        low, high = self.win_rate_ci
        return f"{self.win_rate:.1%} [{100 * low:.1f}, {100 * high:.1f}]"

    def describe_points(self) -> str:
        low, high = self.points_per_round_ci
        return f"{self.points_per_round:+.2f} [{low:+.2f}, {high:+.2f}]"

    @property
    def verdict(self) -> str:
        low, high = self.win_rate_ci
        if low <= self.fair_share <= high:
            return "unclear"
        return "stronger" if low > self.fair_share else "weaker"


@dataclass(frozen=True)
class Rating:
    agent: str
    elo: float
    elo_ci: tuple[float, float]

    def describe(self) -> str:
        return f"{self.elo:+.0f} [{self.elo_ci[0]:+.0f}, {self.elo_ci[1]:+.0f}]"


@dataclass(frozen=True)
class Standings:
    rules: Rules
    agents: list[str]
    seed: int
    matches: int
    """As asked for, in each pairing."""
    complete: bool
    results: list[Result]
    ratings: list[Rating]
    """Strongest first; empty with fewer than three agents."""
    trained_for: dict[str, Rules] = field(default_factory=dict)
    """The agents whose networks were trained under other rules."""
    given_as: dict[str, str] = field(default_factory=dict)
    """What was typed for each entry that has a label."""

    def to_dict(self) -> dict[str, Any]:
        versions = {"version": version("dominoes-rl"), "env_version": ENV_VERSION}
        trained_for = {name: rules.to_dict() for name, rules in self.trained_for.items()}
        written = asdict(self) | {"rules": self.rules.to_dict(), "trained_for": trained_for}
        kept = {key: value for key, value in written.items() if value != {}}
        return {"format": self.rules.file_format, **versions, **kept}

    def write_json(self, path: str | PathLike[str]) -> None:
        write_file(path, json.dumps(self.to_dict(), indent=2) + "\n")
