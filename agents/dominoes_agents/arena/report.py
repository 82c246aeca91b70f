"""Writes the arena's standings as one self-contained HTML page.

The page's plots are HTML too, so the browser wraps their labels and finds fonts for them.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, NamedTuple

from dominoes_agents.arena import wording
from dominoes_agents.arena.overview import overview
from dominoes_agents.arena.results import NO_VERDICT
from dominoes_agents.arena.standings import Standings, by_table, notes_on_agents
from dominoes_agents.support.data_tables import Cell, DataTable, fill_template
from dominoes_agents.support.overwriting import require_replaceable
from dominoes_env.files import write_file

_DIGEST_SHOWN = 12


class Estimate(NamedTuple):
    """A row of a plot: a figure, its interval, and the same figure for each run."""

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

        shown = [self.level]
        for estimate in self.estimates:
            shown += [*estimate.interval, *estimate.runs]
        locator = MaxNLocator(4, steps=[1, 2, 5, 10])
        self.ticks = list(locator.tick_values(min(shown), max(shown)))

    def place(self, value: float) -> str:
        """Return where a value lies on the axis, as a percentage of its width."""
        return f"{(value - self.ticks[0]) / (self.ticks[-1] - self.ticks[0]):.2%}"


def _plots(standings: Standings) -> list[Plot]:
    wins, points = [], []
    for result in standings.results:
        label = f"{result.side} vs {result.opponent}"
        if result.verdict != NO_VERDICT:
            by_run = [run.win_rate for run in result.runs]
            wins.append(Estimate(label, result.win_rate, result.win_rate_ci, by_run))
        by_run = [run.points_per_round for run in result.runs]
        points.append(Estimate(label, result.points_per_round, result.points_per_round_ci, by_run))
    ratings = [Estimate(rating.agent, rating.elo, rating.elo_ci) for rating in standings.ratings]
    won = f"{wording.episodes(standings.results).capitalize()} won (%); dashed: the fair share"
    plots = [
        Plot(won, wins, level=1 / standings.rules.num_sides, scale=100),
        Plot("Points a round", points),
        Plot("Elo", ratings),
    ]
    return [plot for plot in plots if plot.estimates]


def _pairings_with_verdicts(standings: Standings) -> DataTable:
    pairings = wording.tabulate_pairings(standings.results)
    rows = [
        (*row, Cell(result.verdict, kind=result.verdict))
        for row, result in zip(pairings.rows, standings.results, strict=True)
    ]
    return DataTable(pairings.names, (*pairings.figures, "verdict"), rows)


def _describe_options(options: dict[str, Any]) -> str:
    return ", ".join(f"{key}: {_describe_value(value)}" for key, value in options.items())


def _describe_value(value: Any) -> str:
    match value:
        case {"agent": guide, "options": dict(options), "weights": _}:
            return f"{guide} ({_describe_options(options)})" if options else str(guide)
        case [dict(), *_]:  # such as a mixture's members
            return f"[{', '.join(map(_describe_value, value))}]"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def tabulate_provenance(tables: Sequence[Standings]) -> DataTable:
    """List each agent once, with the tables at which it had those options and weights."""
    played_at = defaultdict(list)
    for standings in tables:
        for name, runs in standings.provenance.items():
            for number, run in enumerate(runs, 1):
                entry = f"{name}, run {number} of {len(runs)}" if len(runs) > 1 else name
                for played in run:
                    options = _describe_options(played.options)
                    digest = (played.weights or "")[:_DIGEST_SHOWN]
                    played_at[entry, played.agent, options, digest].append(str(standings.rules))
    entries = [row[0] for row in played_at]
    everywhere = {str(standings.rules) for standings in tables}
    rows = []
    for row in sorted(played_at, key=lambda row: entries.index(row[0])):
        where = dict.fromkeys(played_at[row])
        rows.append((*row, "all" if where.keys() == everywhere else ", ".join(where)))
    return DataTable(("entry", "agent", "options", "weights", "tables"), (), rows)


def _numbered_entries(tables: Sequence[Standings]) -> list[str]:
    """List the names such as "counter #3", which the arena made and the user did not give."""
    given = {name for standings in tables for name in (*standings.agents, *standings.against)}
    names = dict.fromkeys(name for standings in tables for name in standings.provenance)
    return [name for name in names if name not in given and " #" in name]


def write_report(
    standings: Standings | Sequence[Standings],
    path: str | PathLike[str],
    *,
    overwrite: bool = False,
) -> None:
    """Write arena results as a self-contained HTML page with plots.

    Args:
        standings: The result of `run_arena` or `run_experiment`.
        path: The file to write.
        overwrite: Whether to replace an existing file that is not an earlier report.
    """
    require_replaceable(path, overwrite, "report")
    page = fill_template(
        "arena/report.html",
        tables=by_table(standings),
        wording=wording,
        overview=overview,
        notes_on_agents=notes_on_agents,
        numbered_entries=_numbered_entries,
        pairings=_pairings_with_verdicts,
        plots=_plots,
        tabulate_provenance=tabulate_provenance,
    )
    write_file(path, page.encode(errors="backslashreplace"))
