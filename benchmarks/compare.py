"""Times the same jobs under two conditions, each in a process of its own, in alternating trials."""

import contextlib
import io
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.jobs import JOBS, SECONDS
from benchmarks.processes import HERE, importing_from, python
from benchmarks.table import Table
from benchmarks.timing import Effort, Rate

FAILED = "failed"
# It takes the jobs from this checkout, and the packages that they time from the side's.
_WORKER = """
import os, sys
answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)  # what a job prints is no answer

sys.path.insert(0, {here!r})
import benchmarks
del sys.path[0]
import dominoes_agents, dominoes_env
from benchmarks.jobs import JOBS

for package in (dominoes_agents, dominoes_env):
    assert package.__file__.startswith({checkout!r}), package.__name__ + " is not in that commit"
trial = JOBS[{job!r}].prepare({threads})
print(0, file=answers, flush=True)
for _ in sys.stdin:
    print(trial(), file=answers, flush=True)
"""
# Each prints a line once it is at work.
_LOADS = {
    "alone": "print()",
    "beside a busy loop": "print(flush=True)\nwhile True: pass",
    "beside another run": """
from dominoes_agents.learning import Config, train
config = Config(algorithm="ppo", minutes=60)
train("draw-2", config, report=lambda learner: print(flush=True))
""",
}


class JobError(Exception):
    """A job's process ended early. Its traceback is on standard error."""


@dataclass(frozen=True)
class Side:
    """The conditions under which a job runs."""

    checkout: Path = HERE
    threads: int | None = None
    variables: dict[str, str] = field(default_factory=dict)


def check_out(commit: str, clone: Path = HERE) -> Path:
    """Copy a commit's files into `build/`. They are kept, with the kernels that they compile."""
    git = ["git", "-C", str(clone)]
    find = ["rev-parse", "--quiet", "--verify", "--end-of-options", f"{commit}^{{commit}}"]
    full_hash = subprocess.run([*git, *find], capture_output=True, text=True).stdout.strip()
    if not full_hash:
        raise LookupError(f"this clone has no commit {commit!r}")
    folder = clone / "build" / full_hash
    if not folder.is_dir():
        folder.parent.mkdir(exist_ok=True)
        archive = subprocess.check_output([*git, "archive", "--format=zip", full_hash])
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            zipfile.ZipFile(io.BytesIO(archive)).extractall(Path(scratch, "files"))
            Path(scratch, "files").rename(folder)
    return folder


def _answer(worker: subprocess.Popen[str]) -> float:
    line = worker.stdout.readline()
    if not line:
        raise JobError
    return float(line)


@contextlib.contextmanager
def _workers(job: str, *sides: Side) -> Iterator[Callable[[int], list[Rate]]]:
    """Prepare a job on each side. Yield a function that takes some trials on each in turn."""
    with contextlib.ExitStack() as stack:
        workers = []
        for side in sides:
            code = _WORKER.format(
                here=str(HERE), checkout=str(side.checkout), job=job, threads=side.threads
            )
            variables = importing_from(side.checkout) | side.variables
            workers.append(stack.enter_context(python(code, **variables)))
        for worker in workers:
            _answer(worker)  # it is ready

        def measure(trials: int) -> list[Rate]:
            rates = [Rate([]) for _ in workers]
            for _ in range(trials):
                for worker, rate in zip(workers, rates, strict=True):
                    print(file=worker.stdin, flush=True)
                    rate.trials.append(_answer(worker))
            return rates

        yield measure


def compare(effort: Effort, jobs: Sequence[str], sides: dict[str, Side]) -> Table:
    """A row for each job, whose last column is the first side's speed over the second's."""
    table = Table(["job", "unit", *sides, "speed ratio"])
    for name in jobs:
        job = JOBS[name]
        try:
            with _workers(name, *sides.values()) as measure:
                first, second = measure(effort.count(job.trials))
        except JobError:
            table.add(f"`{name}`", job.unit, "", "", FAILED)
        else:
            figures = [first.median, second.median]
            if job.unit == SECONDS:
                figures = [1 / rate for rate in figures]
            table.add(f"`{name}`", job.unit, *figures, first.times(second))
        print(f"{name}: {table.rows[-1][-1]}", file=sys.stderr, flush=True)
    return table


def plain_against_tuned(effort: Effort) -> Table:
    """What the mode for untested releases of Numba costs."""
    jobs = ["env", "batch-4096", "batch-65536", "arena-counter", "compile-env", "compile-batch"]
    sides = {
        "plain": Side(variables={"DOMINOES_PLAIN_NUMBA": "1"}),
        "tuned": Side(variables={"DOMINOES_PLAIN_NUMBA": "0"}),
    }
    return compare(effort, jobs[: effort.count(len(jobs))], sides)


def beside_other_work(effort: Effort) -> Table:
    """The default threads' rate over that of one thread under the same load."""
    jobs = ["arena-ppo", "train-ppo", "train-wide", "train-own"]
    table = Table(["default threads ÷ one thread", *_LOADS])
    for job in jobs[: effort.count(len(jobs))]:
        ratios = []
        with _workers(job, Side(), Side(threads=1)) as measure:
            for load in _LOADS.values():
                with python(load, **importing_from(HERE)) as other:
                    other.stdout.readline()
                    default, one = measure(effort.count(3))
                ratios.append(default.times(one))
        table.add(f"`{job}`", *ratios)
    return table
