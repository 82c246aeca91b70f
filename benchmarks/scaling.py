"""How `VectorEnv` scales with threads and games, and how near it is to the cost of its output.

These time the engine itself, so they use `copy=False`. The section `copies` has the default's cost.
"""

import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from benchmarks.jobs import GAMES, random_play
from benchmarks.table import Table
from benchmarks.timing import Effort, Work, measure
from dominoes_env import TABLES, VectorEnv

SMALLEST_AND_LARGEST = ("express-2", "draw-4")
_TRIAL_SECONDS = 0.25  # long enough that waking the second core does not count


def _side_by_side(games: int) -> Work:
    """Two batches on a thread each that never wait for one another: what the cores can give."""
    halves = [random_play(games=games, threads=1, copy=False) for _ in range(2)]

    def work() -> int:
        stop = time.perf_counter() + _TRIAL_SECONDS

        def play(half: Work) -> int:
            decisions = 0
            while time.perf_counter() < stop:
                decisions += half()
            return decisions

        with ThreadPoolExecutor(2) as pool:
            return sum(pool.map(play, halves))

    return work


def two_threads(effort: Effort) -> Table:
    on_one = "decisions/s on one thread, `copy=False`"
    table = Table(["games", on_one, "on two", "ratio", "separate batches"])
    for games in (GAMES, 16 * GAMES):
        works = [random_play(games=games, threads=count, copy=False) for count in (1, 2)]
        works.append(_side_by_side(games))
        one, two, apart = measure(effort, *works, trials=21, seconds=_TRIAL_SECONDS)
        table.add(f"{games:,}", one.median, two.median, two.times(one), apart.times(one))
    return table


def _fill(size: int) -> Work:
    output = np.empty(size, np.int8)

    def fill() -> int:
        output.fill(1)
        return GAMES

    return fill


def output_limit(effort: Effort) -> Table:
    timed = "ns a decision, `copy=False`"
    table = Table(["table", "output bytes a game", "ns to write them", timed, "ratio"])
    for name in SMALLEST_AND_LARGEST:
        size = sum(array.nbytes for array in VectorEnv(TABLES[name], GAMES).reset())
        play = random_play(name, threads=1, copy=False)
        ours, limit = measure(effort, play, _fill(size), trials=15)
        times = 1e9 / limit.median, 1e9 / ours.median
        table.add(f"`{name}`", size / GAMES, *times, limit.times(ours))
    return table


def _peak_bytes(table: str, games: int) -> int:
    """The most memory held at once while a batch is made, reset and stepped."""
    random_play(table, min(games, GAMES))()  # loads the kernels, which is no game's cost
    tracemalloc.start()
    try:
        random_play(table, games, copy=False)()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def _mid_game_play(games: int) -> Work:
    """Games start in step, and only later mix openings, blocked rounds and deals."""
    step = random_play(games=games, copy=False)
    for _ in range(30):
        step()
    return step


def growth(effort: Effort) -> Table:
    memory = [f"peak bytes a game, `{name}`" for name in SMALLEST_AND_LARGEST]
    table = Table(["games", "µs a step, `copy=False`", "ns a decision", *memory])
    sizes = [1, 16, 256, GAMES] if effort.quick else [1, 16, 256, GAMES, 65_536, 1_000_000]
    rates = measure(effort, *map(_mid_game_play, sizes), trials=15)
    for games, rate in zip(sizes, rates, strict=True):
        peaks = [_peak_bytes(name, games) / games for name in SMALLEST_AND_LARGEST]
        table.add(f"{games:,}", 1e6 * games / rate.median, 1e9 / rate.median, *peaks)
    return table
