"""Progress bars and result tables for the terminal."""

from collections.abc import Sequence

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from dominoes_agents.arena import Rating, Result
from dominoes_env import Rules


def progress_bar(*extra: progress.ProgressColumn, disable: bool = False) -> progress.Progress:
    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        *extra,
        console=Console(stderr=True),
        refresh_per_second=4,
        disable=disable,
    )


def _print_table(
    names: Sequence[str], figures: Sequence[str], rows: Sequence[Sequence[str]]
) -> None:
    table = Table(
        *(Column(name, overflow="fold") for name in names),
        *(Column(name, justify="right", no_wrap=True) for name in figures),
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )
    for row in rows:
        table.add_row(*map(Text, row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def print_results(rules: Rules, results: Sequence[Result]) -> None:
    print(f"{rules}, with 95% intervals. The fair share of matches is {1 / rules.num_sides:.1%}.")
    rows = [
        (
            one.agent,
            one.opponent,
            f"{one.matches:,}",
            one.describe_win_rate(),
            one.describe_points(),
        )
        for one in results
    ]
    _print_table(("agent", "opponent"), ("matches", "won", "points a round"), rows)
    if unfinished := sum(result.unfinished for result in results):
        print(f"{unfinished:,} matches reached max_rounds; each counts as the fair share of a win.")


def print_ratings(ratings: Sequence[Rating]) -> None:
    _print_table(("agent",), ("Elo",), [(rating.agent, rating.describe()) for rating in ratings])
