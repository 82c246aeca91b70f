"""Finds what `module:attribute,option=value` names, and explains it when that code fails."""

import contextlib
import importlib
import inspect
import json
import os
import re
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import dominoes_env
from dominoes_env import DominoesError
from dominoes_env.errors import flag, fold

FAILURES = (Exception, SystemExit)
"""What a user's code can end with. `sys.exit()` there must not pass for our own success."""
IMPORT_PATH = re.compile(r"([^\W\d][\w.]*):(\w[\w.]*)")
_OURS = (str(Path(__file__).parent), str(Path(dominoes_env.__file__).parent), "<frozen")
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib"))


class Text(str):
    """An option's value as it was typed, which may stand for a number or a truth value."""

    def read(self, like: Any = None) -> Any:
        """Its value, of the kind that the type or default of the parameter `like` asks for."""
        kinds = (getattr(like, "annotation", None), type(getattr(like, "default", None)))
        if str in kinds or "str" in kinds:
            return str(self)
        if bool in kinds or "bool" in kinds:
            return flag(like.name, str(self))
        if fold(self) in ("none", "null"):
            return None
        for reader in (int, json.loads, float):
            with contextlib.suppress(ValueError, RecursionError):
                return reader(fold(self))
        return str(self)


def _names_path(name: str) -> bool:
    """Also after the = of champion=, but not after an option's."""
    before, _, after = name.partition("=")
    exists = os.path.exists  # unlike Path.exists, it takes any text
    return exists(name) or ("," not in before and exists(after))


def split_options(name: str) -> tuple[str, dict[str, Text]]:
    """`name,key=value,...` in its parts. A comma in the name of an existing path stays there."""
    parts = name.split(",")
    heads = {count: ",".join(parts[:count]) for count in range(len(parts), 1, -1)}
    kept = next((count for count, head in heads.items() if _names_path(head)), 1)
    options: dict[str, Text] = {}
    for part in parts[kept:]:
        key, _, value = (word.strip() for word in part.partition("="))
        if not (key and value) or key in options:
            raise DominoesError(
                f"{name}: options are written once each as ,name=value, not {part!r}"
            )
        options[key.replace("-", "_")] = Text(value)
    return ",".join(parts[:kept]), options


def name_of(code: Any) -> str:
    """How configs and checkpoints name a class or function."""
    if isinstance(code, str):
        return code
    return f"{code.__module__}:{getattr(code, '__qualname__', type(code).__name__)}"


@contextlib.contextmanager
def blamed(doing: str) -> Iterator[None]:
    """Turn a failure of a user's code into our error, which keeps it as its cause."""
    try:
        yield
    except FAILURES as error:
        if isinstance(error, DominoesError) and (error.__cause__ or not _users_frames(error)):
            raise
        kind = type(error) if isinstance(error, DominoesError) else DominoesError
        raise kind(f"{doing}: {type(error).__name__}: {error}") from error


def import_code(code: Any, expected: str = "an agent") -> Any:
    """What `module:attribute` names. Anything but text is that code already."""
    if not isinstance(code, str):
        return code
    if not (path := IMPORT_PATH.fullmatch(code)):
        raise DominoesError(f"{code!r} is not {expected}, nor of the form module:attribute")
    if path[1].endswith(".py") and Path(path[1]).is_file():
        raise DominoesError(f"name the module without its .py: {path[1][:-3]}:{path[2]}")
    # An installed command does not search the working directory, where users keep their code.
    if sys.path[:1] != [str(Path.cwd())]:
        sys.path.insert(0, str(Path.cwd()))
    with blamed(f"cannot load {code}"):
        found: Any = importlib.import_module(path[1])
        for name in path[2].split("."):
            found = getattr(found, name)
    return found


def keywords_for(
    code: Callable[..., Any], name: str, options: Mapping[str, Any], /, **offered: Any
) -> dict[str, Any]:
    """The options, all of which `code` must take, and those of the `offered` that it does."""
    with blamed(f"cannot call {name}"):
        accepted = inspect.signature(code).parameters
    takes_any = any(one.kind is one.VAR_KEYWORD for one in accepted.values())
    keywords = {key: value for key, value in offered.items() if key in accepted}
    for key, value in options.items():
        if key not in accepted and not takes_any:
            raise DominoesError(f"{name} has no option {key!r}")
        like = accepted.get(key)
        wants_number = isinstance(getattr(like, "default", None), int | float)
        typed = isinstance(value, Text) or (wants_number and isinstance(value, str))
        keywords[key] = Text(value).read(like) if typed else value
    return keywords


def _users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if not frame.filename.startswith(_OURS + _LIBRARIES)]


def own_frames(error: BaseException) -> str:
    """Where a user's code failed, to follow our message; empty if none did."""
    frames: list[traceback.FrameSummary] = []
    while error.__cause__:
        frames = _users_frames(error := error.__cause__) or frames
    if not frames:
        return ""
    lines = "".join(
        f"\n  {one.filename}, line {one.lineno}, in {one.name}\n    {one.line}" for one in frames
    )
    place = f"{frames[-1].filename}, line {frames[-1].lineno}"
    return f" (at {place})\nThe calls in your code, the latest last:{lines}"
