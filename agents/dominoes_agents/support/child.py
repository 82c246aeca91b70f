"""Starts a child process, shows its error output, and makes sure that it ends."""

import contextlib
import io
import os
import queue
import shlex
import signal
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from subprocess import PIPE, Popen
from typing import Any

_ERROR_CHARACTERS_KEPT = 2000
_BYTES_PER_READ = 2**16
_POLL_SECONDS = 0.01
_SECONDS_BEFORE_NOTICE = 2
_SECONDS_FOR_LAST_ERRORS = 1


def _show(text: str) -> None:
    # Our own error output may be gone, as after a hang-up, but the child's must still be read.
    with contextlib.suppress(OSError, ValueError):
        print(text, end="", file=sys.stderr, flush=True)


class Child:
    """A process in a session of its own, so that it is stopped by us and not by the terminal.

    One thread passes its error output on, and another sees to its end. Both start with it, since
    it may have to end at the interpreter's exit, when no thread can be started.
    """

    def __init__(self, words: list[str], folder: Path, grace: float) -> None:
        process: Any = Popen(
            words,
            cwd=folder,
            start_new_session=True,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            bufsize=0,
        )
        os.set_blocking(process.stdin.fileno(), False)
        self.process = process
        self.last_errors = ""
        self.lines_left = 0
        """The number of its output lines that were still unread once it was asked to end."""
        self._command = shlex.join(words)
        self._grace = grace
        self._parent = os.getpid()
        self._asked_to_end = queue.SimpleQueue[None]()  # unlike an event, safe in a finaliser
        self._ended = threading.Event()
        self._relay = threading.Thread(target=self._relay_errors, daemon=True)
        self._relay.start()
        threading.Thread(target=self._end_when_asked, daemon=True).start()

    @property
    def is_ours_to_end(self) -> bool:
        """Whether it still runs and this process started it. A fork must leave it alone."""
        return os.getpid() == self._parent and not self._ended.is_set()

    def ask_to_end(self) -> None:
        """Close its input. If it outlasts its grace period, kill it and all that it started."""
        self._asked_to_end.put(None)

    def wait_for_end(self) -> None:
        self._ended.wait()

    def kill(self) -> None:
        if self.is_ours_to_end:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def _relay_errors(self) -> None:
        """Show whole lines only, since a progress bar takes a partial line for markup."""
        with io.BufferedReader(self.process.stderr) as errors:
            while line := errors.readline(_BYTES_PER_READ):
                text = line.decode(errors="replace").removesuffix("\n") + "\n"
                self.last_errors = (self.last_errors + text)[-_ERROR_CHARACTERS_KEPT:]
                _show(text)

    def _end_when_asked(self) -> None:
        self._asked_to_end.get()
        try:
            self.process.stdin.close()
            self._wait_out_grace()
        finally:
            self.kill()
            self.process.wait()
            self.process.stdout.close()
            self._relay.join(_SECONDS_FOR_LAST_ERRORS)
            self._ended.set()

    def _wait_out_grace(self) -> None:
        quiet_seconds = min(self._grace, _SECONDS_BEFORE_NOTICE)
        if self._ends_within(quiet_seconds):
            return
        if self._grace > quiet_seconds:
            _show(f"Waiting for {self._command} to end. Ctrl-C kills it.\n")
        if not self._ends_within(self._grace - quiet_seconds):
            _show(
                f"{self._command} was killed {self._grace:g} s after its input was closed. "
                "If it needs longer to end, give it the option grace=SECONDS.\n"
            )

    def _ends_within(self, seconds: float) -> bool:
        """Wait for it to end, reading its output so that a full pipe cannot block it."""
        output = self.process.stdout
        deadline = time.monotonic() + seconds
        os.set_blocking(output.fileno(), False)
        while True:
            has_ended = self.process.poll() is not None
            written = output.read(_BYTES_PER_READ) or b""
            self.lines_left += written.count(b"\n")
            if (has_ended and not written) or time.monotonic() > deadline:
                return has_ended
            if not written:
                time.sleep(_POLL_SECONDS)


def end_children(children: Sequence[Child]) -> None:
    """Ask the children to end, and wait for all. An interruption kills them at once."""
    running = [child for child in children if child.is_ours_to_end]
    try:
        for child in running:
            child.ask_to_end()
        for child in running:
            child.wait_for_end()
    finally:
        for child in running:
            child.kill()
