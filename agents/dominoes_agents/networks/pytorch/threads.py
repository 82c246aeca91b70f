"""Keeps torch's threads to the cores that are free.

They spin at a barrier after every operation, so one thread that has lost its core to another
program stalls them all: training then runs several times slower than on a single thread.
On two cores beside one busy loop, this module makes training two to three times as quick.
"""

import contextlib
import os
import time
from collections.abc import Iterator
from contextvars import ContextVar

import psutil
import torch

_SECONDS_A_LOOK = 0.25
_BORROWABLE = 0.3  # the share of a core that others may use while it still counts as free


class _FreeCores:
    """The cores that were lately idle or ours."""

    def __init__(self) -> None:
        self._last, self._count = self._look(), os.cpu_count() or 1

    @staticmethod
    def _look() -> tuple[float, float]:
        cores = psutil.cpu_times(percpu=True)
        allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else range(len(cores))
        idle = sum(core.idle for number, core in enumerate(cores) if number in allowed)
        return time.monotonic(), idle + time.process_time()

    def __call__(self) -> int:
        if time.monotonic() - self._last[0] > _SECONDS_A_LOOK:
            (before, had), (now, has) = self._last, (look := self._look())
            self._last, self._count = look, max(int((has - had) / (now - before) + _BORROWABLE), 1)
        return self._count


free_cores = _FreeCores()
_limits: ContextVar[tuple[int, int] | None] = ContextVar("torch_threads", default=None)


@contextlib.contextmanager
def torch_threads(fixed: int | None = None) -> Iterator[None]:
    """Within it torch has `fixed` threads, or as many of its usual ones as have a free core.

    Inside another it keeps to that one's limits, and looks at the cores again.
    """
    usual, outer = torch.get_num_threads(), _limits.get()
    least, most = outer or ((fixed, fixed) if fixed else (1, usual))
    token = _limits.set((least, most))
    try:
        _use(most if least == most else min(free_cores(), most))
        yield
    finally:
        _limits.reset(token)
        if outer is None:
            _use(usual)


def _use(threads: int) -> None:
    if threads != torch.get_num_threads():  # setting them empties torch's caches
        torch.set_num_threads(threads)
