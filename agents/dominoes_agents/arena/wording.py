"""Results as the tables and sentences that the terminal and the report both show."""

import itertools
import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from dominoes_agents.arena.results import NO_VERDICT, Rating, Result, Standings
from dominoes_env import Rules

_DIGEST_SHOWN = 12


class Sheet(NamedTuple):
    """A table, whose columns of names come before those of figures."""

    names: Sequence[str]
    figures: Sequence[str]
    rows: Sequence[Sequence[str]]


def episodes(results: Sequence[Result]) -> str:
    return "rounds" if any(result.episode == "round" for result in results) else "matches"


def pairings_sheet(results: Sequence[Result]) -> Sheet:
    rows = [
        (one.side, one.opponent, f"{one.matches:,}", one.describe_win_rate(), one.describe_points())
        for one in results
    ]
    return Sheet(("agent", "opponent"), (episodes(results), "won", "points a round"), rows)


def ratings_sheet(ratings: Sequence[Rating]) -> Sheet:
    return Sheet(("agent",), ("Elo",), [(rating.agent, rating.describe()) for rating in ratings])


def runs_sheet(results: Sequence[Result]) -> Sheet:
    rows = [
        (one.side, one.opponent, entry, ", ".join(f"{run.win_rate:.1%}" for run in runs))
        for one in results
        if one.verdict != NO_VERDICT
        for entry, runs in itertools.groupby(one.runs, lambda run: run.entry)
    ]
    return Sheet(("agent", "opponent", "runs of", "won, run by run"), (), rows)


def cross_play_sheets(results: Sequence[Result]) -> dict[str, Sheet]:
    """By opponent: the win rate of each agent, in rows, with each partner, in columns."""
    won: dict[str, dict[tuple[str, str], str]] = {}
    for one in results:
        if one.partner is not None:
            teams = (one.agent, one.partner), (one.partner, one.agent)
            won.setdefault(one.opponent, {}).update(dict.fromkeys(teams, one.describe_win_rate()))
    names = list(dict.fromkeys(agent for cells in won.values() for agent, _ in cells))
    return {
        opponent: Sheet(
            ("agent",),
            [f"with {partner}" for partner in names],
            [(agent, *(cells.get((agent, other), "") for other in names)) for agent in names],
        )
        for opponent, cells in won.items()
    }


def _describe_options(options: dict[str, Any]) -> str:
    return ", ".join(f"{key}: {_describe_value(value)}" for key, value in options.items())


def _describe_value(value: Any) -> str:
    match value:
        case {"agent": guide, "options": dict(options), "weights": _}:
            return f"{guide} ({_describe_options(options)})" if options else str(guide)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def provenance_sheet(standings: Standings) -> Sheet:
    rows = [
        (
            f"{name}, run {number}" if len(runs) > 1 else name,
            one.agent,
            _describe_options(one.options),
            (one.weights or "")[:_DIGEST_SHOWN],
        )
        for name, runs in standings.provenance.items()
        for number, run in enumerate(runs, 1)
        for one in run
    ]
    return Sheet(("entry", "agent", "options", "weights"), (), rows)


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
            "points, raise max_rounds, or count the rounds won with --episode round."
        )


def about_agents(standings: Standings) -> Iterator[str]:
    for name, rules in standings.trained_for.items():
        yield f"{name} was trained for {rules}."
    for name, runs in standings.provenance.items():
        trained = [run for run in runs if any(agent.weights for agent in run)]
        different = {str([(agent.weights, agent.options) for agent in run]) for run in trained}
        if len(different) < len(trained):
            yield f"Some runs of {name} have the same weights, so its intervals are too narrow."
