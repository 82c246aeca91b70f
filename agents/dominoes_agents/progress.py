"""A progress bar, for a terminal or a notebook."""

import random
from typing import Any

_users_chance = random.getstate()  # importing Rich draws a number
from rich import console, live, progress  # noqa: E402

random.setstate(_users_chance)


class _NotebookLive(live.Live):
    """Replaces one output. Rich's own way needs widgets, and Jupyter garbles a terminal's."""

    _output: Any = None

    def refresh(self) -> None:
        from IPython.display import display

        self._output = self._output or display("", display_id=True)  # type: ignore[no-untyped-call]
        self._output.update(self.get_renderable())


def progress_bar(*extra: str) -> progress.Progress:
    """Each `extra` column is a format, such as `{task.fields[status]}`."""
    in_notebook = console.Console().is_jupyter
    screen = console.Console(stderr=True, quiet=in_notebook, force_jupyter=False)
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
