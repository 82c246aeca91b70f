"""Result tables for the terminal."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from dominoes_agents.arena import Result, Standings, wording
from dominoes_agents.sheets import Block, Sheet
from dominoes_env import Rules


def _print_sheet(sheet: Sheet) -> None:
    if not sheet.rows:
        return
    table = Table(
        *(Column(Text(name), overflow="fold") for name in sheet.names),
        *(
            # A matrix may be too wide for one line a cell, and must then wrap and not be cut.
            Column(Text(name), justify="right", overflow="fold", no_wrap=not sheet.is_matrix)
            for name in sheet.figures
        ),
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )
    for row in sheet.rows:
        table.add_row(*(Text(str(cell)) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = 200
    console.print(table)


def print_blocks(blocks: Iterable[Block]) -> None:
    for block in blocks:
        print(block) if isinstance(block, str) else _print_sheet(block)


def print_results(rules: Rules, results: Sequence[Result]) -> None:
    print_blocks(wording.tell_results(rules, results))


def print_standings(tables: Sequence[Standings]) -> None:
    for index, standings in enumerate(tables):
        print(end="\n" if index else "")
        print_blocks(wording.tell_standings(standings))
