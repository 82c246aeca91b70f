"""The hook through which games, rounds and views show themselves as pictures in a notebook.

Drawing is the job of `render`, which builds on this package and registers a drawer for each class.
"""

import functools
from typing import Any

NotebookImage = tuple[bytes, dict[str, Any]]
"""A PNG file, and IPython's options for showing it."""


@functools.singledispatch
def draw_png(thing: object) -> NotebookImage | None:
    """Draw `thing` with the drawer for its class. With none, a notebook shows its text."""
    return None


class Pictured:
    """A base for classes that a notebook shows as a picture."""

    def _repr_png_(self) -> NotebookImage | None:
        return draw_png(self)
