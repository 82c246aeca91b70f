"""Kernels that do the same work for each of many rows, on several threads."""

import multiprocessing
from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numba

from dominoes_env.errors import whole_number
from dominoes_env.jit.backend import backend
from dominoes_env.jit.compiler import require_jit

# With fewer cheap rows than this, a thread costs more to wake than it saves.
_ROWS_PER_THREAD = 256


def resolve_threads(threads: int | None, rows: int | None = None) -> int:
    """Return how many threads to use: at most one a core, and by default one in a worker process.

    Give the number of `rows` if each is so little work that a small job is quicker on one thread.
    """
    most: int = numba.config.NUMBA_NUM_THREADS
    if rows is not None:
        most = max(min(most, rows // _ROWS_PER_THREAD), 1)
    if threads is None:
        return most if multiprocessing.parent_process() is None else 1
    return min(whole_number("threads", threads, 1, 4096), most)


class RowKernel:
    """A function of one row, which is compiled into a loop over all rows on its first call.

    `kernel(rows, threads, *arguments)` calls `function(row, *arguments)` for each row below `rows`,
    on the CPU's threads.
    """

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        self.__module__ = function.__module__
        self._run: Callable[..., None] = self._compile_and_run

    # A method that called `_run` would cost the smallest batches a seventh of their speed.
    __call__: Any = property(attrgetter("_run"))

    def __reduce__(self) -> str:
        return self.function.__name__  # pickled and copied by its name, as a function is

    def _compile_and_run(self, rows: int, threads: int, *arguments: Any) -> None:
        require_jit()
        self._run = backend.compile_loop(self.function, arguments)
        self._run(rows, threads, *arguments)


def for_each_row(function: Callable[..., None]) -> RowKernel:
    """Compile `function(row, *arguments)`, to be called as `(rows, threads, *arguments)`.

    Rows must share nothing, so that no result depends on the threads, and must not raise. Every
    call must have the first one's types, with contiguous arrays: checking them would take longer
    than a small batch.
    """
    return RowKernel(function)
