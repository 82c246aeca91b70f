"""The arena's standings as one self-contained HTML page."""

import base64
import io
from collections.abc import Sequence
from os import PathLike

import jinja2

from dominoes_agents.arena.results import Standings
from dominoes_agents.plots import COLOURS, as_label, new_plot
from dominoes_env.files import write_file

Estimate = tuple[str, float, tuple[float, float]]


def _interval_plot(estimates: Sequence[Estimate], label: str, level: float, scale: int = 1) -> str:
    """One row for each estimate and a line at `level`, as a data URL."""
    figure, axes = new_plot(0.9 + 0.32 * len(estimates))
    for row, (_, value, (low, high)) in enumerate(estimates):
        axes.plot([scale * low, scale * high], [row, row], color=COLOURS[0], linewidth=2)
        axes.plot(scale * value, row, "o", color=COLOURS[0], markersize=4)
    axes.axvline(scale * level, color=COLOURS[1], linestyle="--", linewidth=1)
    axes.set_yticks(range(len(estimates)), [name for name, _, _ in estimates])
    axes.set(xlabel=label, ylim=(len(estimates) - 0.4, -0.6))
    picture = io.BytesIO()
    figure.savefig(picture, format="svg", metadata={"Date": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(picture.getvalue()).decode()}"


def write_report(standings: Standings, path: str | PathLike[str]) -> None:
    wins, points = [], []
    for result in standings.results:
        name = f"{as_label(result.agent)} vs {as_label(result.opponent)}"
        wins.append((name, result.win_rate, result.win_rate_ci))
        points.append((name, result.points_per_round, result.points_per_round_ci))
    ratings = [(as_label(one.agent), one.elo, one.elo_ci) for one in standings.ratings]
    fair_share = 1 / standings.rules.num_sides
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    page = environment.get_template("report.html").render(
        standings=standings,
        fair_share=fair_share,
        win_plot=_interval_plot(wins, "matches won (%); dashed: the fair share", fair_share, 100),
        points_plot=_interval_plot(points, "points a round", 0),
        rating_plot=_interval_plot(ratings, "Elo", 0) if ratings else None,
    )
    write_file(path, page)
