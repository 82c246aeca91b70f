"""Exchanges lines of text with a child process, which is never left running."""

import contextlib
import itertools
import select
import selectors
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from subprocess import TimeoutExpired
from typing import Any

from dominoes_agents.support.child import Child, end_children
from dominoes_agents.support.commands import COMMAND
from dominoes_env import DominoesError

LONGEST_LINE = 2**16
_LINES_PER_WRITE = 16
_SECONDS_FOR_STATUS = 0.5
_SPARE_LINES = (
    "wrote more lines than it was sent positions. It must answer each with one line, "
    "and write anything else to its error output"
)
_CHILDREN_OF_COMMANDS = weakref.WeakKeyDictionary[contextlib.ExitStack, list[Child]]()


class ProcessError(DominoesError):
    """The child failed, or answered wrongly. The message reads on from the child's name."""


class MismatchedAnswerError(ProcessError):
    """An answer that is well formed but does not fit its question, so it may be another's."""


def _end_with(owner: object, child: Child) -> Callable[[], object]:
    """Arrange for the child to end when `owner` is dropped, and return a way to end it now."""
    if (command := COMMAND.get()) is None:
        return weakref.finalize(owner, end_children, [child])
    # A command saves its results first, and then waits for all of its children together.
    if command not in _CHILDREN_OF_COMMANDS:
        command.callback(end_children, _CHILDREN_OF_COMMANDS.setdefault(command, []))
    _CHILDREN_OF_COMMANDS[command].append(child)
    return weakref.finalize(owner, child.ask_to_end)


class LineProcess:
    """A child process that answers each line with a line.

    It starts when it is first asked, and again after a failure. A copy has its own child.
    """

    def __init__(self, words: list[str], folder: Path, timeout: float, grace: float) -> None:
        self._words = words
        self._folder = folder
        self._timeout = timeout
        self._grace = grace
        self._child: Child | None = None
        self._lock = threading.Lock()
        self._lines_due = 0
        """The number of lines that were sent, less those that came back."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._words, self._folder, self._timeout, self._grace)

    def _running_child(self) -> Child:
        if not (self._child and self._child.is_ours_to_end):
            try:
                self._child = Child(self._words, self._folder, self._grace)
            except OSError as error:
                raise ProcessError(f"could not start: {error}") from None
            self._stop = _end_with(self, self._child)
            self._lines_due = 0
        return self._child

    def ask(self, questions: Iterator[str], count: int, on_answer: Callable[[bytes], None]) -> None:
        """Send all `count` questions without waiting, and call `on_answer` for each in order."""
        with self._lock:
            child = self._running_child()
            try:
                with selectors.DefaultSelector() as pipes:
                    self._exchange(child, pipes, questions, count, on_answer)
            except BaseException as error:
                self._child = None  # answers are still on their way, and would meet other questions
                self._stop()
                if isinstance(error, ProcessError):
                    raise self._with_diagnosis(error, child) from None
                raise

    def _with_diagnosis(self, error: ProcessError, child: Child) -> ProcessError:
        """End the child, since only then is all its output known, and add that to the error."""
        end_children([child])
        is_out_of_step = (
            isinstance(error, MismatchedAnswerError) and child.lines_left > self._lines_due
        )
        cause = _SPARE_LINES if is_out_of_step else error
        last_errors = child.last_errors.strip() or "none"
        return ProcessError(f"{cause}\nIts last error output: {last_errors}")

    def _exchange(
        self,
        child: Child,
        pipes: Any,
        questions: Iterator[str],
        count: int,
        on_answer: Callable[[bytes], None],
    ) -> None:
        """Write questions and read answers as the pipes allow, so that neither side blocks."""
        process = child.process
        unsent = b""
        unfinished = b""  # the start of an answer whose newline has not come yet
        pipes.register(process.stdin, selectors.EVENT_WRITE)
        pipes.register(process.stdout, selectors.EVENT_READ)
        asked = answered = 0
        deadline = time.monotonic() + self._timeout
        while answered < count:
            ready = [key.fileobj for key, _ in pipes.select(deadline - time.monotonic())]
            if process.stdout in ready:
                *lines, unfinished = (unfinished + _read_output(process)).split(b"\n")
                self._lines_due -= len(lines)
                for line in lines[: asked - answered]:
                    on_answer(line)
                    deadline = time.monotonic() + self._timeout
                answered += len(lines)
                if len(unfinished) > LONGEST_LINE:
                    raise ProcessError(f"wrote a line of more than {LONGEST_LINE:,} bytes")
                if answered > asked or (answered == count and unfinished):
                    raise ProcessError(_SPARE_LINES)
            if process.stdin in ready:
                if not unsent:
                    batch = list(itertools.islice(questions, _LINES_PER_WRITE))
                    unsent = "".join(f"{line}\n" for line in batch).encode()
                    asked += len(batch)
                try:
                    unsent = self._send(process, unsent)
                except BrokenPipeError:  # what it did write, and how it ended, say more
                    unsent = b""
                    questions = iter(())
                if not unsent and (asked == count or not batch):
                    pipes.unregister(process.stdin)
            if time.monotonic() > deadline:
                child.kill()
                raise ProcessError(
                    f"gave no answer within its timeout of {self._timeout} s. "
                    "It must end each answer with a newline, and flush it"
                )

    def _send(self, process: Any, lines: bytes) -> bytes:
        """Write some of the lines, and return the rest."""
        # A pipe takes this much whole or not at all, so a stop leaves the child no half of a line.
        whole = lines[: lines.rfind(b"\n", 0, select.PIPE_BUF) + 1] or lines
        written = process.stdin.write(whole) or 0
        self._lines_due += lines.count(b"\n", 0, written)
        return lines[written:]


def _read_output(process: Any) -> bytes:
    if output := process.stdout.read(LONGEST_LINE):
        return bytes(output)
    try:
        status = process.wait(_SECONDS_FOR_STATUS)
    except TimeoutExpired:
        raise ProcessError("closed its output") from None
    how = f"signal {-status}" if status < 0 else f"exit status {status}"
    raise ProcessError(f"ended with {how}")
