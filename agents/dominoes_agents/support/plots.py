"""Gives our Matplotlib plots one style."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLOURS = ("#1b6ca8", "#c8553d", "#2a9d6f", "#8a5fbf", "#b8860b", "#5c6b73", "#d1569b")


def new_plots(height: float, count: int) -> tuple[Figure, list[Axes]]:
    """Make `count` stacked plots, on a figure that needs no display and no pyplot state."""
    figure = Figure(figsize=(7.2, height), layout="constrained")
    for axes in figure.subplots(count, squeeze=False, sharex=True).flat:
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e6e6e6")
        axes.set_axisbelow(True)
    return figure, figure.axes


def as_label(name: str) -> str:
    """Shorten an agent's name for a plot, and keep it from being read as mathematics."""
    return (name if len(name) <= 30 else f"…{name[-29:]}").replace("$", r"\$")
