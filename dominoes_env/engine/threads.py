"""Runs a kernel over many rows on several threads.

Each thread starts on a share of its own, the same in every call so that it stays in its cache, and
then takes rows from the others. The caller never waits for a thread to wake: on busy cores, or with
a short job, it simply does all the rows itself.
"""

import multiprocessing
import operator
import os
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from dominoes_env.engine.bits import fetch_add, widen
from dominoes_env.engine.compiler import helper, inline, kernel
from dominoes_env.engine.state import Array
from dominoes_env.errors import whole_number

# With fewer games than this, a thread costs more to wake than it saves.
_GAMES_A_THREAD = 256
_CLAIMS_A_SHARE = 32
_SPINS_BEFORE_SLEEP = 20_000
# A job has one cache line for each thread's count of claimed rows, and one for the rows done.
_CACHE_LINE_WORDS = 16
_ALONE = np.zeros((1, _CACHE_LINE_WORDS), np.int64)

_jobs: queue.SimpleQueue[tuple[Any, ...]] = queue.SimpleQueue()
_workers: list[threading.Thread] = []


def _forget_workers() -> None:
    global _jobs, _workers
    _jobs, _workers = queue.SimpleQueue(), []


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_workers)


def resolve_threads(threads: int | None, games: int | None = None) -> int:
    """The threads to use: at most one a core, and by default one in a worker process."""
    most: int = numba.config.NUMBA_NUM_THREADS
    most = most if games is None else max(min(most, games // _GAMES_A_THREAD), 1)
    if threads is None:
        return most if multiprocessing.parent_process() is None else 1
    return min(whole_number("threads", threads, 1, 4096), most)


def _work() -> None:
    while True:
        operator.call(*_jobs.get())


@helper
def _claim(job: Array, thread: int, count: int, done: int) -> tuple[int, int]:
    """Report `done` more rows, and get some that no thread has taken yet."""
    threads = len(job) - 1
    if threads == 0:
        return done, count
    fetch_add(job[threads], 0, done)
    size = count // (threads * _CLAIMS_A_SHARE) + 1
    for offset in range(threads):
        owner = (thread + offset) % threads
        first = count * owner // threads + fetch_add(job[owner], 0, size)
        stop = count * (owner + 1) // threads
        if first < stop:
            return first, first + size if first + size < stop else stop
    for _ in range(_SPINS_BEFORE_SLEEP * (thread == 0)):
        if fetch_add(job[threads], 0, 0) == count:
            break
    return 0, 0


def for_each_row(function: Callable[..., None]) -> Callable[..., None]:
    """Compile `function(row, *arguments)`, to be called as `(rows, threads, *arguments)`.

    Rows must share nothing, so that no result depends on the threads. Every call must have the
    first one's types, with contiguous arrays: checking them would take longer than a small batch.
    """
    for_row = inline(function)

    def take_rows(job: Array, thread: int, count: int, arguments: tuple[Any, ...]) -> None:
        first = stop = widen(0)
        while True:
            first, stop = _claim(job, thread, count, stop - first)
            if first == stop:
                return
            for row in range(first, stop):
                for_row(row, *arguments)

    dispatcher: Any = kernel(take_rows, source=function)
    compiled: Any = None

    def run(count: int, threads: int, *arguments: Any) -> None:
        nonlocal compiled
        compiled = compiled or dispatcher.compile(numba.typeof((_ALONE, 0, count, arguments)).types)
        if threads < 2:
            compiled(_ALONE, 0, count, arguments)
            return
        while len(_workers) < threads - 1:
            _workers.append(threading.Thread(target=_work, daemon=True))
            _workers[-1].start()
        job = np.zeros((threads + 1, _CACHE_LINE_WORDS), np.int64)
        try:
            for thread in range(1, threads):
                _jobs.put((compiled, job, thread, count, arguments))
        finally:
            compiled(job, 0, count, arguments)
            while job[threads, 0] < count:
                time.sleep(0.0001)

    return run
