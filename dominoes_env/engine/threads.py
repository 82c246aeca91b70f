"""When a batch may use Numba's thread pool, which is neither fork-safe nor re-entrant."""

import functools
import math
import multiprocessing
import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba

from dominoes_env.errors import whole_number

Result = TypeVar("Result")
_pool_in_use = threading.Lock()
# With fewer games than this, a thread costs more to wake than it saves.
_GAMES_A_THREAD = 256
_GUESSED_SECONDS_A_GAME = 1.5e-7
_MOST_SECONDS_LOST = 0.02
_SHORTEST_REST, _LONGEST_REST = 0.01, 0.25

if hasattr(os, "register_at_fork"):
    # The pool's threads do not survive a fork, so a child holds the lock for good.
    os.register_at_fork(after_in_child=functools.partial(_pool_in_use.acquire, blocking=False))


def resolve_threads(threads: int | None) -> int:
    """The threads to use: at most one a core, and by default one in a worker process."""
    cores: int = numba.config.NUMBA_NUM_THREADS
    if threads is None:
        return cores if multiprocessing.parent_process() is None else 1
    return min(whole_number("threads", threads, 1, 4096), cores)


def threads_for_batch(threads: int | None, games: int) -> int:
    return max(1, min(resolve_threads(threads), games // _GAMES_A_THREAD))


@functools.cache
def _start_pool() -> None:
    # Starting sets OpenMP's thread count for the thread that does it, which would undo
    # torch.set_num_threads. So a throwaway thread starts it.
    with ThreadPoolExecutor(1) as starter:
        starter.submit(numba.get_num_threads).result()


class Pace:
    """Whether the pool is paying for itself at one job.

    Its threads wait for each other by spinning. While other programs hold the cores, each call
    costs a whole time slice, which can be fifty times the work. The job then rests the pool,
    for longer each time that it finds the cores still busy.
    """

    def __init__(self, games: int) -> None:
        self._serial_seconds = games * _GUESSED_SECONDS_A_GAME
        self._lost = self._rest = 0.0
        self._next_rest = _SHORTEST_REST

    @property
    def resting(self) -> bool:
        return self._rest > 0

    def note_parallel(self, seconds: float) -> None:
        # No one call counts for much: it may have compiled the kernel, or met a hiccup.
        loss = min(seconds - self._serial_seconds, 0.4 * _MOST_SECONDS_LOST)
        self._lost = max(self._lost + loss, 0.0)
        if self._lost == 0:
            self._next_rest = _SHORTEST_REST
        elif self._lost > _MOST_SECONDS_LOST:
            # After the rest one more stall is enough, but waking the threads is forgiven.
            self._lost = 0.75 * _MOST_SECONDS_LOST
            self._rest, self._serial_seconds = self._next_rest, math.inf
            self._next_rest = min(2 * self._next_rest, _LONGEST_REST)

    def note_serial(self, seconds: float) -> None:
        self._serial_seconds = min(self._serial_seconds, seconds)
        self._rest -= min(seconds, self._next_rest / 8)


def borrow(
    threads: int,
    parallel: Callable[..., Result],
    serial: Callable[..., Result],
    *arguments: Any,
    pace: Pace | None = None,
) -> Result:
    """Call `parallel(threads, *arguments)` if the pool is of use, else `serial(*arguments)`."""
    start = time.perf_counter()
    if pace and pace.resting:
        result = serial(*arguments)
        pace.note_serial(time.perf_counter() - start)
        return result
    if threads == 1 or not _pool_in_use.acquire(blocking=False):
        return serial(*arguments)
    try:
        _start_pool()
        result = parallel(threads, *arguments)
        if pace:
            pace.note_parallel(time.perf_counter() - start)
        return result
    finally:
        _pool_in_use.release()
