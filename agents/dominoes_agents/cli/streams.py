"""Keeps a command going when nobody reads what it prints."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO, cast

from dominoes_agents.support.progress import LossyStream

_READER_IS_GONE = errno.EPIPE, errno.EIO  # a closed pipe, and a terminal that hung up


@contextlib.contextmanager
def lossy_output() -> Iterator[None]:
    """Drop what cannot be printed. Another fault, such as a full disk, is raised at the end."""
    output, errors = LossyStream(sys.stdout), LossyStream(sys.stderr)
    try:
        with (
            contextlib.redirect_stdout(cast(TextIO, output)),
            contextlib.redirect_stderr(cast(TextIO, errors)),
        ):
            yield
    finally:
        for lossy, stream in ((output, sys.stdout), (errors, sys.stderr)):
            lossy.flush()
            if lossy.failure and stream in (sys.__stdout__, sys.__stderr__):
                # Python flushes once more as it exits, and would report the same failure there.
                with Path(os.devnull).open("wb") as nowhere:
                    os.dup2(nowhere.fileno(), lossy.fileno())
    if output.failure and output.failure.errno not in _READER_IS_GONE:
        raise OSError(output.failure.errno, output.failure.strerror, "standard output")
