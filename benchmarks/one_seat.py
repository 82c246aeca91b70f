"""The compiled `make_vec` beside Gymnasium's `SyncVectorEnv` of the same one-seat games."""

from typing import Any

import gymnasium

from benchmarks.table import Table
from benchmarks.timing import Effort, Work, measure
from dominoes_env import ENV_VERSION

GAMES = 1024


def _against_heavy(variant: str, **options: Any) -> Work:
    name = f"dominoes_agents:Dominoes-v{ENV_VERSION}"
    envs = gymnasium.make_vec(name, GAMES, variant=variant, opponent="heavy", **options)
    seen, _ = envs.reset(seed=0)

    def step() -> int:
        nonlocal seen
        seen, *_ = envs.step(seen["action_mask"].view(bool).argmax(axis=1))  # the lowest legal
        return GAMES

    return step


def against_sync_vector_env(effort: Effort) -> Table:
    table = Table(["table", "threads", "learner's steps/s", "`SyncVectorEnv`", "ratio"])
    for variant in ("draw", "express"):
        every_core, one_thread, sync = measure(
            effort,
            _against_heavy(variant),
            _against_heavy(variant, threads=1),
            _against_heavy(variant, vectorization_mode="sync"),
            trials=15,
        )
        for threads, ours in (("all", every_core), ("1", one_thread)):
            table.add(f"`{variant}-2`", threads, ours.median, sync.median, ours.times(sync))
    return table
