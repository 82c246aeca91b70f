"""Kernels that do the same work for each of many rows, on several threads."""

import multiprocessing
from collections.abc import Callable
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
    """A function of one row, which is compiled into a loop over all rows on its first call."""

    def __init__(self, function: Callable[..., None]) -> None:
        self.function = function
        self.on_cpu: Callable[..., None] = self._compile_and_run
        """Takes what `__call__` takes. It is quicker by a call, which counts in tiny batches."""

    def __call__(self, rows: int, threads: int, *arguments: Any) -> None:
        """Call `function(row, *arguments)` for each row below `rows`, on the CPU's threads."""
        self.on_cpu(rows, threads, *arguments)

    def _compile_and_run(self, rows: int, threads: int, *arguments: Any) -> None:
        require_jit()
        self.on_cpu = backend.compile_loop(self.function, arguments)
        self.on_cpu(rows, threads, *arguments)


def for_each_row(function: Callable[..., None]) -> RowKernel:
    """Compile `function(row, *arguments)`, to be called as `(rows, threads, *arguments)`.

    Rows must share nothing, so that no result depends on the threads, and must not raise. Every
    call must have the first one's types, with contiguous arrays: checking them would take longer
    than a small batch.
    """
    return RowKernel(function)
