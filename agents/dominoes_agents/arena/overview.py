"""Summarises an experiment in grids of tables by agents, with the leader at each table marked."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from dominoes_agents.arena import wording
from dominoes_agents.arena.results import NO_VERDICT, Result
from dominoes_agents.arena.standings import Standings
from dominoes_agents.support.data_tables import Block, Cell, DataTable

Figures = dict[str, Sequence[float]]
"""For each agent: its figure, and the two ends of that figure's interval."""
_ANY_OPPONENT = ""
_ELO_FORMATS = "{:+z.0f}", "[{:+z.0f}, {:+z.0f}]"
_PERCENT_FORMATS = "{:.1f}%", "[{:.1f}, {:.1f}]"
_STAR_AND_SHADE = {"clear": ("★ ", 1.0), "unclear": ("☆ ", 0.4), "tied": ("☆ ", 0.4)}


def _is_head_to_head(standings: Standings) -> bool:
    """Whether those who are compared played each other, and not a common opponent."""
    return not standings.against or len(standings.agents) == 1


def _win_rates(standings: Standings, results: Sequence[Result]) -> Figures:
    """Average each agent's win rate over its pairings, in percent.

    The intervals' ends are averaged too, which gives an interval that is wide enough for the mean.
    """
    rates = defaultdict(list)
    for result in results:
        low, high = result.win_rate_ci
        for name in dict.fromkeys((result.agent, result.partner or result.agent)):
            rates[name].append([result.win_rate, low, high])
        if _is_head_to_head(standings):
            mirrored = result.win_rate, high, low
            shares = [wording.opponents_share(result, rate) for rate in mirrored]
            rates[result.opponent].append(shares)
    return {name: list(100 * np.mean(pairings, axis=0)) for name, pairings in rates.items()}


def _is_clear_lead(
    leader: str, standings: Standings, results: Sequence[Result], figures: Figures
) -> bool:
    if not _is_head_to_head(standings):
        return all(min(figures[leader]) > max(figures[name]) for name in figures if name != leader)
    return all(
        result.verdict == ("stronger" if result.agent == leader else "weaker")
        for result in results
        if leader in (result.agent, result.opponent)
    )


class _Summary(NamedTuple):
    """A table's row in a grid."""

    lead: str
    """A word for the lead, or for why there is none."""
    leaders: Sequence[str]
    cells: dict[str, Cell]
    """A cell for each agent, with the leaders' marked."""


def _summarise_table(standings: Standings, opponent: str, is_rated: bool) -> _Summary:
    results = [
        result for result in standings.results if opponent in (_ANY_OPPONENT, result.opponent)
    ]
    if not results:
        return _Summary("not played", [], {})
    if any(result.verdict == NO_VERDICT for result in results):
        return _Summary(NO_VERDICT, [], {})
    figures: Figures
    if is_rated:
        figures = {rating.agent: (rating.elo, *rating.elo_ci) for rating in standings.ratings}
    else:
        figures = _win_rates(standings, results)
    figure_format, interval_format = _ELO_FORMATS if is_rated else _PERCENT_FORMATS
    cells = {
        name: Cell(figure_format.format(figure), interval_format.format(*ends))
        for name, (figure, *ends) in figures.items()
    }
    if not standings.complete:
        return _Summary("stopped early", [], cells)
    best = max(figures, key=lambda name: figures[name][0])
    # Figures that read the same are a tie, whatever their further digits are.
    leaders = [name for name, cell in cells.items() if cell.text == cells[best].text]
    if len(leaders) > 1:
        lead = "tied"
    else:
        lead = "clear" if _is_clear_lead(best, standings, results, figures) else "unclear"
    star, shade = _STAR_AND_SHADE[lead]
    for name in leaders:
        cells[name] = Cell(star + cells[name].text, cells[name].interval, shade, kind="leader")
    return _Summary(lead, leaders, cells)


def _caption(standings: Standings, opponent: str, is_rated: bool) -> str:
    won = "Rounds won" if standings.episode == "round" else "Matches won"
    if opponent != _ANY_OPPONENT:
        measure = f"{won} against {opponent}"
        if standings.cross_play:
            measure += ", with each partner"
    elif is_rated:
        measure = "Elo ratings"
    else:
        measure = f"{won} by a side, averaged over its pairings"
    if _is_head_to_head(standings):
        proof = "it is the stronger in each of its pairings"
    else:
        proof = "its interval lies above all the others"
    return f"{measure}. A star marks the leader, and is filled where the lead is clear: {proof}."


def _entry_names(tables: Sequence[Standings]) -> list[str]:
    """List the entries in the order in which they were given, which every grid keeps to."""
    names: list[str] = []
    for standings in tables:
        names += standings.provenance or (*standings.agents, *standings.against)
    return list(dict.fromkeys(names))


def overview(tables: Sequence[Standings], link: str = "") -> Iterator[Block]:
    """Yield a caption and a grid for each opponent that all played against.

    A table's name links to `link`, formatted with the table's number.
    """
    columns = _entry_names(tables)
    grids = defaultdict(list)
    for number, standings in enumerate(tables, 1):
        heading = Cell(str(standings.rules), link=link.format(number))
        # The opponents' names in the results, which are numbered where they repeat an entry's.
        opponents = list(standings.provenance)[len(standings.agents) :] or standings.against
        for opponent in opponents or [_ANY_OPPONENT]:
            grids[opponent, standings.cross_play].append((heading, standings))
    for (opponent, _), grid in grids.items():
        played = [standings for _, standings in grid if standings.results]
        is_rated = bool(played) and all(standings.ratings for standings in played)
        summaries = [
            (heading, _summarise_table(standings, opponent, is_rated))
            for heading, standings in grid
        ]
        names = [name for name in columns if any(name in one.cells for _, one in summaries)]
        rows = [
            (
                heading,
                Cell(", ".join(name for name in names if name in leaders), kind="leader"),
                lead,
                *(cells.get(name, "") for name in names),
            )
            for heading, (lead, leaders, cells) in summaries
        ]
        _, first_table = grid[0]
        yield _caption(first_table, opponent, is_rated)
        yield DataTable(("table", "leader", "lead"), names, rows, is_matrix=True)
