"""The arena's standings as HTML: one self-contained page, or a notebook's output.

The page's plots are HTML too, so the browser wraps their labels and finds fonts for them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import NamedTuple

from dominoes_agents.arena import wording
from dominoes_agents.arena.overview import overview
from dominoes_agents.arena.results import NO_VERDICT, Standings, by_table
from dominoes_agents.support.data_tables import Cell, DataTable, as_html, fill_template
from dominoes_agents.support.overwriting import require_replaceable
from dominoes_env.files import write_file


class Estimate(NamedTuple):
    label: str
    value: float
    interval: tuple[float, float]
    runs: Sequence[float] = ()


@dataclass
class Plot:
    """A row for each estimate, and a dashed line at `level`."""

    title: str
    estimates: Sequence[Estimate]
    level: float = 0
    scale: int = 1

    def __post_init__(self) -> None:
        from matplotlib.ticker import MaxNLocator

        shown = [self.level, *(x for one in self.estimates for x in (*one.interval, *one.runs))]
        locator = MaxNLocator(4, steps=[1, 2, 5, 10])
        self.ticks = list(locator.tick_values(min(shown), max(shown)))

    def place(self, value: float) -> str:
        return f"{(value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]):.2%}"


def _plots(standings: Standings) -> list[Plot]:
    wins, points = [], []
    for one in standings.results:
        label = f"{one.side} vs {one.opponent}"
        if one.verdict != NO_VERDICT:
            by_run = [run.win_rate for run in one.runs]
            wins.append(Estimate(label, one.win_rate, one.win_rate_ci, by_run))
        by_run = [run.points_per_round for run in one.runs]
        points.append(Estimate(label, one.points_per_round, one.points_per_round_ci, by_run))
    won = f"{wording.episodes(standings.results).capitalize()} won (%); dashed: the fair share"
    plots = [
        Plot(won, wins, 1 / standings.rules.num_sides, scale=100),
        Plot("Points a round", points),
        Plot("Elo", [Estimate(one.agent, one.elo, one.elo_ci) for one in standings.ratings]),
    ]
    return [plot for plot in plots if plot.estimates]


def _pairings(standings: Standings) -> DataTable:
    names, figures, rows, _ = wording.pairings_sheet(standings.results)
    verdicts = (Cell(one.verdict, kind=one.verdict) for one in standings.results)
    judged = [(*row, verdict) for row, verdict in zip(rows, verdicts, strict=True)]
    return DataTable(names, (*figures, "verdict"), judged)


def write_report(
    standings: Standings | Sequence[Standings],
    path: str | PathLike[str],
    *,
    overwrite: bool = False,
) -> None:
    """Write the standings at one table or several as a page, which loads nothing else.

    A file of another kind is replaced only with `overwrite`.
    """
    require_replaceable(path, overwrite, "report")
    parts = {"wording": wording, "overview": overview, "pairings": _pairings, "plots": _plots}
    page = fill_template("arena/report.html", tables=by_table(standings), **parts)
    write_file(path, page.encode(errors="backslashreplace"))


def notebook_html(tables: Sequence[Standings]) -> str:
    """What the `arena` command prints, after an overview if there are several tables."""
    told = filter(None, wording.tell_standings(tables))
    return as_html([*overview(tables), *told] if len(tables) > 1 else told)
