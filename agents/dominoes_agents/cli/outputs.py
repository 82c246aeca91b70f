"""Refuses an output that would destroy something, before any time goes into it."""

import itertools
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from dominoes_agents.run_files import is_run_folder
from dominoes_env import DominoesError


def _same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()


def _obstacle(path: Path, inputs: Iterable[Path]) -> str | None:
    real = path.resolve()
    if path.is_dir():
        return "it is a folder"
    if path.exists() and not os.access(path, os.W_OK):
        return "permission denied"
    if path.exists() and not path.is_file():
        return None  # a pipe or a device
    if not real.parent.is_dir():
        return f"there is no folder {path.parent}"
    if not os.access(real.parent, os.W_OK):
        return "permission denied"
    if not path.exists():
        return None
    modules = (vars(module).get("__file__") for module in list(sys.modules.values()) if module)
    if any(_same_file(path, read) for read in (*inputs, *map(Path, filter(None, modules)))):
        return "this command reads it"
    if run := next(filter(is_run_folder, real.parents), None):
        return f"it would replace a file in the run folder {run}"
    return None


def check_outputs(
    *paths: Path | None,
    inputs: Iterable[Path] = (),
    beside: Iterable[Path] = (),
    if_existing: str | None = None,
) -> None:
    """Call it once the agents are loaded. `beside` is what the command writes unasked."""
    given = [path for path in paths if path]
    for path in given:
        if obstacle := _obstacle(path, list(inputs)):
            raise DominoesError(f"cannot write {path}: {obstacle}")
        if if_existing and path.exists():
            raise DominoesError(f"{path} exists already; {if_existing}")
    for first, second in (*itertools.combinations(given, 2), *itertools.product(given, beside)):
        if _same_file(first, second):
            raise DominoesError(f"each output needs a file of its own, but two would be {first}")
