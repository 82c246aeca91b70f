"""The compiled `make_vec` beside Gymnasium's `SyncVectorEnv` of the same one-seat games."""

from benchmarks.jobs import one_seat_play
from benchmarks.table import Table
from benchmarks.timing import Effort, measure


def against_sync_vector_env(effort: Effort) -> Table:
    table = Table(["table", "threads", "learner's steps/s", "`SyncVectorEnv`", "ratio"])
    for variant in ("draw", "express"):
        every_core, one_thread, sync = measure(
            effort,
            one_seat_play(variant),
            one_seat_play(variant, threads=1),
            one_seat_play(variant, vectorization_mode="sync"),
            trials=15,
        )
        for threads, ours in (("all", every_core), ("1", one_thread)):
            table.add(f"`{variant}-2`", threads, ours.median, sync.median, ours.times(sync))
    return table
