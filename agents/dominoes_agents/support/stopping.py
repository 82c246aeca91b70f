"""Ctrl-C, SIGTERM and SIGHUP unwind the stack, but not in the middle of what must be whole."""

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
_HANG_UP = getattr(signal, "SIGHUP", None)  # Windows has none
if _HANG_UP:
    _DEFAULT_HANDLERS[_HANG_UP] = signal.SIG_DFL


class Terminated(KeyboardInterrupt):
    """SIGTERM, which is how schedulers stop a job, or SIGHUP, which a closed terminal sends."""

    def __init__(self, number: int = signal.SIGTERM) -> None:
        super().__init__()
        self.number = number


class _Holds(threading.local):
    depth = 0
    waiting: KeyboardInterrupt | None = None
    over_fork: frozenset[int] = frozenset()
    terminating = False


_holds = _Holds()


def _stop(number: int, frame: FrameType | None) -> None:
    if number == _HANG_UP and _holds.terminating:
        return  # the shell and the kernel each send one, and the second must not cut saving short
    callers = (caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame))
    if not _holds.depth and any("llvmlite" in caller for caller in callers):
        # The compiler calls back into Python from C, which would swallow the exception.
        threading.Timer(0.01, signal.raise_signal, [number]).start()
        return
    stop = KeyboardInterrupt() if number == signal.SIGINT else Terminated(number)
    _holds.terminating |= isinstance(stop, Terminated)
    if not _holds.depth:
        raise stop
    _holds.waiting = stop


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
    """Take each signal, unless the program has its own use for it or ignores it, as under nohup.

    SIGTERM and SIGHUP then exit.
    """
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
    except Terminated as stop:
        if stop.number in taken:
            raise SystemExit(128 + stop.number) from None
        raise
    finally:
        for number in taken:
            signal.signal(number, _DEFAULT_HANDLERS[number])
        if taken:
            _holds.terminating = False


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
