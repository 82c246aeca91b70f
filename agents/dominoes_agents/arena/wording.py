"""Turns results into the tables and sentences that the terminal, a notebook and the report show."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean

from dominoes_agents.arena.results import NO_VERDICT, Rating, Result
from dominoes_agents.support.commands import option_text
from dominoes_agents.support.data_tables import Block, Cell, DataTable
from dominoes_env import Rules


def episodes(results: Sequence[Result]) -> str:
    """Return the word for what was played: "matches" or "rounds"."""
    return "rounds" if any(result.episode == "round" for result in results) else "matches"


def tabulate_pairings(results: Sequence[Result]) -> DataTable:
    """Make a row for each pairing, with its win rate and its points."""
    rows = [
        (
            result.side,
            result.opponent,
            f"{result.matches:,}",
            result.describe_win_rate(),
            result.describe_points(),
        )
        for result in results
    ]
    return DataTable(("agent", "opponent"), (episodes(results), "won", "points a round"), rows)


def tabulate_ratings(ratings: Sequence[Rating]) -> DataTable:
    """Make a row for each rated entry."""
    rows = [(rating.agent, rating.describe()) for rating in ratings]
    return DataTable(("agent",), ("Elo",), rows)


def _opposing_sides(result: Result) -> int:
    return round(1 / result.fair_share - 1)


def opponents_share(result: Result, win_rate: float) -> float:
    """Return the win rate of each of the opponent's sides, where the agent has `win_rate`."""
    return (1 - win_rate) / _opposing_sides(result)


def _rows_of_runs(result: Result) -> Iterator[tuple[str, ...]]:
    """Yield a row for each entry with several runs, with the win rates of its own side."""
    copies = _opposing_sides(result)
    for entry, runs in itertools.groupby(result.runs, lambda run: run.entry):
        rates = [run.win_rate for run in runs]
        if entry == result.opponent:
            side = f"{entry}, each of {copies}" if copies > 1 else entry
            other_side = result.side
            rates = [opponents_share(result, rate) for rate in rates]
        else:
            side, other_side = result.side, result.opponent
        yield side, other_side, entry, ", ".join(f"{rate:.1%}" for rate in rates)


def tabulate_runs(results: Sequence[Result]) -> DataTable:
    """List the win rate of each run, for the entries that have several."""
    with_verdict = [result for result in results if result.verdict != NO_VERDICT]
    rows = [row for result in with_verdict for row in _rows_of_runs(result)]
    return DataTable(("agent", "opponent", "runs of", "won, run by run"), (), rows)


def _cross_play_matrix(teams: Sequence[Result], with_means: bool) -> DataTable:
    by_partners = defaultdict[str, dict[str, Result]](dict)
    for team in teams:
        by_partners[team.agent][str(team.partner)] = team
        by_partners[str(team.partner)][team.agent] = team
    means = {
        name: fmean(team.win_rate for team in row.values()) for name, row in by_partners.items()
    }
    names = sorted(means, key=lambda name: -means[name])
    lowest = min(team.win_rate for team in teams)
    spread = max(team.win_rate for team in teams) - lowest

    def cell(team: Result | None) -> Cell:
        if team is None:
            return Cell("not played")
        if team.verdict == NO_VERDICT:
            return Cell(NO_VERDICT)
        rate, interval = team.describe_win_rate().split(" ", 1)
        return Cell(rate, interval, shade=(team.win_rate - lowest) / (spread or 1))

    rows = []
    for name in names:
        cells = [cell(by_partners[name].get(partner)) for partner in names]
        row: list[str | Cell] = [name, *cells]
        if with_means:
            has_all_figures = all(cell.interval for cell in cells)
            row.append(f"{means[name]:.1%}" if has_all_figures else "")
        rows.append(row)
    headings = [f"with {partner}" for partner in names]
    if with_means:
        headings.append("mean")
    return DataTable(("agent",), headings, rows, is_matrix=True)


def tabulate_cross_play(
    results: Sequence[Result], with_means: bool = False
) -> dict[str, DataTable]:
    """Make a matrix for each opponent: the win rate of each agent, best first, by partner."""
    teams = defaultdict(list)
    for result in results:
        if result.partner is not None:
            teams[result.opponent].append(result)
    return {opponent: _cross_play_matrix(met, with_means) for opponent, met in teams.items()}


def notes(rules: Rules, results: Sequence[Result]) -> Iterator[str]:
    """Yield the sentences that a reader needs in order not to misread the figures."""
    if rules.num_sides > 2:
        yield f"Each agent plays alone against {rules.num_sides - 1} copies of its opponent."
    if any(result.runs for result in results):
        yield "Runs that share a label are one entry, whose intervals include their spread."
    if any(result.sequential for result in results):
        decided = sum(result.verdict in ("stronger", "weaker") for result in results)
        yield (
            f"The sequential test decided {decided} of {len(results)} pairings. The intervals "
            "allow for stopping early, which tends to overstate a lead."
        )
    if drawn := sum(result.drawn for result in results):
        yield f"Nobody won {drawn:,} of the rounds; each counts as the fair share of a win."


def warnings(results: Sequence[Result]) -> Iterator[str]:
    """Yield what there is to say about unfinished matches."""
    if unfinished := sum(result.unfinished for result in results):
        yield f"{unfinished:,} matches reached max_rounds; each counts as the fair share of a win."
    if any(result.verdict == NO_VERDICT for result in results):
        yield (
            "Where most matches are unfinished there is no verdict on win rates. Compare the "
            "points, raise max_rounds, or count the rounds won with "
            f"{option_text('episode', 'round')}."
        )


def tell_results(rules: Rules, results: Sequence[Result]) -> Iterator[Block]:
    """Yield the tables of some results, with their notes and warnings."""
    share = f"{episodes(results)} is {1 / rules.num_sides:.1%}"
    yield f"{rules}, with 95% intervals. The fair share of {share}."
    yield tabulate_pairings(results)
    yield tabulate_runs(results)
    for opponent, matrix in tabulate_cross_play(results).items():
        yield f"Cross-play against {opponent}:"
        yield matrix
    yield from notes(rules, results)
    yield from warnings(results)
