"""Spreads long kernel calls over threads. Kernels release the interpreter's lock."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

_PIECES_A_THREAD = 4


def for_slices(work: Callable[[slice], object], count: int, threads: int) -> None:
    """Call `work` on slices that cover `range(count)`."""
    if threads == 1 or count < 2:
        work(slice(0, count))
        return
    size = -(-count // (threads * _PIECES_A_THREAD))
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(work, (slice(start, start + size) for start in range(0, count, size))))
