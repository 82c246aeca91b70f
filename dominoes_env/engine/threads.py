"""When a batch may use Numba's thread pool, which is neither fork-safe nor re-entrant."""

import functools
import multiprocessing
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numba

from dominoes_env.errors import whole_number

Result = TypeVar("Result")
_pool_in_use = threading.Lock()

if hasattr(os, "register_at_fork"):
    # The pool's threads do not survive a fork, so a child holds the lock for good.
    os.register_at_fork(after_in_child=functools.partial(_pool_in_use.acquire, blocking=False))


def resolve_threads(threads: int | None) -> int:
    """The threads to use: at most one a core, and by default one in a worker process."""
    cores: int = numba.config.NUMBA_NUM_THREADS
    if threads is None:
        return cores if multiprocessing.parent_process() is None else 1
    return min(whole_number("threads", threads, 1, 4096), cores)


@functools.cache
def _start_pool() -> None:
    # Starting sets OpenMP's thread count for the thread that does it, which would undo
    # torch.set_num_threads. So a throwaway thread starts it.
    with ThreadPoolExecutor(1) as starter:
        starter.submit(numba.get_num_threads).result()


def borrow(
    threads: int,
    parallel: Callable[..., Result],
    serial: Callable[..., Result],
    *arguments: Any,
) -> Result:
    """Call `parallel(threads, *arguments)` if the pool is free, else `serial(*arguments)`."""
    if threads == 1 or not _pool_in_use.acquire(blocking=False):
        return serial(*arguments)
    try:
        _start_pool()
        return parallel(threads, *arguments)
    finally:
        _pool_in_use.release()
