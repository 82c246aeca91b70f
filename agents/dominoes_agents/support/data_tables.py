"""Results as sentences and tables, which the terminal, a notebook and the report all show."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple


class Cell(NamedTuple):
    """A table's cell that is more than its text. The terminal shows the words alone."""

    text: str
    interval: str = ""
    shade: float = 0
    """From 0 for none to 1."""
    kind: str = ""
    """Its class in HTML."""
    link: str = ""

    def __str__(self) -> str:
        return f"{self.text} {self.interval}".rstrip()


class DataTable(NamedTuple):
    """A table, whose columns of names come before those of figures."""

    names: Sequence[str]
    figures: Sequence[str]
    rows: Sequence[Sequence[str | Cell]]
    is_matrix: bool = False
    """Whether its figures are compared across a row, so that they must stay side by side."""


Block = str | DataTable


def fill_template(name: str, **values: Any) -> str:
    """One of the package's HTML templates. Whatever is put into it stays text."""
    import jinja2

    loader = jinja2.PackageLoader("dominoes_agents", ".")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template(name).render(values)


def as_html(blocks: Iterable[Block]) -> str:
    """For a `_repr_html_`."""
    return fill_template("support/data_tables.html", blocks=blocks)
