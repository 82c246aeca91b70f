"""From starting Python to the first step, with and without compiled kernels on disk."""

import tempfile
from pathlib import Path

from benchmarks.processes import HERE, RELEASE, python, release
from benchmarks.table import Table
from benchmarks.timing import Effort, Work, measure

FIRST_STEPS = {
    "`env()`": """
import dominoes_env
env = dominoes_env.env()
env.reset(seed=0)
env.step(env.last()[0]["action_mask"].argmax())
""",
    "`VectorEnv`, 4,096 games": """
from dominoes_env import TABLES, VectorEnv
envs = VectorEnv(TABLES["draw-2"], 4096, seed=0)
envs.reset()
envs.step(envs.sample_actions())
""",
}


def _process(code: str, checkout: Path = HERE, **variables: str) -> Work:
    def run() -> int:
        with python(code, checkout, **variables) as process:
            if process.wait():
                raise RuntimeError("the first step failed")
        return 1

    return run


def warm_start(effort: Effort) -> Table:
    programs = map(_process, ["import numba, pettingzoo", *FIRST_STEPS.values()])
    bare, *rates = measure(effort, *programs, trials=7, seconds=0)
    table = Table(["first step of", "seconds", "`import numba, pettingzoo`", "ratio"])
    for name, rate in zip(FIRST_STEPS, rates, strict=True):
        table.add(name, 1 / rate.median, 1 / bare.median, bare.times(rate))
    return table


def _with_an_empty_cache(code: str, checkout: Path) -> Work:
    def run() -> int:
        with tempfile.TemporaryDirectory() as cache:
            return _process(code, checkout, NUMBA_CACHE_DIR=cache)()

    return run


def first_compilation(effort: Effort) -> Table:
    table = Table(["first step of", "seconds with an empty cache", RELEASE, "ratio"])
    for name, code in list(FIRST_STEPS.items())[: 1 if effort.quick else None]:
        works = (_with_an_empty_cache(code, checkout) for checkout in (HERE, release()))
        ours, theirs = measure(effort, *works, trials=3, seconds=0)
        table.add(name, 1 / ours.median, 1 / theirs.median, theirs.times(ours))
    return table
