"""Ctrl-C and SIGTERM: both unwind the stack, but not in the middle of what must be whole."""

import contextlib
import os
import signal
import threading
import traceback
from collections.abc import Iterator
from types import FrameType
from typing import Any

_DEFAULT_HANDLERS: dict[int, Any] = {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGTERM: signal.SIG_DFL,
}


class Terminated(KeyboardInterrupt):
    """SIGTERM, which is how schedulers stop a job."""


class _Holds(threading.local):
    depth = 0
    waiting: KeyboardInterrupt | None = None
    over_fork: frozenset[int] = frozenset()


_holds = _Holds()


def _stop(number: int, frame: FrameType | None) -> None:
    stop = Terminated() if number == signal.SIGTERM else KeyboardInterrupt()
    if _holds.depth:
        _holds.waiting = stop
    elif any("llvmlite" in caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame)):
        # The compiler calls back into Python from C, which would swallow the exception.
        threading.Timer(0.01, signal.raise_signal, [number]).start()
    else:
        raise stop


def _hold_for_fork() -> None:
    # Python forgets a signal that reaches a child before it has woken, as a pool's SIGTERM can.
    ours = frozenset(number for number in _DEFAULT_HANDLERS if signal.getsignal(number) is _stop)
    _holds.over_fork = ours - signal.pthread_sigmask(signal.SIG_BLOCK, ours)


def _release_after_fork() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _holds.over_fork)


def _give_back_in_child() -> None:
    """A forked child is somebody else's process, and must die of SIGTERM as it would without us."""
    for number, default in _DEFAULT_HANDLERS.items():
        if signal.getsignal(number) is _stop:
            signal.signal(number, default)
    _release_after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_hold_for_fork,
        after_in_parent=_release_after_fork,
        after_in_child=_give_back_in_child,
    )


@contextlib.contextmanager
def stoppable() -> Iterator[None]:
    """Take both signals, unless the program has its own use for them. SIGTERM then exits."""
    in_main = threading.current_thread() is threading.main_thread()
    taken = [
        number
        for number, default in _DEFAULT_HANDLERS.items()
        if in_main and signal.getsignal(number) == default
    ]
    for number in taken:
        signal.signal(number, _stop)
    try:
        yield
    except Terminated:
        if signal.SIGTERM in taken:
            raise SystemExit(128 + signal.SIGTERM) from None
        raise
    finally:
        for number in taken:
            signal.signal(number, _DEFAULT_HANDLERS[number])


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Within `stoppable`, make a signal wait for the end of this short block."""
    _holds.depth += 1
    try:
        yield
    finally:
        _holds.depth -= 1
        if not _holds.depth and (stop := _holds.waiting):
            _holds.waiting = None
            raise stop
