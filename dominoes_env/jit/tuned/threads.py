"""The tuned backend's thread pool, which runs a kernel over many rows.

Each thread starts on a share of its own, and then takes rows from the far ends of the others, so
that from call to call a row stays in one cache. The caller never waits for a thread to wake: on
busy cores, or with a short job, it simply does all the rows itself. A worker stays in compiled code
for a moment after a job, so that one call after another costs neither a wake nor the GIL.
"""

import functools
import os
import queue
import threading
import time
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from dominoes_env.jit.arrays import Array
from dominoes_env.jit.intrinsics import fetch_add, swap
from dominoes_env.jit.tuned.calls import call_packed, pack_call
from dominoes_env.jit.tuned.pipeline import compile_helper, compile_kernel

_MOST_THREADS = 256
_CLAIMS_PER_SHARE = 32
_SPINS_BEFORE_SLEEP = 100_000
_CACHE_LINE_WORDS = 16

_JOB = np.dtype(
    [
        ("unfinished", np.int64, _CACHE_LINE_WORDS),  # shares on offer or being worked on
        ("offered", np.int64, (_MOST_THREADS, _CACHE_LINE_WORDS)),  # 1 until a share is taken
        # Rows of each share: from its front in the low half of a word, and its back in the high.
        ("claimed", np.int64, (_MOST_THREADS, _CACHE_LINE_WORDS)),
        ("count", np.int64),
        ("threads", np.int64),
        ("call", np.int64, 2048),
    ]
)


@functools.partial(compile_helper, inline=None)
def _take_share(job: Any, share: int) -> bool:
    """Do a share's rows and then any that are left in the others. Say whether they were all."""
    count, threads = job.count, job.threads
    done = 0
    size = count // (threads * _CLAIMS_PER_SHARE) + 1
    for offset in range(threads):
        owner = (share + offset) % threads
        start, stop = count * owner // threads, count * (owner + 1) // threads
        while True:
            claimed = fetch_add(job.claimed[owner], size << 32 * (offset > 0))
            front, back = start + (claimed & 0xFFFF_FFFF), stop - (claimed >> 32)
            if front >= back:
                break
            rows = min(size, back - front)
            first = back - rows if offset else front
            call_packed(job.call, first, first + rows)
            done += rows
    fetch_add(job.unfinished, -1)
    return bool(done == count)


@compile_kernel
def _serve(jobs: Array, share: int) -> None:
    """A worker takes its share of each job, until none has come for a moment."""
    job = jobs[0]
    idle = 0
    if swap(job.offered[share], 0) and _take_share(job, share):
        return  # to do every row on waking, it has taken the caller's core, and must not spin on it
    while idle < _SPINS_BEFORE_SLEEP:
        idle += 1
        if swap(job.offered[share], 0):
            _take_share(job, share)
            idle = 0


@compile_kernel
def _finish(jobs: Array) -> bool:
    """The caller takes all that is still on offer, and says whether the others finished soon."""
    job = jobs[0]
    idle = 0
    for share in range(job.threads):
        if swap(job.offered[share], 0):
            _take_share(job, share)
    while idle < _SPINS_BEFORE_SLEEP and fetch_add(job.unfinished, 0):
        idle += 1
    return idle < _SPINS_BEFORE_SLEEP


class _Crew:
    """The worker threads, and the one job that they can have at a time."""

    def __init__(self) -> None:
        self.jobs = np.zeros(1, _JOB)
        self.lock = threading.Lock()
        self._unfinished = self.jobs["unfinished"][0]
        self._bells: list[queue.SimpleQueue[None]] = []  # one for each worker, to wake it

    def _work(self, share: int, bell: queue.SimpleQueue[None]) -> None:
        while True:
            bell.get()
            _serve(self.jobs, share)

    def _wait(self) -> None:
        while self._unfinished[0] and not _finish(self.jobs):
            time.sleep(0.0001)
        self._arguments: tuple[Any, ...] = ()

    def share(self, offer: Any, count: int, threads: int, arguments: tuple[Any, ...]) -> None:
        """Have `offer` post a job, wake the workers, and work on it until it is done."""
        # If Ctrl-C has cut a wait short, the last job goes on, and needs its arguments kept.
        self._wait()
        while len(self._bells) < threads - 1:
            _serve(self.jobs, 0)  # so that no worker has to compile
            bell = queue.SimpleQueue[None]()
            self._bells.append(bell)
            threading.Thread(target=self._work, args=(len(self._bells), bell), daemon=True).start()
        self._arguments = arguments
        try:
            offer(self.jobs, threads, count, arguments)
            for bell in self._bells[: threads - 1]:
                if bell.empty():
                    bell.put(None)
            _finish(self.jobs)
        finally:
            self._wait()


_crew = _Crew()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_crew.__init__)  # type: ignore[misc]


def compile_loop(function: Callable[..., None], example: tuple[Any, ...]) -> Callable[..., None]:
    """Compile a loop over `function(row, *arguments)`, with the argument types of `example`."""
    for_row = compile_helper(function, inline=True)

    @functools.partial(compile_helper, inline=False)
    def do_rows(first: int, stop: int, arguments: tuple[Any, ...]) -> None:
        for row in range(first, stop):
            for_row(row, *arguments)

    def do_or_offer(jobs: Array, threads: int, count: int, arguments: tuple[Any, ...]) -> None:
        if threads < 2:
            do_rows(0, count, arguments)
            return
        job = jobs[0]
        pack_call(job.call, do_rows, arguments)
        job.count, job.threads, job.unfinished[0] = count, threads, threads
        for share in range(threads):
            job.claimed[share, 0] = 0
        for share in range(threads):
            swap(job.offered[share], 1)

    dispatcher = compile_kernel(do_or_offer, source=function)
    compiled = dispatcher.compile(numba.typeof((_crew.jobs, 0, 0, example)).types)

    def run(rows: int, threads: int, *arguments: Any) -> None:
        # While the workers serve another caller, this one works alone.
        if threads < 2 or not _crew.lock.acquire(blocking=False):
            compiled(_crew.jobs, 1, rows, arguments)
            return
        try:
            _crew.share(compiled, rows, min(threads, _MOST_THREADS), arguments)
        finally:
            _crew.lock.release()

    return run
