"""Turns Ctrl-C, SIGTERM and SIGHUP into exceptions, and defers them during critical blocks."""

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


class _SignalState(threading.local):
    depth = 0
    """How many `uninterrupted` blocks are open."""
    deferred: KeyboardInterrupt | None = None
    """The signal that came during such a block, and is raised at its end."""
    blocked_for_fork: frozenset[int] = frozenset()
    terminating = False


_state = _SignalState()


def _handle_signal(number: int, frame: FrameType | None) -> None:
    if number == _HANG_UP and _state.terminating:
        return  # the shell and the kernel each send one, and the second must not cut saving short
    callers = (caller.f_code.co_filename for caller, _ in traceback.walk_stack(frame))
    if not _state.depth and any("llvmlite" in caller for caller in callers):
        # The compiler calls back into Python from C, which would swallow the exception.
        threading.Timer(0.01, signal.raise_signal, [number]).start()
        return
    stop = KeyboardInterrupt() if number == signal.SIGINT else Terminated(number)
    _state.terminating |= isinstance(stop, Terminated)
    if not _state.depth:
        raise stop
    _state.deferred = stop


def _block_for_fork() -> None:
    # Python forgets a signal that reaches a child before it has woken, as a pool's SIGTERM can.
    ours = frozenset(
        number for number in _DEFAULT_HANDLERS if signal.getsignal(number) is _handle_signal
    )
    _state.blocked_for_fork = ours - signal.pthread_sigmask(signal.SIG_BLOCK, ours)


def _unblock_after_fork() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _state.blocked_for_fork)


def _restore_handlers_in_child() -> None:
    """A forked child is somebody else's process, and must die of SIGTERM as it would without us."""
    for number, default in _DEFAULT_HANDLERS.items():
        if signal.getsignal(number) is _handle_signal:
            signal.signal(number, default)
    _unblock_after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_block_for_fork,
        after_in_parent=_unblock_after_fork,
        after_in_child=_restore_handlers_in_child,
    )


@contextlib.contextmanager
def stoppable() -> Iterator[None]:
    """Make the signals unwind the stack within this block. SIGTERM and SIGHUP then exit.

    A signal is left alone if the program handles it itself, or ignores it as under nohup.
    """
    in_main = threading.current_thread() is threading.main_thread()
    taken = [
        number
        for number, default in _DEFAULT_HANDLERS.items()
        if in_main and signal.getsignal(number) == default
    ]
    for number in taken:
        signal.signal(number, _handle_signal)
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
            _state.terminating = False


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    """Within `stoppable`, make a signal wait for the end of this short block."""
    _state.depth += 1
    try:
        yield
    finally:
        _state.depth -= 1
        if not _state.depth and _state.deferred:
            stop = _state.deferred
            _state.deferred = None
            raise stop
