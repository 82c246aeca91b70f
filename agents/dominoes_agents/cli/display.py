"""Progress bars and result tables for the terminal."""

from collections.abc import Sequence

from rich import box, progress
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from dominoes_agents.arena import Result, Standings, wording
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


def _print_sheet(sheet: wording.Sheet) -> None:
    if not sheet.rows:
        return
    table = Table(
        *(Column(Text(name), overflow="fold") for name in sheet.names),
        *(
            # A matrix may be too wide for one line a cell, and must then wrap and not be cut.
            Column(Text(name), justify="right", overflow="fold", no_wrap=len(sheet.names) > 1)
            for name in sheet.figures
        ),
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )
    for row in sheet.rows:
        table.add_row(*map(Text, row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def print_results(rules: Rules, results: Sequence[Result]) -> None:
    share = f"{wording.episodes(results)} is {1 / rules.num_sides:.1%}"
    print(f"{rules}, with 95% intervals. The fair share of {share}.")
    _print_sheet(wording.pairings_sheet(results))
    _print_sheet(wording.runs_sheet(results))
    for opponent, matrix in wording.cross_play_sheets(results).items():
        print(f"Cross-play against {opponent}:")
        _print_sheet(matrix)
    for sentence in (*wording.notes(rules, results), *wording.warnings(results)):
        print(sentence)


def print_standings(tables: Sequence[Standings]) -> None:
    for index, standings in enumerate(table for table in tables if table.results):
        print(end="\n" if index else "")
        print_results(standings.rules, standings.results)
        for sentence in wording.about_agents(standings):
            print(sentence)
        _print_sheet(wording.ratings_sheet(standings.ratings))
