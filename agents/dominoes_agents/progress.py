"""A progress bar, for a terminal or a notebook."""

from rich import progress
from rich.console import Console


def progress_bar(*extra: progress.ProgressColumn, disable: bool = False) -> progress.Progress:
    # A notebook redraws a line as a terminal does, and so needs no widget; it paints stderr red.
    in_notebook = Console().is_jupyter
    console = Console(
        stderr=not in_notebook, force_terminal=in_notebook or None, force_jupyter=False
    )
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        *extra,
        console=console,
        refresh_per_second=4,
        disable=disable,
    )
