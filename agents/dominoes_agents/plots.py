"""The look of our Matplotlib plots."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLOURS = ("#1b6ca8", "#c8553d", "#2a9d6f", "#8a5fbf", "#b8860b", "#5c6b73")


def new_plot(height: float) -> tuple[Figure, Axes]:
    """A figure that needs no display and touches none of pyplot's global state."""
    figure = Figure(figsize=(7.2, height), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="#e6e6e6")
    axes.set_axisbelow(True)
    return figure, axes


def as_label(name: str) -> str:
    """A user's name for an agent, kept short and safe from being read as mathematics."""
    return (name if len(name) <= 30 else f"…{name[-29:]}").replace("$", r"\$")
