"""Timing that survives a machine whose speed drifts: many short trials, taken in turn."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.table import figure

TRIAL_SECONDS = 0.06
Work = Callable[[], int]
"""Does a little work, and returns how many units, such as decisions, it was."""


@dataclass(frozen=True)
class Effort:
    quick: bool = False
    repeat: int = 1

    def count(self, usual: int) -> int:
        """How many trials, deals or the like to run where a full run has `usual`."""
        return min(usual, 2) if self.quick else usual * self.repeat


@dataclass(frozen=True)
class Rate:
    """Units a second, in each trial."""

    trials: list[float]

    @property
    def median(self) -> float:
        return statistics.median(self.trials)

    def times(self, other: "Rate") -> str:
        """How many times the other's rate this is: the median over neighbouring trials."""
        ratios = [own / theirs for own, theirs in zip(self.trials, other.trials, strict=True)]
        return f"{figure(statistics.median(ratios))}×"


def rate_of(work: Work, seconds: float) -> float:
    """Do some work for that long, and at least once. Return its units a second."""
    units = 0
    start = time.perf_counter()
    while (elapsed := time.perf_counter() - start) < seconds or not units:
        units += work()
    return units / elapsed


def measure(
    effort: Effort, *works: Work, trials: int = 31, seconds: float = TRIAL_SECONDS
) -> list[Rate]:
    """The rate of each work, after an untimed call that compiles it."""
    for work in works:
        work()
    laps = [[rate_of(work, seconds) for work in works] for _ in range(effort.count(trials))]
    return [Rate(list(rates)) for rates in zip(*laps, strict=True)]
