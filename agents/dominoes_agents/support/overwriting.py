"""Which existing files an output may replace unasked: only earlier results of its own kind.

Weights, solutions, a person's match and the files of other programs are of no such kind.
"""

from os import PathLike
from typing import Literal

from dominoes_agents.support.commands import option_text
from dominoes_env.files import first_object, refuse_to_replace

ResultKind = Literal["standings", "exact", "solved", "advice", "records", "csv", "report"]
_JSON_KEYS: tuple[tuple[ResultKind, set[str]], ...] = (
    ("standings", {"env_version", "results", "ratings"}),
    ("standings", {"env_version", "tables", "complete"}),
    ("exact", {"env_version", "responses", "mistakes"}),
    ("solved", {"env_version", "value", "iterations"}),
    ("advice", {"format", "holders", "position"}),
    ("records", {"rules", "rounds", "agents"}),
)


def _kind_of(text: str) -> ResultKind | None:
    if text.startswith("table,agent,partner,opponent,"):
        return "csv"
    if text.startswith("<!doctype html>") and "<title>Arena: " in text:
        return "report"
    first = first_object(text)
    kind = next((kind for kind, keys in _JSON_KEYS if keys <= first.keys()), None)
    return None if kind == "records" and "'human'" in str(first["agents"]) else kind


def require_replaceable(
    path: str | PathLike[str], overwrite: bool, kind: ResultKind | None = None
) -> None:
    """Refuse a `path` that holds anything, unless that is an earlier result of this `kind`."""
    if not overwrite:
        is_same_kind = None if kind is None else lambda text: _kind_of(text) == kind
        refuse_to_replace(path, is_same_kind, option_text("overwrite", True))
