"""Which existing files an output may replace unasked: only earlier results of its own kind.

Weights, solutions, a person's match and the files of other programs are of no such kind.
"""

import json
from os import PathLike
from pathlib import Path
from typing import Literal

from dominoes_agents.caller import setting
from dominoes_env import DominoesError

ResultKind = Literal["standings", "exact", "solved", "advice", "records", "csv", "report"]
_JSON_KEYS: tuple[tuple[ResultKind, set[str]], ...] = (
    ("standings", {"env_version", "results", "ratings"}),
    ("standings", {"env_version", "tables", "complete"}),
    ("exact", {"env_version", "responses", "mistakes"}),
    ("solved", {"env_version", "value", "iterations"}),
    ("advice", {"format", "holders", "position"}),
    ("records", {"rules", "rounds", "agents"}),
)
_MOST_BYTES_READ = 2**26


def _kind_of(path: Path) -> ResultKind | None:
    with path.open("rb") as file:
        text = file.read(_MOST_BYTES_READ).decode(errors="replace").lstrip()
    if text.startswith("table,agent,partner,opponent,"):
        return "csv"
    if text.startswith("<!doctype html>") and "<title>Arena: " in text:
        return "report"
    try:
        first, _ = json.JSONDecoder().raw_decode(text)  # of records, that is the first line
    except (ValueError, RecursionError):
        return None
    if not isinstance(first, dict):
        return None
    kind = next((kind for kind, keys in _JSON_KEYS if keys <= first.keys()), None)
    return None if kind == "records" and "'human'" in str(first["agents"]) else kind


def require_replaceable(
    path: str | PathLike[str], overwrite: bool, kind: ResultKind | None = None
) -> None:
    """Refuse a `path` that holds anything, unless that is an earlier result of this `kind`."""
    path = Path(path)
    if overwrite or not path.is_file() or not path.stat().st_size:
        return
    if kind is None or _kind_of(path) != kind:
        holds = ", and holds no earlier results of this kind" if kind else ""
        raise DominoesError(
            f"{path} exists already{holds}. Name another file, or replace it with "
            f"{setting('overwrite', True)}"
        )
