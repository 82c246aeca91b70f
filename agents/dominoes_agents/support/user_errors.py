"""Reports a failure in a user's code as our error, with the place where it happened."""

import contextlib
import sysconfig
import traceback
from collections.abc import Iterator
from pathlib import Path

import dominoes_env
from dominoes_env import DominoesError

FAILURES = (Exception, SystemExit)
"""The exceptions that a user's code can fail with. Its `sys.exit()` is no success of ours."""
_OURS = (str(Path(__file__).parents[1]), str(Path(dominoes_env.__file__).parent), "<frozen")
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib"))


@contextlib.contextmanager
def blamed(doing: str) -> Iterator[None]:
    """Turn a failure in a user's code into a `DominoesError` that starts with `doing`."""
    try:
        yield
    except FAILURES as error:
        if isinstance(error, DominoesError) and (error.__cause__ or not _users_frames(error)):
            raise
        kind = type(error) if isinstance(error, DominoesError) else DominoesError
        raise kind(f"{doing}: {type(error).__name__}: {error}") from error


def _users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if not frame.filename.startswith(_OURS + _LIBRARIES)]


def user_traceback(error: BaseException) -> str:
    """Describe where a user's code failed, to follow our message. It is empty if none did."""
    frames: list[traceback.FrameSummary] = []
    while error.__cause__:
        error = error.__cause__
        frames = _users_frames(error) or frames
    if not frames:
        return ""
    lines = "".join(
        f"\n  {one.filename}, line {one.lineno}, in {one.name}\n    {one.line}" for one in frames
    )
    place = f"{frames[-1].filename}, line {frames[-1].lineno}"
    return f" (at {place})\nThe calls in your code, the latest last:{lines}"
