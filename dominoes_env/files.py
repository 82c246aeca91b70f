"""Safe writing of files: never half of one, and never over a file of another kind."""

import contextlib
import json
import os
import secrets
import shutil
import time
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

from dominoes_env.errors import DominoesError

PARTIAL_FILES = ".*.partial"
"""The pattern of the temporary files, which a killed writer leaves beside its target."""
_MOST_BYTES_READ = 2**26


def first_object(text: str) -> dict[str, Any]:
    """Return the JSON object with which some text begins, or an empty one if there is none."""
    try:
        first, _ = json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return {}
    return first if isinstance(first, dict) else {}


def refuse_to_replace(
    path: str | PathLike[str], unless: Callable[[str], bool] | None, option: str = "overwrite=True"
) -> None:
    """Raise if `path` holds anything, `unless` its text is of the kind about to be written.

    `option` is what the message tells the user to give in order to replace the file anyway.
    """
    path = Path(path)
    if not path.is_file() or not path.stat().st_size:
        return
    if unless:
        with path.open("rb") as file:
            text = file.read(_MOST_BYTES_READ).decode("utf-8-sig", "replace")
        if unless(text.lstrip()):
            return
    holds = ", and holds no earlier results of this kind" if unless else ""
    raise DominoesError(
        f"{path} exists already{holds}. Name another file, or replace it with {option}"
    )


def _move(partial: Path, target: Path) -> None:
    # Windows refuses for as long as a reader has the target open.
    for pause in (0.01, 0.03, 0.1, 0.3, 1.0):
        with contextlib.suppress(PermissionError):
            partial.replace(target)
            return
        time.sleep(pause)
    partial.replace(target)


@contextlib.contextmanager
def naming(path: str | PathLike[str]) -> Iterator[None]:
    """Make an `OSError` name `path`, where it names no file (a full disk) or a partial one."""
    try:
        yield
    except OSError as error:
        if error.errno and (not error.filename or Path(str(error.filename)).match(PARTIAL_FILES)):
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise


@contextlib.contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[BinaryIO]:
    """Open a file that replaces `path` once it is whole. Until then, `path` can still be read."""
    target = Path(path)
    if target.exists() and not target.is_file():  # a pipe or a device has nothing to lose
        with naming(path), target.open("wb") as file:
            yield file
        return
    target = target.resolve()
    partial = target.with_name(PARTIAL_FILES.replace("*", secrets.token_hex(8)))
    try:
        with naming(path), partial.open("xb") as file:
            if target.exists():
                target.open("ab").close()  # raises if it is write-protected
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        _move(partial, target)
    finally:
        partial.unlink(missing_ok=True)


def write_file(path: str | PathLike[str], content: str | bytes) -> None:
    """Replace the file at `path` with `content`, either wholly or not at all."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
