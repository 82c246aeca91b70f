"""An experiment at a glance: grids of tables by agents, with the leader at each table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from dominoes_agents.arena import wording
from dominoes_agents.arena.results import NO_VERDICT, Result, Standings
from dominoes_agents.sheets import Block, Cell, Sheet

_MARKS = {"clear": ("★ ", 1.0), "unclear": ("☆ ", 0.4)}


class _Figure(NamedTuple):
    value: float
    low: float
    high: float
    cell: Cell


class _Contest(NamedTuple):
    """A grid's row: a table's round robin, or its pairings against one opponent."""

    standings: Standings
    results: Sequence[Result]
    link: str

    @property
    def is_head_to_head(self) -> bool:
        """Whether those who are compared played each other, and not a common opponent."""
        return not self.standings.against or len(self.standings.agents) == 1


def _ratings(contest: _Contest) -> dict[str, _Figure]:
    figures = {}
    for one in contest.standings.ratings:
        elo, interval = one.describe().split(" ", 1)
        figures[one.agent] = _Figure(one.elo, *one.elo_ci, Cell(elo, interval))
    return figures


def _win_rates(contest: _Contest) -> dict[str, _Figure]:
    """Means over the pairings. The mean of some intervals' ends is wide enough for their mean."""
    rates = defaultdict(list)
    for one in contest.results:
        low, high = one.win_rate_ci
        for name in dict.fromkeys((one.agent, one.partner or one.agent)):
            rates[name].append([one.win_rate, low, high])
        if contest.is_head_to_head:
            rates[one.opponent].append(
                [wording.opponents_share(one, rate) for rate in (one.win_rate, high, low)]
            )
    figures = {}
    for name, pairings in rates.items():
        rate, low, high = map(fmean, zip(*pairings, strict=True))
        cell = Cell(f"{rate:.1%}", f"[{100 * low:.1f}, {100 * high:.1f}]")
        figures[name] = _Figure(rate, low, high, cell)
    return figures


def _is_clear(contest: _Contest, figures: dict[str, _Figure], leader: str) -> bool:
    if contest.is_head_to_head:
        return all(
            one.verdict == ("stronger" if one.agent == leader else "weaker")
            for one in contest.results
            if leader in (one.agent, one.opponent)
        )
    return all(figures[leader].low > figures[name].high for name in figures.keys() - {leader})


def _judge(contest: _Contest, is_rated: bool) -> tuple[str, dict[str, Cell]]:
    """A word for the lead, and each agent's figure, with the leader's marked."""
    if not contest.results:
        return "not played", {}
    if any(one.verdict == NO_VERDICT for one in contest.results):
        return NO_VERDICT, {}
    figures = _ratings(contest) if is_rated else _win_rates(contest)
    cells = {name: figure.cell for name, figure in figures.items()}
    if not contest.standings.complete:
        return "stopped early", cells
    leader = max(figures, key=lambda name: figures[name].value)
    lead = "clear" if _is_clear(contest, figures, leader) else "unclear"
    mark, shade = _MARKS[lead]
    marked = cells[leader]._replace(text=mark + cells[leader].text, shade=shade, kind="leader")
    return lead, cells | {leader: marked}


def _grid(opponent: str, contests: Sequence[_Contest]) -> Iterator[Block]:
    first, played = contests[0], [one for one in contests if one.results]
    is_rated = bool(played) and all(one.standings.ratings for one in played)
    won = f"{'Rounds' if first.standings.episode == 'round' else 'Matches'} won"
    if not opponent:
        measure = "Elo ratings" if is_rated else f"{won} by a side, averaged over its pairings"
    else:
        measure = f"{won} against {opponent}{', with each partner' * first.standings.cross_play}"
    proof = (
        "it is the stronger in each of its pairings"
        if first.is_head_to_head
        else "its interval lies above all the others"
    )
    yield f"{measure}. A star marks the leader, and is filled where the lead is clear: {proof}."
    judged = [_judge(contest, is_rated) for contest in contests]
    names = list(dict.fromkeys(name for _, cells in judged for name in cells))
    rows = [
        [Cell(str(one.standings.rules), link=one.link), lead, *(cells.get(n, "") for n in names)]
        for one, (lead, cells) in zip(contests, judged, strict=True)
    ]
    yield Sheet(("table", "lead"), names, rows, is_matrix=True)


def overview(tables: Sequence[Standings], link: str = "") -> Iterator[Block]:
    """A grid for each opponent that all played against. `link` formats a table's number."""
    grids = defaultdict(list)
    for number, standings in enumerate(tables, 1):
        # The opponents' names in the results, which are numbered where they repeat an entry's.
        opponents = list(standings.provenance)[len(standings.agents) :] or standings.against
        for opponent in opponents or [""]:
            results = [one for one in standings.results if opponent in ("", one.opponent)]
            contest = _Contest(standings, results, link.format(number))
            grids[opponent, standings.cross_play].append(contest)
    for (opponent, _), contests in grids.items():
        yield from _grid(opponent, contests)
