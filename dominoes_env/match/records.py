"""Reads and writes files of match records, which are JSON Lines with one match a line."""

import contextlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from dominoes_env.errors import DominoesError, error_context
from dominoes_env.files import first_object, naming, refuse_to_replace, replacing, write_file
from dominoes_env.match.game import Game
from dominoes_env.match.record_format import EXPECTED_FILE

LONGEST_LINE = 20_000_000


def parse_line(line: str) -> Any:
    """Parse one line of a records file. An error guesses what kind of file it is instead."""
    if len(line) == LONGEST_LINE:
        raise DominoesError(f"longer than {LONGEST_LINE:,} characters; {EXPECTED_FILE}")
    line = line.strip()
    try:
        return json.loads(line)
    except (ValueError, RecursionError) as error:
        advice = EXPECTED_FILE
        if line == "{":
            advice += ". A results file begins like this; arena writes records with --records"
        elif line[:1] == "{" and (line[-1] != "}" or getattr(error, "pos", 0) == len(line)):
            advice = "the line ends in the middle of a match, as in a file that was cut short"
        raise DominoesError(f"not UTF-8 JSON ({error}); {advice}") from None


def read_records(path: str | PathLike[str]) -> Iterator[Game]:
    """Yield a `Game` for each match in a JSON Lines file of match records.

    Each match is replayed and checked against its rules. Blank lines are skipped.
    """
    with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        lines = iter(lambda: file.readline(LONGEST_LINE), "")
        for number, line in enumerate(lines, start=1):
            if line.strip():
                with error_context(f"{path}, line {number}"):
                    yield Game.from_record(parse_line(line))


def write_records(
    path: str | PathLike[str], games: Iterable[Game], *, overwrite: bool = False
) -> None:
    """Write matches to a JSON Lines file, with one record on each line.

    docs/reference/formats.md describes the format.

    Args:
        path: The file to write. It is replaced only after all matches are written, so `games` may
            be reading from the same file.
        games: The matches, finished or not.
        overwrite: Whether to replace an existing file that contains anything but match records.
    """
    if not overwrite:
        refuse_to_replace(path, unless=lambda text: "rounds" in first_object(text))
    with replacing(path) as file:
        for game in games:
            file.write(f"{json.dumps(game.to_record())}\n".encode())


@contextlib.contextmanager
def record_writer(path: Path) -> Iterator[Callable[[Iterable[Mapping[str, Any]]], None]]:
    """Provide a function that adds some records to a new file, either all of them or none.

    An earlier file is replaced only once there is something to put in its place.
    """
    file = None

    def write(records: Iterable[Mapping[str, Any]]) -> None:
        nonlocal file
        lines = "".join(f"{json.dumps(record)}\n" for record in records).encode()
        if file is None and (path.is_file() or not path.exists()):
            write_file(path, lines)
            lines = b""
        if file is None:
            file = stack.enter_context(path.open("ab", buffering=0))
        size = os.fstat(file.fileno()).st_size
        try:
            with naming(path):
                while lines:
                    lines = lines[file.write(lines) :]
        finally:
            if lines and path.is_file():  # take back a write that stopped part-way
                file.truncate(size)

    with contextlib.ExitStack() as stack:
        yield write
