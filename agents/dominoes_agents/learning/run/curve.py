"""A run's evaluations as a picture."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np

from dominoes_agents.learning.config import Config
from dominoes_agents.support.plots import COLOURS, as_label, new_plots
from dominoes_agents.support.user_code import name_of
from dominoes_env import Rules


def draw_curve(curve: Sequence[dict[str, Any]], rules: Rules, config: Config) -> bytes:
    """A PNG of what the run is paid for, and below it of any exploitability."""
    against = "points" if config.reward == "points" else "wins"
    panels = [name for name in (against, "exploitability") if curve[0].get(name)]
    figure, plots = new_plots(1.2 + 2.6 * len(panels), len(panels))
    millions = [point["steps"] / 1e6 for point in curve]
    for panel, axes in zip(panels, plots, strict=True):
        for index, name in enumerate(curve[0][panel]):
            figures = np.array([np.ravel(point[panel][name]) for point in curve], float).T
            middle, *interval = figures * (100 if panel == "wins" else 1)
            colour, label = COLOURS[index % len(COLOURS)], as_label(name)
            label = f"against {label}" if interval else label
            axes.plot(millions, middle, "o-", color=colour, markersize=3, label=label)
            if interval:
                axes.fill_between(millions, *interval, color=colour, alpha=0.15, linewidth=0)
        if panel == "wins":
            axes.axhline(100 / rules.num_sides, color="grey", linestyle="--", label="fair share")
            episodes = "matches" if config.episode == "match" else "rounds"
            axes.set(ylabel=f"{episodes} won (%), with 95% intervals", ylim=(0, 102))
        elif panel == "points":
            axes.axhline(0, color="grey", linestyle="--", label="level")
            axes.set(ylabel="points a round, with 95% intervals")
        else:
            axes.set(ylabel="exploitability (points a round)", ylim=(0, None))
        axes.legend(loc="lower right" if panel == against else "upper right", frameon=False)
    plots[0].set_title(f"{as_label(name_of(config.algorithm))} on {rules}", wrap=True)
    plots[-1].set(xlabel="decisions trained on (millions)")
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=110)
    return picture.getvalue()
