"""The backend that uses only Numba's public API, and so can follow Numba's new releases."""

import contextlib
import math
import os
import time
import types
from collections.abc import Callable
from concurrent import futures
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from dominoes_env.jit.arrays import Array
from dominoes_env.jit.intrinsics import fetch_add, is_narrow, widen
from dominoes_env.jit.sources import announce_compiling, fingerprint

_CLAIMS_PER_THREAD = 8
_SECONDS_WORTH_SHARING = 0.0005  # a shorter job is done before other threads can help


def _compile_cached(
    function: Callable[..., Any], source: Callable[..., Any], **more_globals: Any
) -> Any:
    """Compile a copy of `function`, and cache it under the name and fingerprint of `source`.

    Numba's cache watches only the file that defines a function. It names its files after the
    function, though, so with the fingerprint in that name it never finds a stale one.
    """
    copy = types.FunctionType(
        function.__code__,
        function.__globals__ | more_globals if more_globals else function.__globals__,
        argdefs=function.__defaults__,
        closure=function.__closure__,
    )
    copy.__qualname__ = f"{source.__name__}_{fingerprint(source.__module__)[:16]}"
    try:
        return numba.njit(copy, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        return numba.njit(copy, nogil=True, error_model="numpy")


def compile_kernel(function: Callable[..., Any]) -> Any:
    """Return a function that Python can call, and that compiles on its first use."""
    return _compile_cached(function, function)


def awaits_caching(compiled: Any) -> bool:
    """Say no: Numba's own cache does not tell what it holds."""
    return False


def _widening(function: Callable[..., Any], kinds: tuple[Any, ...]) -> Any:
    """Wrap `function` so that it gets narrow integers as int64, as in the tuned backend.

    Numba unrolls no loop over arguments of mixed types, so the wrapper is written out as source.
    """
    names = [f"argument_{index}" for index in range(len(kinds))]
    passed = [
        f"widen({name})" if is_narrow(kind) else name
        for name, kind in zip(names, kinds, strict=True)
    ]
    source = f"lambda {', '.join(names)}: function({', '.join(passed)})"
    return eval(source, {"__name__": __name__, "function": function, "widen": widen})


def compile_helper(function: Callable[..., Any], inline: bool | None) -> Any:
    """Let compiled code call `function`. Numba has no public way to forbid inlining."""
    options = {"error_model": "numpy", "forceinline": bool(inline)}

    @overload(function, jit_options=options, strict=False)  # type: ignore[untyped-decorator]
    def implement(*kinds: Any) -> Any:
        announce_compiling()
        return _widening(function, kinds) if any(map(is_narrow, kinds)) else function

    return function


def llvm_code(function: Callable[..., Any], kinds: tuple[Any, ...]) -> tuple[str, str]:
    """Return a function with all that it calls as LLVM code, and its name there."""
    compiled = numba.cfunc(numba.void(*kinds), error_model="numpy")(function)
    return compiled.inspect_llvm(), compiled.native_name.removeprefix("cfunc.")


_row_function: Any = None  # each copy of `_take_rows` has its own


def _take_rows(next_row: Array, rows: int, claim_size: int, arguments: tuple[Any, ...]) -> int:
    """Claim a few rows at a time and do them, until none is left. Return how many they were."""
    done = 0
    while True:
        first = fetch_add(next_row, claim_size)
        if first >= rows:
            return done
        for row in range(first, min(first + claim_size, rows)):
            _row_function(row, *arguments)
            done += 1


def _new_workers() -> None:
    global _workers
    _workers = futures.ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS)


_workers: futures.ThreadPoolExecutor
_new_workers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_workers)


class _Loop:
    """A compiled loop over `function(row, *arguments)`."""

    def __init__(self, function: Callable[..., None]) -> None:
        row_function = compile_helper(function, inline=True)
        self._take_rows = _compile_cached(_take_rows, function, _row_function=row_function)
        self._seconds_per_row = math.inf

    def run(self, rows: int, threads: int, *arguments: Any) -> None:
        """Do all rows. The caller works too, and waits for no thread that has not started."""
        if threads < 2:
            self._take_rows(np.zeros(1, np.int64), rows, rows + 1, arguments)
            return
        claim_size = rows // (threads * _CLAIMS_PER_THREAD) + 1
        job: tuple[Any, ...] = np.zeros(1, np.int64), rows, claim_size, arguments
        offers = []
        try:
            if rows * self._seconds_per_row > _SECONDS_WORTH_SHARING:
                with contextlib.suppress(RuntimeError):  # no thread starts while Python is exiting
                    for _ in range(threads - 1):
                        offers.append(_workers.submit(self._take_rows, *job))
            start = time.thread_time()
            done = self._take_rows(*job)
            if done:
                self._seconds_per_row = (time.thread_time() - start) / done
        finally:
            for offer in offers:
                if not offer.cancel():
                    offer.result()


def compile_loop(function: Callable[..., None], example: tuple[Any, ...]) -> Callable[..., None]:
    """Compile a loop over `function(row, *arguments)`, with the argument types of `example`."""
    loop = _Loop(function)
    loop.run(0, 1, *example)  # so that no worker has to compile
    return loop.run
