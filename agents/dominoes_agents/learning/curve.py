"""Draws a run's evaluations as a learning curve."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from dominoes_agents.support.plots import COLOURS, as_label, new_plots
from dominoes_env import Rules
from dominoes_env.task import Episode, Reward


def _draw_lines(axes: Axes, curve: Sequence[dict[str, Any]], panel: str) -> None:
    """A line for each rival, with its interval, or for each way of measuring exploitability."""
    millions = [point["steps"] / 1e6 for point in curve]
    for index, name in enumerate(curve[0][panel]):
        figures = np.array([np.ravel(point[panel][name]) for point in curve], float).T
        middle, *interval = 100 * figures if panel == "wins" else figures
        colour = COLOURS[index % len(COLOURS)]
        label = f"against {as_label(name)}" if interval else as_label(name)
        axes.plot(millions, middle, "o-", color=colour, markersize=3, label=label)
        if interval:
            axes.fill_between(millions, *interval, color=colour, alpha=0.15, linewidth=0)


def draw_curve(
    curve: Sequence[dict[str, Any]],
    rules: Rules,
    algorithm: str,
    episode: Episode,
    reward: Reward | None,
) -> bytes:
    """A PNG of what the run is paid for, and below it of any exploitability."""
    strength = "points" if reward == "points" else "wins"
    panels = [name for name in (strength, "exploitability") if curve[0].get(name)]
    figure, plots = new_plots(1.2 + 2.6 * len(panels), len(panels))
    for panel, axes in zip(panels, plots, strict=True):
        _draw_lines(axes, curve, panel)
        if panel == "wins":
            axes.axhline(100 / rules.num_sides, color="grey", linestyle="--", label="fair share")
            episodes = "matches" if episode == "match" else "rounds"
            axes.set(ylabel=f"{episodes} won (%), with 95% intervals", ylim=(0, 102))
        elif panel == "points":
            axes.axhline(0, color="grey", linestyle="--", label="level")
            axes.set(ylabel="points a round, with 95% intervals")
        else:
            axes.set(ylabel="exploitability (points a round)", ylim=(0, None))
        axes.legend(loc="lower right" if panel == strength else "upper right", frameon=False)
    plots[0].set_title(f"{as_label(algorithm)} on {rules}", wrap=True)
    plots[-1].set(xlabel="decisions trained on (millions)")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
