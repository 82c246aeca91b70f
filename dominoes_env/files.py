"""Writing a file so that no failure can leave half of one."""

import contextlib
import os
import secrets
import shutil
import time
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import BinaryIO

PARTIAL_FILES = ".*.partial"
"""What a killed writer leaves beside its target."""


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
    """A full disk's error names no file, and nobody has heard of a partial one."""
    try:
        yield
    except OSError as error:
        if error.errno and (not error.filename or Path(str(error.filename)).match(PARTIAL_FILES)):
            raise type(error)(error.errno, error.strerror, os.fspath(path)) from None
        raise


@contextlib.contextmanager
def replacing(path: str | PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is whole. Until then `path` can be read."""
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
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)
