"""Writes the arena's results as CSV, with a row for each pairing at each table."""

import csv
import io
import json
import unicodedata
from collections.abc import Sequence
from os import PathLike
from typing import Any

from dominoes_agents.arena.results import NO_VERDICT, Result, versions
from dominoes_agents.arena.standings import Standings, by_table
from dominoes_agents.support.overwriting import require_replaceable
from dominoes_env import DominoesError
from dominoes_env.files import write_file

CSV_FORMAT = 1
_NO_ESTIMATE = None, None, None


def _escape_formula(cell: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    if not isinstance(cell, str):
        return cell
    is_formula = unicodedata.normalize("NFKC", cell).lstrip().startswith(tuple("=+-@"))
    return f"'{cell}" if is_formula or cell.startswith(tuple("\t\r\n")) else cell


def _estimate_columns(name: str, figures: Sequence[float | None]) -> dict[str, float | None]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), figures, strict=True))


def _entry_columns(role: str, name: str | None, standings: Standings) -> dict[str, Any]:
    runs = standings.provenance.get(name, []) if name is not None else []
    agents = [agent for run in runs for agent in run]
    options = dict.fromkeys(json.dumps(agent.options) for agent in agents if agent.options)
    digests = [f"sha256:{agent.weights}" for agent in agents if agent.weights]
    return {
        f"{role}_runs": len(runs) or None,
        f"{role}_options": " ".join(options),
        f"{role}_weights": " ".join(digests),
        f"{role}_trained_for": str(standings.trained_for.get(name or "", "")),
    }


def _row(standings: Standings, result: Result) -> dict[str, Any]:
    names = {"agent": result.agent, "partner": result.partner, "opponent": result.opponent}
    has_verdict = result.verdict != NO_VERDICT
    won = (result.win_rate, *result.win_rate_ci) if has_verdict else _NO_ESTIMATE
    elos = {rating.agent: (rating.elo, *rating.elo_ci) for rating in standings.ratings}
    row = {
        "table": str(standings.rules),
        **names,
        "episode": result.episode,
        "matches": result.matches,
        **_estimate_columns("win_rate", won),
        **_estimate_columns(
            "points_per_round", (result.points_per_round, *result.points_per_round_ci)
        ),
        "verdict": result.verdict,
        "fair_share": result.fair_share,
        "unfinished": result.unfinished,
        "drawn": result.drawn,
        **_estimate_columns("agent_elo", elos.get(result.agent, _NO_ESTIMATE)),
        **_estimate_columns("opponent_elo", elos.get(result.opponent, _NO_ESTIMATE)),
    }
    for role, name in names.items():
        row |= _entry_columns(role, name, standings)
    row |= {"seed": standings.seed, "sequential": result.sequential, "complete": standings.complete}
    return row | versions(CSV_FORMAT)


def write_csv(
    standings: Standings | Sequence[Standings],
    path: str | PathLike[str],
    *,
    overwrite: bool = False,
) -> None:
    """Write arena results to a CSV file, with a row for each pairing at each table.

    Args:
        standings: The result of `run_arena` or `run_experiment`.
        path: The file to write.
        overwrite: Whether to replace an existing file that is not an earlier CSV of arena results.
    """
    require_replaceable(path, overwrite, "csv")
    rows = [_row(table, result) for table in by_table(standings) for result in table.results]
    if not rows:
        raise DominoesError("there are no results to write yet")
    write_rows(path, rows)


def write_rows(
    path: str | PathLike[str], rows: list[dict[str, Any]], line_end: str = "\r\n"
) -> None:
    """Write rows as CSV under a header of the first one's keys, with formulas escaped."""
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator=line_end)
    writer.writeheader()
    writer.writerows({name: _escape_formula(cell) for name, cell in row.items()} for row in rows)
    write_file(path, text.getvalue().encode(errors="backslashreplace"))
