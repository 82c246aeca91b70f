"""Shows a progress bar in a terminal or a notebook. A broken stream does not stop the work."""

import io
import random
import sys
from collections.abc import Callable
from typing import Any, TextIO, cast

_random_state = random.getstate()  # importing Rich draws a number
from rich import console, live, progress  # noqa: E402

random.setstate(_random_state)


class LossyStream:
    """Passes text on until its stream fails, as a closed pipe does, and then drops it."""

    def __init__(self, stream: TextIO | None) -> None:
        self._stream = stream or io.StringIO()  # a process may be started with its streams closed
        self.failure: OSError | None = None

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., Any], *arguments: str) -> None:
        try:
            if not self.failure:
                action(*arguments)
        except OSError as error:
            self.failure = error

    @property
    def closed(self) -> bool:
        return self.failure is not None or self._stream.closed

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _NotebookLive(live.Live):
    """Redraws one notebook output. Rich needs widgets for that, and Jupyter garbles ANSI codes."""

    _output: Any = None

    def refresh(self) -> None:
        from IPython.display import display

        self._output = self._output or display("", display_id=True)  # type: ignore[no-untyped-call]
        self._output.update(self.get_renderable())


def progress_bar(*extra: str) -> progress.Progress:
    """Make a progress bar. Each `extra` column is a format, such as `{task.fields[status]}`."""
    in_notebook = console.Console().is_jupyter
    errors = cast(TextIO, LossyStream(sys.stderr))
    screen = console.Console(file=errors, quiet=in_notebook, force_jupyter=False)
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        *(progress.TextColumn(one, markup=False) for one in extra),
        console=screen,
        refresh_per_second=4,
    )
    if in_notebook:
        bar.live = _NotebookLive(bar, console=screen, redirect_stdout=False, redirect_stderr=False)
    return bar
