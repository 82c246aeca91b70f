"""Training and playing networks: beside the last release, and on a busy machine."""

import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.processes import HERE, PRINT_PEAK_MB, RELEASE, python, release, worker
from benchmarks.table import Table
from benchmarks.timing import Effort, Rate

_TRAINING = """
import tempfile
from torch import nn
from dominoes_agents.learning import Config, train
from dominoes_env import TABLES

class Own(nn.Sequential):
    def __init__(self, observation_size, num_actions):
        hidden = nn.Linear(observation_size, 256), nn.ReLU(), nn.Linear(256, 256), nn.ReLU()
        super().__init__(*hidden, nn.Linear(256, num_actions))

    def forward(self, observations, masks):
        return super().forward(observations.clamp(max=2))

def rate():
    with tempfile.TemporaryDirectory() as folder:
        usual = dict(algorithm="ppo", evaluations=1, evaluation_matches=2)
        config = Config(**usual, threads={threads}, {settings})
        learner = train(TABLES["draw-2"], config, folder)
    return learner.steps / learner.seconds
"""
_ARENA = """
import time
from dominoes_agents.arena import run_arena
from dominoes_env import TABLES

def rate():
    start = time.perf_counter()
    run_arena([{agent!r}, "counter"], TABLES["draw-2"], {matches}, threads={threads})
    return {matches} / (time.perf_counter() - start)
"""
_JOBS = {
    "training, decisions/s": (_TRAINING, {"settings": "steps=200_000"}),
    "training 256×128": (_TRAINING, {"settings": "steps=60_000, hidden=(256, 128)"}),
    "training a user's 256×256": (_TRAINING, {"settings": "steps=150_000, network=Own"}),
    "`ppo` against `counter`, matches/s": (_ARENA, {"agent": "ppo", "matches": 4000}),
}
_FIRST_MOVE = """
from dominoes_agents import load_agent
from dominoes_env import TABLES, Game

game = Game(TABLES["draw-2"], seed=0, leader=0)
load_agent("generalist", game.rules).choose(game.view(0))
"""
_FIRST_TRAINING = """
import contextlib, io
from dominoes_agents.cli import main

with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
    main(["train", "--algorithm=ppo", "--steps=1", "--out=run"])
print(open("run/curve.csv").readlines()[-1].split(",")[1])
"""
# Each prints a line once it is at work.
_LOADS = {
    "alone": "print()",
    "beside a busy loop": "print(flush=True)\nwhile True: pass",
    "beside another run": """
from dominoes_agents.learning import Config, train
from dominoes_env import TABLES
config = Config(algorithm="ppo", minutes=60)
train(TABLES["draw-2"], config, report=lambda learner: print(flush=True))
""",
}


@contextlib.contextmanager
def _in_turns(job: str, *sides: tuple[Path, int | None]) -> Iterator[Callable[[int], list[Rate]]]:
    """Measures a job's rate over some laps, for each checkout and number of threads."""
    code, settings = _JOBS[job]
    with contextlib.ExitStack() as stack:
        workers = [
            stack.enter_context(worker(code.format(threads=threads, **settings), checkout))
            for checkout, threads in sides
        ]

        def measure(laps: int) -> list[Rate]:
            rates = [[rate() for rate in workers] for _ in range(laps)]
            return [Rate(list(own)) for own in zip(*rates, strict=True)]

        yield measure


def against_the_release(effort: Effort) -> Table:
    table = Table(["with default threads", "now", RELEASE, "ratio"])
    for job in _JOBS:
        with _in_turns(job, (HERE, None), (release(), None)) as measure:
            now, before = measure(effort.count(5))
        table.add(job, now.median, before.median, now.times(before))
    return table


def beside_other_work(effort: Effort) -> Table:
    """The default threads' rate over that of one thread under the same load."""
    table = Table(["default threads ÷ one thread", *_LOADS])
    for job in _JOBS:
        ratios = []
        with _in_turns(job, (HERE, None), (HERE, 1)) as measure:
            for load in _LOADS.values():
                with python(load) as other:
                    other.stdout.readline()
                    default, one = measure(effort.count(3))
                ratios.append(default.times(one))
        table.add(job, *ratios)
    return table


def _timed(code: str, checkout: Path, **variables: str) -> tuple[float, float]:
    """The seconds of a new process, and the number that it prints."""
    start = time.perf_counter()
    with python(code, checkout, **variables) as process:
        printed = float(process.communicate()[0])
    return time.perf_counter() - start, printed


def first_move(effort: Effort) -> Table:
    laps = [
        [
            *_timed(_FIRST_MOVE + PRINT_PEAK_MB, HERE),
            *_timed(_FIRST_MOVE + PRINT_PEAK_MB, release()),
        ]
        for _ in range(1 + effort.count(5))
    ]
    rates = [Rate(list(column[1:])) for column in zip(*laps, strict=True)]  # the first compiles
    table = Table(["a first move of `generalist`", "now", RELEASE, "ratio"])
    for name, now, before in zip(("seconds", "peak MB"), rates[:2], rates[2:], strict=True):
        table.add(name, now.median, before.median, now.times(before))
    return table


def first_training(effort: Effort) -> Table:
    """One rollout, with two evaluations and the closing matches, on an empty cache."""
    outside = []
    for checkout in (HERE, release()):
        with tempfile.TemporaryDirectory() as cache:
            seconds, on_the_clock = _timed(_FIRST_TRAINING, checkout, NUMBA_CACHE_DIR=cache)
        outside.append(Rate([seconds - on_the_clock]))
    table = Table(["a first `train`", "now", RELEASE, "ratio"])
    now, before = outside
    table.add("seconds outside its clock", now.median, before.median, now.times(before))
    return table
