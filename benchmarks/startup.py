"""From starting Python to the first step, with and without compiled kernels on disk."""

import functools
import statistics

from benchmarks.jobs import FIRST_BATCH_STEP, FIRST_ENV_STEP, FIRST_MOVE
from benchmarks.processes import PRINT_PEAK_MB, run_python, seconds_of
from benchmarks.table import Table
from benchmarks.timing import Effort, measure

_FIRST_STEPS = {"`env()`": FIRST_ENV_STEP, "`VectorEnv`, 4,096 games": FIRST_BATCH_STEP}


def _run_once(code: str) -> int:
    run_python(code)
    return 1


def warm_start(effort: Effort) -> Table:
    programs = ["import numba, pettingzoo", *_FIRST_STEPS.values()]
    works = [functools.partial(_run_once, code) for code in programs]
    bare, *rates = measure(effort, *works, trials=7, seconds=0)
    table = Table(["first step of", "seconds", "`import numba, pettingzoo`", "ratio"])
    for name, rate in zip(_FIRST_STEPS, rates, strict=True):
        table.add(name, 1 / rate.median, 1 / bare.median, bare.times(rate))
    return table


def first_compilation(effort: Effort) -> Table:
    table = Table(["first step of", "seconds with an empty cache"])
    for name, code in list(_FIRST_STEPS.items())[: 1 if effort.quick else None]:
        seconds = [seconds_of(code, empty_cache=True) for _ in range(effort.count(3))]
        table.add(name, statistics.median(seconds))
    return table


def first_move(effort: Effort) -> Table:
    run_python(FIRST_MOVE)  # compiles
    runs = [run_python(FIRST_MOVE + PRINT_PEAK_MB) for _ in range(effort.count(5))]
    seconds, printed = zip(*runs, strict=True)
    table = Table(["first move of", "seconds", "peak MB"])
    table.add("`generalist`", statistics.median(seconds), statistics.median(map(float, printed)))
    return table
