"""How fast training runs beside sb3-contrib, and whether its memory stays flat."""

import itertools
import statistics
import sys
import tempfile
import time
from typing import Any

from benchmarks.table import Table, figure
from benchmarks.timing import Effort
from dominoes_env import TABLES

_USUAL_STEPS = 3_000_000  # about what `make train` gets through


def against_maskable_ppo(effort: Effort) -> Table:
    import gymnasium
    from sb3_contrib import MaskablePPO

    from dominoes_agents.learning import Config, train

    peer = MaskablePPO("MultiInputPolicy", gymnasium.make("dominoes_agents:Dominoes-v0"), seed=0)
    peer.get_env().reset()  # compiles the kernels
    own_steps = own_seconds = peer_seconds = 0.0
    for trial in range(effort.count(3)):
        start = time.perf_counter()
        peer.learn(peer.n_steps * (1 if effort.quick else 2), reset_num_timesteps=False)
        peer_seconds += time.perf_counter() - start
        with tempfile.TemporaryDirectory() as folder:
            config = Config(
                algorithm="ppo", steps=1 if effort.quick else 600_000, seed=trial, evaluations=1
            )
            learner = train(TABLES["draw-2"], config, folder)
        own_steps += learner.steps
        own_seconds += learner.seconds
    ours, theirs = own_steps / own_seconds, peer.num_timesteps / peer_seconds
    table = Table(["table", "decisions/s", "`MaskablePPO`", "ratio"])
    table.add("`draw-2`", ours, theirs, f"{figure(ours / theirs)}×")
    return table


def _overhead(width: int, steps: int, settings: dict[str, Any]) -> tuple[float, float]:
    """A run's decisions a second, and its time over that of the same calls of its bare network."""
    import torch
    from torch import nn

    from dominoes_agents.learning import Config, train

    calls: list[tuple[int, bool]] = []

    class Mlp(nn.Sequential):
        def __init__(self, observation_size: int, num_actions: int) -> None:
            first, second = nn.Linear(observation_size, width), nn.Linear(width, width)
            super().__init__(first, nn.ReLU(), second, nn.ReLU(), nn.Linear(width, num_actions))

        def forward(self, observations: Any, masks: Any) -> Any:
            calls.append((len(observations), torch.is_grad_enabled()))
            return super().forward(observations.clamp(max=2))

    config = Config(network=Mlp, steps=steps, evaluations=1, evaluation_matches=2, **settings)
    with tempfile.TemporaryDirectory() as folder:
        learner = train("draw-2", config, folder)
    observations = torch.ones(max(calls)[0], learner.network[0].in_features)
    with learner.own_threads():
        start = time.perf_counter()
        for rows, has_gradient in list(calls):
            with torch.set_grad_enabled(has_gradient):
                scores = learner.network(observations[:rows], None)
            if has_gradient:
                learner.network.zero_grad()
                scores.backward(scores.detach())
        bare_seconds = time.perf_counter() - start
    return learner.steps / learner.seconds, learner.seconds / bare_seconds


def against_bare_network(effort: Effort) -> Table:
    """Training a user's MLP, beside the forward and backward passes that it makes."""
    table = Table(["MLP", "algorithm", "optimiser", "decisions/s", "time ÷ the network's own"])
    _overhead(8, 1, {"algorithm": "playouts"})  # compiles the kernels
    ways = ("ppo", "muon"), ("ppo", "adam"), ("playouts", "muon")
    for width, (algorithm, optimiser) in itertools.product((128, 512), ways):
        settings = {"algorithm": algorithm, "optimiser": optimiser}
        steps = 1 if effort.quick else 2**24 // width
        trials = [_overhead(width, steps, settings) for _ in range(effort.count(3))]
        rate, ratio = map(statistics.median, zip(*trials, strict=True))
        table.add(f"{width}×{width}", f"`{algorithm}`", optimiser, rate, f"{figure(ratio)}×")
    return table


def peak_bytes() -> int:
    """The most memory that this process has held so far."""
    import resource  # Unix only, and every section imports this module

    bytes_a_unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_a_unit


def memory() -> Table:
    """The process's peak memory over ten times the usual run."""
    from dominoes_agents.learning import Config, Learner, train

    table = Table(["decisions", "peak MB"])

    def note(learner: Learner) -> None:
        if learner.steps >= (len(table.rows) + 1) * _USUAL_STEPS:
            table.add(learner.steps, peak_bytes() / 1e6)

    with tempfile.TemporaryDirectory() as folder:
        train(
            TABLES["draw-2"],
            Config(algorithm="ppo", steps=10 * _USUAL_STEPS, threads=1),
            folder,
            report=note,
        )
    return table


if __name__ == "__main__":
    print(memory())
