"""Results as the tables and sentences that the terminal, a notebook and the report show."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import Any

from dominoes_agents.arena.results import NO_VERDICT, Rating, Result, Standings
from dominoes_agents.core.agent import describe_training
from dominoes_agents.support.commands import option_text
from dominoes_agents.support.data_tables import Block, Cell, DataTable
from dominoes_env import Rules

_DIGEST_SHOWN = 12


def episodes(results: Sequence[Result]) -> str:
    return "rounds" if any(result.episode == "round" for result in results) else "matches"


def pairings_sheet(results: Sequence[Result]) -> DataTable:
    rows = [
        (one.side, one.opponent, f"{one.matches:,}", one.describe_win_rate(), one.describe_points())
        for one in results
    ]
    return DataTable(("agent", "opponent"), (episodes(results), "won", "points a round"), rows)


def ratings_sheet(ratings: Sequence[Rating]) -> DataTable:
    return DataTable(
        ("agent",), ("Elo",), [(rating.agent, rating.describe()) for rating in ratings]
    )


def opponents_share(result: Result, win_rate: float) -> float:
    """What each of the opponent's sides won, where the agent won at that rate."""
    return (1 - win_rate) / round(1 / result.fair_share - 1)


def _runs_rows(result: Result) -> Iterator[tuple[str, ...]]:
    """A row for each entry with several runs, as its own side fared."""
    copies = round(1 / result.fair_share - 1)
    for entry, runs in itertools.groupby(result.runs, lambda run: run.entry):
        sides, rates = (result.side, result.opponent), [run.win_rate for run in runs]
        if entry == result.opponent:
            sides = entry + f", each of {copies}" * (copies > 1), result.side
            rates = [opponents_share(result, rate) for rate in rates]
        yield *sides, entry, ", ".join(f"{rate:.1%}" for rate in rates)


def runs_sheet(results: Sequence[Result]) -> DataTable:
    rows = [row for one in results if one.verdict != NO_VERDICT for row in _runs_rows(one)]
    return DataTable(("agent", "opponent", "runs of", "won, run by run"), (), rows)


def _cross_play_sheet(teams: Sequence[Result], with_means: bool) -> DataTable:
    rates = [one.win_rate for one in teams]
    by_agent = defaultdict[str, dict[str, Result]](dict)
    for one in teams:
        by_agent[one.agent][str(one.partner)] = by_agent[str(one.partner)][one.agent] = one
    means = {name: fmean(one.win_rate for one in row.values()) for name, row in by_agent.items()}
    names = sorted(means, key=lambda name: -means[name])

    def cell(one: Result | None) -> Cell:
        if one is None or one.verdict == NO_VERDICT:
            return Cell(NO_VERDICT if one else "not played")
        rate, interval = one.describe_win_rate().split(" ", 1)
        return Cell(rate, interval, (one.win_rate - min(rates)) / (max(rates) - min(rates) or 1))

    rows: list[list[str | Cell]] = []
    for name in names:
        cells = [cell(by_agent[name].get(partner)) for partner in names]
        mean = f"{means[name]:.1%}" * all(one.interval for one in cells)
        rows.append([name, *cells, *[mean] * with_means])
    figures = [f"with {partner}" for partner in names] + ["mean"] * with_means
    return DataTable(("agent",), figures, rows, is_matrix=True)


def cross_play_sheets(results: Sequence[Result], with_means: bool = False) -> dict[str, DataTable]:
    """By opponent: the win rate of each agent, best first, with each partner."""
    teams = defaultdict(list)
    for one in results:
        if one.partner is not None:
            teams[one.opponent].append(one)
    return {opponent: _cross_play_sheet(met, with_means) for opponent, met in teams.items()}


def _describe_options(options: dict[str, Any]) -> str:
    return ", ".join(f"{key}: {_describe_value(value)}" for key, value in options.items())


def _describe_value(value: Any) -> str:
    match value:
        case {"agent": guide, "options": dict(options), "weights": _}:
            return f"{guide} ({_describe_options(options)})" if options else str(guide)
        case [dict(), *_]:  # such as a mixture's members
            return f"[{', '.join(map(_describe_value, value))}]"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def provenance_sheet(tables: Sequence[Standings]) -> DataTable:
    """Each agent once, with the tables at which it had those options and weights."""
    where = defaultdict(list)
    for standings in tables:
        for name, runs in standings.provenance.items():
            for number, run in enumerate(runs, 1):
                entry = f"{name}, run {number}" if len(runs) > 1 else name
                for one in run:
                    facts = _describe_options(one.options), (one.weights or "")[:_DIGEST_SHOWN]
                    where[entry, one.agent, *facts].append(str(standings.rules))
    entries = [row[0] for row in where]
    everywhere = {str(standings.rules) for standings in tables}
    rows = [
        (*row, "all" if set(where[row]) == everywhere else ", ".join(dict.fromkeys(where[row])))
        for row in sorted(where, key=lambda row: entries.index(row[0]))
    ]
    return DataTable(("entry", "agent", "options", "weights", "tables"), (), rows)


def notes(rules: Rules, results: Sequence[Result]) -> Iterator[str]:
    """What a reader needs, beside the figures, not to misread them."""
    if rules.num_sides > 2:
        yield f"Each agent plays alone against {rules.num_sides - 1} copies of its opponent."
    if any(one.runs for one in results):
        yield "Runs that share a label are one entry, whose intervals include their spread."
    if any(one.sequential for one in results):
        decided = sum(one.verdict in ("stronger", "weaker") for one in results)
        yield (
            f"The sequential test decided {decided} of {len(results)} pairings. The intervals "
            "allow for stopping early, which tends to overstate a lead."
        )
    if drawn := sum(one.drawn for one in results):
        yield f"Nobody won {drawn:,} of the rounds; each counts as the fair share of a win."


def warnings(results: Sequence[Result]) -> Iterator[str]:
    if unfinished := sum(one.unfinished for one in results):
        yield f"{unfinished:,} matches reached max_rounds; each counts as the fair share of a win."
    if any(one.verdict == NO_VERDICT for one in results):
        yield (
            "Where most matches are unfinished there is no verdict on win rates. Compare the "
            "points, raise max_rounds, or count the rounds won with "
            f"{option_text('episode', 'round')}."
        )


def about_agents(standings: Standings) -> Iterator[str]:
    for name, rules in standings.trained_for.items():
        yield describe_training(name, rules)
    for name, runs in standings.provenance.items():
        trained = [run for run in runs if any(agent.weights for agent in run)]
        different = {str([(agent.weights, agent.options) for agent in run]) for run in trained}
        if len(different) < len(trained):
            yield f"Some runs of {name} have the same weights, so its intervals are too narrow."


def tell_results(rules: Rules, results: Sequence[Result]) -> Iterator[Block]:
    share = f"{episodes(results)} is {1 / rules.num_sides:.1%}"
    yield f"{rules}, with 95% intervals. The fair share of {share}."
    yield from (pairings_sheet(results), runs_sheet(results))
    for opponent, matrix in cross_play_sheets(results).items():
        yield f"Cross-play against {opponent}:"
        yield matrix
    yield from (*notes(rules, results), *warnings(results))


def tell_standings(tables: Sequence[Standings]) -> Iterator[Block]:
    """What the `arena` command prints."""
    for index, standings in enumerate(tables):
        if index:
            yield ""
        if standings.results:
            yield from tell_results(standings.rules, standings.results)
            yield from about_agents(standings)
            yield ratings_sheet(standings.ratings)
        else:
            yield f"{standings.rules} was not played."
