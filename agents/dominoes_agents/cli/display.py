"""Prints sentences and tables of figures in the terminal."""

from collections.abc import Iterable

from rich import box
from rich.console import Console
from rich.table import Column, Table

from dominoes_agents.support.data_tables import Block, DataTable


def _as_rich_table(data: DataTable) -> Table:
    table = Table(
        *(Column(name, overflow="fold") for name in data.names),
        *(
            # A matrix may be too wide for one line a cell, and must then wrap and not be cut.
            Column(name, justify="right", overflow="fold", no_wrap=not data.is_matrix)
            for name in data.figures
        ),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
    )
    for row in data.rows:
        table.add_row(*map(str, row))
    return table


def print_blocks(blocks: Iterable[Block]) -> None:
    """Print each sentence, and each table that has rows."""
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    for block in blocks:
        if isinstance(block, str):
            print(block)
        elif block.rows:
            console.print("", _as_rich_table(block), "")
