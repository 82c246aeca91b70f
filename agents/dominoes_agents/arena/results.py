"""The figures that the arena measures, and the header that every file of results has."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from dominoes_env import ENV_VERSION
from dominoes_env.task import Episode

RESULTS_FORMAT = 3
NO_VERDICT = "no verdict"
"""A result's `verdict` where most matches reached `max_rounds`."""


def versions(file_format: int) -> dict[str, Any]:
    """Return the keys with which a file of results begins."""
    return {"format": file_format, "version": version("dominoes-rl"), "env_version": ENV_VERSION}


@dataclass(frozen=True)
class Run:
    """A result's figures over the matches that one run of an entry took part in."""

    entry: str
    """The name of the entry that has this run. It may be the agent, its partner or its opponent."""
    number: int
    """The run's place in its entry, counted from 1 in the order given."""
    win_rate: float
    """The win rate of the result's agent in those matches."""
    points_per_round: float
    """That agent's lead in points a round in those matches."""


@dataclass(frozen=True)
class Result:
    """How `agent` fared with `opponent` on every other side. Intervals are at 95%."""

    agent: str
    """The name of the entry whose figures these are."""
    opponent: str
    """The name of the entry that it played against."""
    matches: int
    """The matches that all runs played together. With single rounds, each is one round."""
    win_rate: float
    """The share of the matches that the agent won, from 0 to 1."""
    win_rate_ci: tuple[float, float]
    """The confidence interval of `win_rate`."""
    points_per_round: float
    """The points that the agent's side scored in a round, minus the mean of the other sides'."""
    points_per_round_ci: tuple[float, float]
    """The confidence interval of `points_per_round`."""
    fair_share: float
    """The win rate of an agent that equals its opponent."""
    unfinished: int
    """The matches that reached `max_rounds`. Each counts as the fair share of a win."""
    duplicate_gain: float | None
    """How many times more matches this precision would have taken without duplicate deals."""
    drawn: int = 0
    """The single rounds that nobody won. They too count as the fair share."""
    episode: Episode = "match"
    """Whether whole matches or single rounds were played."""
    sequential: bool = False
    """Whether the intervals allow for stopping once the pairing is decided."""
    partner: str | None = None
    """In cross-play, the entry that sat opposite `agent`."""
    runs: tuple[Run, ...] = ()
    """The runs of each entry here that has several. The intervals include their spread."""

    @property
    def side(self) -> str:
        """The agent's name, with its partner's if that is another."""
        return self.agent if self.partner in (None, self.agent) else f"{self.agent}+{self.partner}"

    def describe_win_rate(self) -> str:
        """Return the win rate and its interval as text, such as `55.0% [52.1, 57.9]`."""
        if self.verdict == NO_VERDICT:
            return NO_VERDICT
        low, high = self.win_rate_ci
        return f"{self.win_rate:.1%} [{100 * low:.1f}, {100 * high:.1f}]"

    def describe_points(self) -> str:
        """Return the points a round and their interval as text, such as `+1.20 [+0.80, +1.60]`."""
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
    """An entry's Bradley-Terry rating."""

    agent: str
    """The entry's name."""
    elo: float
    """The rating in Elo units. The entries' mean is 0."""
    elo_ci: tuple[float, float]
    """The 95% confidence interval of `elo`."""

    def describe(self) -> str:
        """Return the rating and its interval as text, such as `+35 [+20, +50]`."""
        low, high = self.elo_ci
        return f"{self.elo:+.0f} [{low:+.0f}, {high:+.0f}]"
