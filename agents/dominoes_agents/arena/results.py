"""The figures that the arena measures, and the header that every file of results has."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from dominoes_env import ENV_VERSION
from dominoes_env.task import Episode

RESULTS_FORMAT = 3
NO_VERDICT = "no verdict"
"""The value of `Result.verdict` when most matches were truncated at `max_rounds`."""


def versions(file_format: int) -> dict[str, Any]:
    """Return the keys with which a file of results begins."""
    return {"format": file_format, "version": version("dominoes-rl"), "env_version": ENV_VERSION}


@dataclass(frozen=True)
class Run:
    """The part of a `Result` that comes from one of an entry's runs, such as one training seed."""

    entry: str
    """The name of the entry that the run belongs to: the result's agent, partner or opponent."""
    number: int
    """The run's number within its entry, counted from 1 in the order given."""
    win_rate: float
    """The win rate of the result's agent, over the matches in which this run played."""
    points_per_round: float
    """The mean lead of the result's agent in those matches, in points per round."""

    def __str__(self) -> str:
        figures = f"{self.win_rate:.1%} won, {self.points_per_round:+.2f} points a round"
        return f"With run {self.number} of {self.entry}: {figures}"


@dataclass(frozen=True)
class Result:
    """The outcome of one pairing: how `agent` did against `opponent`.

    With three or four sides, copies of the opponent play all the other sides.
    """

    agent: str
    """The name of the entry that these figures describe."""
    opponent: str
    """The name of the entry that the agent played against."""
    matches: int
    """The number of matches played, summed over all runs. With `episode="round"`, it counts
    rounds."""
    win_rate: float
    """The fraction of the matches that the agent won, from 0 to 1."""
    win_rate_ci: tuple[float, float]
    """The 95% confidence interval of `win_rate`."""
    points_per_round: float
    """The agent's mean lead in points per round: its side's points minus the other sides' mean."""
    points_per_round_ci: tuple[float, float]
    """The 95% confidence interval of `points_per_round`."""
    fair_share: float
    """The expected win rate between equally strong agents: 1 divided by the number of sides."""
    unfinished: int
    """The number of matches truncated at `max_rounds`. Each counts as `fair_share` of a win."""
    duplicate_gain: float | None
    """The variance reduction from duplicate deals: how many times as many independent matches would
    be needed for the same precision. It is None if it cannot be estimated."""
    drawn: int = 0
    """With `episode="round"`, the number of rounds that nobody won. Each counts as `fair_share` of
    a win."""
    episode: Episode = "match"
    """Whether whole matches or single rounds were played."""
    sequential: bool = False
    """Whether a sequential test was used. If so, the intervals are valid despite early stopping."""
    partner: str | None = None
    """In cross-play, the name of the agent's partner. Otherwise it is None."""
    runs: tuple[Run, ...] = ()
    """The figures of each run, for the entries in this pairing that have several runs. The
    confidence intervals include the variation between runs."""

    @property
    def side(self) -> str:
        """The agent's name, or `agent+partner` if its partner is a different entry."""
        return self.agent if self.partner in (None, self.agent) else f"{self.agent}+{self.partner}"

    def describe_win_rate(self) -> str:
        """Return the win rate and its interval as text, such as `55.0% [52.1, 57.9]`."""
        if self.verdict == NO_VERDICT:
            return NO_VERDICT
        low, high = self.win_rate_ci
        return f"{self.win_rate:.1%} [{100 * low:.1f}, {100 * high:.1f}]"

    def describe_points(self) -> str:
        """Return the points per round and their interval as text, like `+1.20 [+0.80, +1.60]`."""
        low, high = self.points_per_round_ci
        return f"{self.points_per_round:+.2f} [{low:+.2f}, {high:+.2f}]"

    @property
    def verdict(self) -> str:
        """Whether the agent is significantly `"stronger"` or `"weaker"` than its opponent.

        It is `"unclear"` if the interval of the win rate contains `fair_share`, and `NO_VERDICT` if
        most matches were unfinished.
        """
        if 2 * self.unfinished > self.matches:
            return NO_VERDICT
        low, high = self.win_rate_ci
        if low <= self.fair_share <= high:
            return "unclear"
        return "stronger" if low > self.fair_share else "weaker"

    def __str__(self) -> str:
        played = f"{self.matches:,} {'rounds' if self.episode == 'round' else 'matches'}"
        return (
            f"{self.side} against {self.opponent}, over {played}: "
            f"win rate {self.describe_win_rate()}, {self.describe_points()} points a round"
        )


@dataclass(frozen=True)
class Rating:
    """An entry's Elo rating, from a Bradley-Terry model fitted to all pairings."""

    agent: str
    """The entry's name."""
    elo: float
    """The rating in Elo points. The mean over all entries is 0."""
    elo_ci: tuple[float, float]
    """The 95% confidence interval of `elo`."""

    def describe(self) -> str:
        """Return the rating and its interval as text, such as `+35 [+20, +50]`."""
        low, high = self.elo_ci
        return f"{self.elo:+.0f} [{low:+.0f}, {high:+.0f}]"

    def __str__(self) -> str:
        return f"{self.agent}: Elo {self.describe()}"
