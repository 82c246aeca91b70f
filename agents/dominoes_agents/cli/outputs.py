"""Checks a command's output files before it starts work, and saves them before it prints."""

import itertools
import os
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from dominoes_agents.support.overwriting import ResultKind, require_replaceable
from dominoes_agents.support.run_files import RUN_FILES, is_run_folder
from dominoes_agents.support.stopping import uninterrupted
from dominoes_env import DominoesError


@dataclass(kw_only=True)
class OutputOptions:
    overwrite: bool = False
    """Allow an output file to replace any existing file. Without this, it replaces only earlier
    results of the same kind, and never a trained or solved agent."""


def _same_file(first: Path, second: Path) -> bool:
    if first.exists() and second.exists():
        return first.samefile(second)
    return first.resolve() == second.resolve()


def _imported_files() -> list[Path]:
    files = (vars(module).get("__file__") for module in list(sys.modules.values()) if module)
    return [Path(file) for file in files if file]


def _obstacle(path: Path, inputs: Iterable[Path]) -> str | None:
    """Say why a file cannot or must not be written, if there is a reason."""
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
    if any(_same_file(path, read) for read in (*inputs, *_imported_files())):
        return "this command reads it"
    run = next(filter(is_run_folder, real.parents), None)
    if run and real.relative_to(run).parts[0] in RUN_FILES:
        return f"it would replace a file in the run folder {run}"
    return None


def check_outputs(
    *outputs: tuple[Path | None, ResultKind | None],
    overwrite: bool,
    inputs: Iterable[Path] = (),
    beside: Iterable[Path] = (),
) -> None:
    """Raise if an output could not be written, or would destroy something.

    Each output is a path, or `None`, with its kind of results, if any. `inputs` are the files that
    the command reads, and `beside` those that it writes unasked. Load the agents first, so that
    their modules count as inputs.
    """
    given = [path for path, _ in outputs if path]
    if overwrite and not given:
        raise DominoesError("--overwrite is for an output file, and none is named")
    for path in given:
        if obstacle := _obstacle(path, list(inputs)):
            raise DominoesError(f"cannot write {path}: {obstacle}")
    for first, second in (*itertools.combinations(given, 2), *itertools.product(given, beside)):
        if _same_file(first, second):
            raise DominoesError(f"each output needs a file of its own, but two would be {first}")
    for output, kind in outputs:
        if output:
            require_replaceable(output, overwrite, kind)


@uninterrupted()
def save_outputs(*outputs: tuple[Path | None, Callable[[Path], object]]) -> None:
    """Call the writer of each path that was given, even if one before it fails."""
    with ExitStack() as stack:
        for path, write in reversed(outputs):
            if path:
                stack.callback(write, path)
