"""The games and the trainer on a CUDA GPU, beside Pgx on the same one. It takes about five minutes.

Pgx is optional. It runs in a process of its own, since JAX would take most of the GPU's memory.
"""

import sys
import tempfile
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

import torch
from torch import nn

from benchmarks.processes import HERE, importing_from, python
from benchmarks.table import Table
from benchmarks.timing import Effort, Rate, Work, measure, rate_of
from dominoes_agents.arena import run_arena
from dominoes_agents.learning import Config, Learner, TensorEnv, train

_STEPS_A_CALL = 16
_TRIAL_SECONDS = 0.2
_PEERS = (4096, "tic_tac_toe"), (65_536, "tic_tac_toe"), (2**20, "leduc_holdem")
_PGX_TRIALS = """
import sys
from benchmarks.batch import pgx_play
from benchmarks.timing import rate_of
work = pgx_play({name!r}, {games}, {platform!r})
work()
for _ in sys.stdin:
    print(rate_of(work, {seconds}), flush=True)
"""


class Wide(nn.Sequential):
    """A user's MLP on the plain observation."""

    def __init__(self, observation_size: int, num_actions: int) -> None:
        hidden = nn.Linear(observation_size, 512), nn.ReLU(), nn.Linear(512, 512), nn.ReLU()
        super().__init__(*hidden, nn.Linear(512, num_actions))

    def forward(self, observations: torch.Tensor, masks: torch.Tensor) -> torch.Tensor:
        return super().forward(observations.clamp(max=2))


_TRAINING: dict[str, dict[str, Any]] = {
    "`ppo`, 256×128": {"algorithm": "ppo", "hidden": (256, 128)},
    "`ppo`, 256×128, bfloat16": {"algorithm": "ppo", "hidden": (256, 128), "bfloat16": True},
    "`ppo`, a user's 512×512 MLP": {"algorithm": "ppo", "network": Wide},
    "the same in bfloat16": {"algorithm": "ppo", "network": Wide, "bfloat16": True},
    "`dmc`": {"algorithm": "dmc"},
    "`playouts`": {"algorithm": "playouts"},
}
_QUICK = {"num_envs": 64, "rollout_steps": 16, "evaluation_matches": 2}


def _random_play(games: int, device: str, as_graph: bool) -> Work:
    envs = TensorEnv("express-2", games, seed=0, device=device, check=False)
    envs.reset()

    def steps() -> None:
        for _ in range(_STEPS_A_CALL):
            envs.step(envs.sample_actions())

    steps()  # loads the kernels, which a graph cannot capture
    run = steps
    if as_graph:
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            steps()
        run = graph.replay

    def work() -> int:
        run()
        assert envs.illegal.item() == 0  # which waits for the device
        return _STEPS_A_CALL * games

    return work


def _beside_pgx(
    effort: Effort, works: list[Work], name: str, games: int, device: str
) -> list[Rate]:
    """The rates of our works and then Pgx's, from trials taken in turn."""
    code = _PGX_TRIALS.format(name=name, games=games, platform=device, seconds=_TRIAL_SECONDS)
    laps = []
    with python(code, XLA_PYTHON_CLIENT_PREALLOCATE="false", **importing_from(HERE)) as peer:
        for _ in range(effort.count(9)):
            print(file=peer.stdin, flush=True)
            if not (answer := peer.stdout.readline()):
                return []  # its error has been shown, such as that this JAX has no CUDA
            laps.append([*(rate_of(work, _TRIAL_SECONDS) for work in works), float(answer)])
    return [Rate(list(rates)) for rates in zip(*laps, strict=True)]


def games_against_pgx(effort: Effort, device: str) -> Table:
    table = Table(["games", "launched", "decisions/s", "Pgx", "its game", "ratio"])
    ways = {"one by one": False} | ({"as a CUDA graph": True} if device == "cuda" else {})
    for games, name in _PEERS[:1] if effort.quick else _PEERS:
        works = [_random_play(games, device, as_graph) for as_graph in ways.values()]
        if find_spec("pgx") and (rates := _beside_pgx(effort, works, name, games, device)):
            *ours, theirs = rates
            for way, own in zip(ways, ours, strict=True):
                table.add(f"{games:,}", way, own.median, theirs.median, name, own.times(theirs))
        else:
            ours = measure(effort, *works, trials=9, seconds=_TRIAL_SECONDS)
            for way, own in zip(ways, ours, strict=True):
                table.add(f"{games:,}", way, own.median, "not measured", name, "")
    return table


def _train(effort: Effort, device: str, table: str, seconds: float, **settings: Any) -> Learner:
    """The clock starts after a first rollout, which loads the kernels and warms the GPU up."""
    settings |= {"device": device, "evaluations": 1} | (_QUICK if effort.quick else {})
    length = {"steps": 1} if effort.quick else {"minutes": seconds / 60}
    with tempfile.TemporaryDirectory() as folder:
        train(table, Config(steps=1, **settings), f"{folder}/first")
        return train(table, Config(**length, **settings), f"{folder}/timed")


def training_speed(effort: Effort, device: str) -> Table:
    """Beside the same settings on this machine's cores, where the other defaults differ."""
    table = Table(["training on `draw-2`", "decisions/s", "on the CPU", "ratio"])
    for label, settings in _TRAINING.items():
        in_float32 = {name: one for name, one in settings.items() if name != "bfloat16"}
        runs = (
            _train(effort, device, "draw-2", 6, **settings),
            _train(effort, "cpu", "draw-2", 2, **in_float32),
        )
        ours, cpus = (Rate([run.steps / run.seconds]) for run in runs)
        table.add(label, ours.median, cpus.median, ours.times(cpus))
    return table


def a_minute_from_scratch(effort: Effort, device: str) -> Table:
    table = Table(["a minute at `express-pairs`", "decisions", "won against `generalist`"])
    for algorithm in ("playouts", "ppo"):
        learner = _train(effort, device, "express-pairs", 60, algorithm=algorithm)
        agents, matches = [learner.agent(), "generalist"], effort.count(4000)
        [result] = run_arena(agents, "express-pairs", matches, seed=20270102).results
        low, high = result.win_rate_ci
        won = f"{result.win_rate:.1%} [{low:.1%}, {high:.1%}] of {result.matches:,}"
        table.add(f"`{algorithm}`", learner.steps, won)
    return table


def tables(effort: Effort, device: str = "cuda") -> Iterator[Table]:
    for section in (games_against_pgx, training_speed, a_minute_from_scratch):
        yield section(effort, device)


def run(effort: Effort) -> None:
    if not torch.cuda.is_available():
        sys.exit("benchmarks gpu: torch finds no CUDA GPU")
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}")
    for table in tables(effort):
        print(f"\n{table}", flush=True)
