"""The decorators that mark a function for compiling."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from dominoes_env.errors import SetupError
from dominoes_env.jit.backend import backend

Function = TypeVar("Function", bound=Callable[..., Any])


def require_jit(*arguments: Any, **keywords: Any) -> None:
    """Raise if Numba is switched off, since kernels cannot run as Python."""
    if numba.config.DISABLE_JIT:
        raise SetupError(
            "NUMBA_DISABLE_JIT is set, but dominoes-rl runs only as compiled code. "
            "Unset it, or set it to 0"
        )


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk."""
    if numba.config.DISABLE_JIT:
        return cast(Function, require_jit)  # it fails on use, where a command can report the error
    return cast(Function, backend.compile_kernel(function))


def awaits_caching(compiled: Any) -> bool:
    """Whether another process could save this one time by compiling a `kernel` into the cache."""
    return backend.awaits_caching(compiled)


def helper(function: Function) -> Function:
    """Mark a function that only compiled code calls, which takes far less time to compile."""
    return cast(Function, backend.compile_helper(function, inline=None))


def inline(function: Function) -> Function:
    """Mark a `helper` that is always merged into its callers."""
    return cast(Function, backend.compile_helper(function, inline=True))


def never_inline(function: Function) -> Function:
    """Mark a `helper` that stays out of its callers, so that it slows none that skips it."""
    return cast(Function, backend.compile_helper(function, inline=False))
