"""Holds results as sentences and tables, for the terminal, notebooks and the HTML report."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from rich import box
from rich.console import Console
from rich.table import Column, Table

_WIDEST_TEXT = 200


class Cell(NamedTuple):
    """A cell with an interval, a style or a link. The terminal shows only its words."""

    text: str
    interval: str = ""
    shade: float = 0
    """The strength of its background colour, from 0 to 1."""
    kind: str = ""
    """Its class in HTML."""
    link: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.interval}".rstrip()


class DataTable(NamedTuple):
    """A table of results. `names` and `figures` head its text and number columns, in order."""

    names: Sequence[str]
    figures: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    is_matrix: bool = False
    """Whether its figures are compared across a row, so that they must stay side by side."""


Block = str | DataTable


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


def as_text(blocks: Iterable[Block], width: int | None = None) -> str:
    """Render sentences, and the tables that have rows, in characters that stdout can encode."""
    console = Console(
        width=width or _WIDEST_TEXT,
        color_system=None,
        force_jupyter=False,
        markup=False,
        emoji=False,
        highlight=False,
    )
    parts = []
    for block in blocks:
        if isinstance(block, str):
            parts.append(block)
        elif block.rows:
            with console.capture() as capture:
                console.print("", _as_rich_table(block), "")
            parts.append(capture.get().removesuffix("\n"))
    return "\n".join(parts)


def fill_template(name: str, **values: Any) -> str:
    """Render one of the package's HTML templates, with every value escaped."""
    import jinja2

    loader = jinja2.PackageLoader("dominoes_agents", ".")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template(name).render(values)


def as_html(blocks: Iterable[Block]) -> str:
    """Render sentences and tables for a notebook's `_repr_html_`."""
    return fill_template("support/data_tables.html", blocks=blocks)
