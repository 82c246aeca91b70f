"""Decides which existing files an output may replace without `overwrite`.

It may replace only an earlier result of its own kind. Weights, solutions, a person's match and the
files of other programs are never replaced that way.
"""

import json
from os import PathLike
from typing import Literal

from dominoes_agents.support.commands import option_text
from dominoes_env.files import first_object, refuse_to_replace

ResultKind = Literal[
    "standings", "exact", "solved", "advice", "records", "csv", "report", "dataset"
]
DATASET_MARK = {"kind": "dominoes-rl dataset"}
"""What a dataset's metadata starts with, as plain text among the file's first bytes."""
_JSON_KEYS: tuple[tuple[ResultKind, set[str]], ...] = (
    ("standings", {"env_version", "results", "ratings"}),
    ("standings", {"env_version", "tables", "complete"}),
    ("exact", {"env_version", "responses", "mistakes"}),
    ("solved", {"env_version", "value", "iterations"}),
    ("advice", {"format", "holders", "position"}),
    ("records", {"rules", "rounds", "agents"}),
)


def _kind_of(text: str) -> ResultKind | None:
    """Tell the kind of result from a file's text, or return None if it is none of ours."""
    if text.startswith("table,agent,partner,opponent,"):
        return "csv"
    if text.startswith("<!doctype html>") and "<title>Arena: " in text:
        return "report"
    if text.startswith("PK") and json.dumps(DATASET_MARK).removesuffix("}") in text[:512]:
        return "dataset"
    first = first_object(text)
    for kind, keys in _JSON_KEYS:
        if keys <= first.keys():
            is_persons_match = kind == "records" and "'human'" in str(first["agents"])
            return None if is_persons_match else kind
    return None


def require_replaceable(
    path: str | PathLike[str], overwrite: bool, kind: ResultKind | None = None
) -> None:
    """Refuse a `path` that holds anything, unless that is an earlier result of this `kind`."""
    if not overwrite:
        is_same_kind = None if kind is None else lambda text: _kind_of(text) == kind
        refuse_to_replace(path, is_same_kind, option_text("overwrite", True))
