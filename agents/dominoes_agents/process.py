"""A child process that answers lines of text, and is never left behind."""

import contextlib
import itertools
import os
import selectors
import signal
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired
from typing import Any

from dominoes_agents.answers import AgentError
from dominoes_agents.caller import COMMAND

LONGEST_LINE = 2**16
_ERRORS_KEPT, _LINES_A_WRITE, _SECONDS_TO_EXIT = 2000, 16, 0.5


def _end(child: Any, parent: int) -> None:
    """The end of its input asks it to stop. All that it has started goes with it."""
    if os.getpid() != parent:  # a fork must leave its parent's child alone
        return
    with child:
        try:
            child.stdin.close()
            with contextlib.suppress(TimeoutExpired):
                child.wait(_SECONDS_TO_EXIT)
        finally:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)


class LineProcess:
    """It starts when it is first asked, and again after a failure. A copy has its own child."""

    def __init__(self, words: list[str], folder: Path, timeout: float) -> None:
        self._words, self._folder, self._timeout = words, folder, timeout
        self._parent, self._errors, self._lock = 0, b"", threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._words, self._folder, self._timeout)

    def _start(self) -> None:
        pipes: Any = {"stdin": PIPE, "stdout": PIPE, "stderr": PIPE, "bufsize": 0}
        try:
            self._child: Any = Popen(self._words, cwd=self._folder, start_new_session=True, **pipes)
        except OSError as error:
            raise AgentError(f"could not start: {error}") from None
        self._parent, self._errors = os.getpid(), b""
        self._stop = weakref.finalize(self, _end, self._child, self._parent)
        if command := COMMAND.get():
            command.callback(self._stop)
        pipe: Any
        for pipe in (self._child.stdin, self._child.stderr):
            os.set_blocking(pipe.fileno(), False)

    def ask(self, questions: Iterator[str], count: int, take: Callable[[bytes], None]) -> None:
        """Send all `count` questions without waiting, and hand each answer to `take` in order."""
        with self._lock:
            if self._parent != os.getpid() or not self._stop.alive:
                self._start()
            try:
                with selectors.DefaultSelector() as pipes:
                    self._exchange(pipes, questions, count, take)
            except AgentError as error:
                self._read_errors()
                said = self._errors.decode(errors="replace").strip() or "none"
                self._stop()
                raise AgentError(f"{error}\nIts last error output: {said}") from None
            except BaseException:  # answers are still on their way, and would meet other questions
                self._stop()
                raise

    def _read_errors(self) -> bool:
        """Whether more may come."""
        said = self._child.stderr.read(2**20)
        self._errors = (self._errors + (said or b""))[-_ERRORS_KEPT:]
        return bool(said != b"")

    def _exchange(
        self, pipes: Any, questions: Iterator[str], count: int, take: Callable[[bytes], None]
    ) -> None:
        child, unsent, unfinished = self._child, b"", b""
        pipes.register(child.stdin, selectors.EVENT_WRITE)
        for pipe in (child.stdout, child.stderr):
            pipes.register(pipe, selectors.EVENT_READ)
        asked, answered, deadline = 0, 0, time.monotonic() + self._timeout
        while answered < count:
            ready = [key.fileobj for key, _ in pipes.select(deadline - time.monotonic())]
            if child.stderr in ready and not self._read_errors():
                pipes.unregister(child.stderr)
            if child.stdout in ready:
                *lines, unfinished = (unfinished + self._read_output()).split(b"\n")
                for line in lines[: asked - answered]:
                    take(line)
                    deadline = time.monotonic() + self._timeout
                answered += len(lines)
                if len(unfinished) > LONGEST_LINE:
                    raise AgentError(f"wrote a line of more than {LONGEST_LINE:,} bytes")
                if answered + bool(unfinished and answered == count) > asked:
                    raise AgentError("wrote more lines than it was sent positions")
            if child.stdin in ready:
                if not unsent:
                    some = list(itertools.islice(questions, _LINES_A_WRITE))
                    unsent, asked = "\n".join([*some, ""]).encode(), asked + len(some)
                try:
                    unsent = unsent[child.stdin.write(unsent) or 0 :]
                except BrokenPipeError:  # what it did write, and how it ended, say more
                    unsent, questions = b"", iter(())
                if not unsent and (asked == count or not some):
                    pipes.unregister(child.stdin)
            if time.monotonic() > deadline:
                raise AgentError(
                    f"gave no answer within its timeout of {self._timeout} s. "
                    "It must end each answer with a newline, and flush it"
                )

    def _read_output(self) -> bytes:
        if output := self._child.stdout.read(LONGEST_LINE):
            return bytes(output)
        try:
            status = self._child.wait(_SECONDS_TO_EXIT)
        except TimeoutExpired:
            raise AgentError("closed its output") from None
        how = f"signal {-status}" if status < 0 else f"exit status {status}"
        raise AgentError(f"ended with {how}")
