"""A progress bar, for a terminal or a notebook."""

from typing import Any

from rich import progress
from rich.console import Console
from rich.live import Live


class _NotebookLive(Live):
    """Replaces one output. Rich's own way needs widgets, and Jupyter garbles a terminal's."""

    _output: Any = None

    def refresh(self) -> None:
        from IPython.display import display

        self._output = self._output or display("", display_id=True)  # type: ignore[no-untyped-call]
        self._output.update(self.get_renderable())


def progress_bar(*extra: progress.ProgressColumn, disable: bool = False) -> progress.Progress:
    in_notebook = Console().is_jupyter
    console = Console(stderr=True, quiet=in_notebook, force_jupyter=False)
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        *extra,
        console=console,
        refresh_per_second=4,
        disable=disable,
    )
    if in_notebook:
        bar.live = _NotebookLive(bar, console=console, redirect_stdout=False, redirect_stderr=False)
    return bar
