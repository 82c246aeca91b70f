"""The life of a child process: its error output is shown, and it gets time to end, but ends."""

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

_ERRORS_KEPT, _BYTES_A_READ = 2000, 2**16
_SECONDS_A_LOOK, _SECONDS_UNANNOUNCED, _SECONDS_FOR_LAST_ERRORS = 0.01, 2, 1


def _show(text: str) -> None:
    # Our own error output may be gone, as after a hang-up, and the child must still be heard out.
    with contextlib.suppress(OSError, ValueError):
        print(text, end="", file=sys.stderr, flush=True)


class Child:
    """A process in a session of its own, so that it is stopped by us and not by the terminal.

    One thread passes its error output on, and another sees to its end. Both start with it, since
    it may have to end at the interpreter's exit, when no thread can be started.
    """

    def __init__(self, words: list[str], folder: Path, grace: float) -> None:
        pipes: Any = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "bufsize": 0}
        process: Any = Popen(words, cwd=folder, start_new_session=True, **pipes)
        os.set_blocking(process.stdin.fileno(), False)
        self.process = process
        self.last_errors = ""
        self.lines_left = 0
        """How many it wrote that nobody had read when it was asked to end, or wrote after that."""
        self._command, self._grace, self._parent = shlex.join(words), grace, os.getpid()
        self._asked_to_end = queue.SimpleQueue[None]()  # unlike an event, safe in a finaliser
        self._ended = threading.Event()
        self._relay = threading.Thread(target=self._pass_errors_on, daemon=True)
        self._relay.start()
        threading.Thread(target=self._end_when_asked, daemon=True).start()

    @property
    def is_ours_to_end(self) -> bool:
        """A fork must leave its parent's child alone."""
        return os.getpid() == self._parent and not self._ended.is_set()

    def ask_to_end(self) -> None:
        """Close its input. After its grace it is killed, with all that it has started."""
        self._asked_to_end.put(None)

    def kill(self) -> None:
        if self.is_ours_to_end:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.process.pid, signal.SIGKILL)

    def _pass_errors_on(self) -> None:
        """In whole lines, since a progress bar takes what is flushed in mid-line for markup."""
        with io.BufferedReader(self.process.stderr) as errors:
            while line := errors.readline(_BYTES_A_READ):
                text = line.decode(errors="replace").removesuffix("\n") + "\n"
                self.last_errors = (self.last_errors + text)[-_ERRORS_KEPT:]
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
        quiet_seconds = min(self._grace, _SECONDS_UNANNOUNCED)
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
        """Its output is read meanwhile, or a full pipe would hold it up."""
        output, deadline = self.process.stdout, time.monotonic() + seconds
        os.set_blocking(output.fileno(), False)
        while True:
            has_ended = self.process.poll() is not None
            written = output.read(_BYTES_A_READ) or b""
            self.lines_left += written.count(b"\n")
            if (has_ended and not written) or time.monotonic() > deadline:
                return has_ended
            if not written:
                time.sleep(_SECONDS_A_LOOK)


def end_children(children: Sequence[Child]) -> None:
    """Let them end side by side, and wait for that. An interruption kills them all at once."""
    running = [child for child in children if child.is_ours_to_end]
    try:
        for child in running:
            child.ask_to_end()
        for child in running:
            child._ended.wait()
    finally:
        for child in running:
            child.kill()
