"""An experiment at a glance: grids of tables by agents, with the leader at each table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from dominoes_agents.arena import wording
from dominoes_agents.arena.results import NO_VERDICT, Result, Standings
from dominoes_agents.support.data_tables import Block, Cell, DataTable

Figures = dict[str, Sequence[float]]
"""By agent: its figure, and the ends of that figure's interval."""
_ELO, _PERCENT = ("{:+.0f}", "[{:+.0f}, {:+.0f}]"), ("{:.1f}%", "[{:.1f}, {:.1f}]")
_MARKS = {"clear": ("★ ", 1.0), "unclear": ("☆ ", 0.4)}


def _is_head_to_head(standings: Standings) -> bool:
    """Whether those who are compared played each other, and not a common opponent."""
    return not standings.against or len(standings.agents) == 1


def _win_rates(standings: Standings, results: Sequence[Result]) -> Figures:
    """Means over the pairings. The mean of some intervals' ends is wide enough for their mean."""
    rates = defaultdict(list)
    for one in results:
        low, high = one.win_rate_ci
        for name in dict.fromkeys((one.agent, one.partner or one.agent)):
            rates[name].append([one.win_rate, low, high])
        if _is_head_to_head(standings):
            mirrored = [wording.opponents_share(one, rate) for rate in (one.win_rate, high, low)]
            rates[one.opponent].append(mirrored)
    return {name: list(100 * np.mean(pairings, axis=0)) for name, pairings in rates.items()}


def _judge(standings: Standings, opponent: str, is_rated: bool) -> tuple[str, dict[str, Cell]]:
    """A word for the lead, and each agent's figure, with the leader's marked."""
    results = [one for one in standings.results if opponent in ("", one.opponent)]
    if not results or any(one.verdict == NO_VERDICT for one in results):
        return NO_VERDICT if results else "not played", {}
    ratings: Figures = {one.agent: (one.elo, *one.elo_ci) for one in standings.ratings}
    figures = ratings if is_rated else _win_rates(standings, results)
    value, interval = _ELO if is_rated else _PERCENT
    cells = {
        name: Cell(value.format(figure), interval.format(*ends))
        for name, (figure, *ends) in figures.items()
    }
    if not standings.complete:
        return "stopped early", cells
    leader, *others = sorted(figures, key=lambda name: -figures[name][0])
    if _is_head_to_head(standings):
        met = [one for one in results if leader in (one.agent, one.opponent)]
        wins = [one.verdict == ("stronger" if one.agent == leader else "weaker") for one in met]
    else:
        wins = [min(figures[leader]) > max(figures[other]) for other in others]
    lead = "clear" if all(wins) else "unclear"
    mark, shade = _MARKS[lead]
    marked = cells[leader]._replace(text=mark + cells[leader].text, shade=shade, kind="leader")
    return lead, cells | {leader: marked}


def _caption(standings: Standings, opponent: str, is_rated: bool) -> str:
    won = f"{'Rounds' if standings.episode == 'round' else 'Matches'} won"
    measure = "Elo ratings" if is_rated else f"{won} by a side, averaged over its pairings"
    if opponent:
        measure = f"{won} against {opponent}{', with each partner' * standings.cross_play}"
    proof = "its interval lies above all the others"
    if _is_head_to_head(standings):
        proof = "it is the stronger in each of its pairings"
    return f"{measure}. A star marks the leader, and is filled where the lead is clear: {proof}."


def overview(tables: Sequence[Standings], link: str = "") -> Iterator[Block]:
    """A grid for each opponent that all played against. `link` formats a table's number."""
    grids = defaultdict(list)
    for number, standings in enumerate(tables, 1):
        # The opponents' names in the results, which are numbered where they repeat an entry's.
        opponents = list(standings.provenance)[len(standings.agents) :] or standings.against
        for opponent in opponents or [""]:
            heading = Cell(str(standings.rules), link=link.format(number))
            grids[opponent, standings.cross_play].append((heading, standings))
    for (opponent, _), grid in grids.items():
        is_rated = {bool(one.ratings) for _, one in grid if one.results} == {True}
        judged = [(heading, *_judge(one, opponent, is_rated)) for heading, one in grid]
        names = list(dict.fromkeys(name for *_, cells in judged for name in cells))
        rows = [
            (heading, lead, *(cells.get(name, "") for name in names))
            for heading, lead, cells in judged
        ]
        yield _caption(grid[0][1], opponent, is_rated)
        yield DataTable(("table", "lead"), names, rows, is_matrix=True)
