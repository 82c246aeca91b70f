"""Finds what `module:attribute` names."""

import contextlib
import importlib
import re
import sys
from pathlib import Path
from typing import Any

from dominoes_agents.support.commands import COMMAND
from dominoes_agents.support.user_errors import blamed
from dominoes_env import DominoesError

IMPORT_PATH = re.compile(r"([^\W\d][\w.]*):(\w[\w.]*)")


def name_of(code: Any) -> str:
    """How configs and checkpoints name a class or function."""
    if isinstance(code, str):
        return code
    return f"{code.__module__}:{getattr(code, '__qualname__', type(code).__name__)}"


def import_code(code: Any, expected: str = "an agent") -> Any:
    """What `module:attribute` names. Anything but text is that code already."""
    if not isinstance(code, str):
        return code
    if not (path := IMPORT_PATH.fullmatch(code)):
        raise DominoesError(f"{code!r} is not {expected}, nor of the form module:attribute")
    if path[1].endswith(".py") and Path(path[1]).is_file():
        raise DominoesError(f"name the module without its .py: {path[1][:-3]}:{path[2]}")
    with contextlib.ExitStack() as stack, blamed(f"cannot load {code}"):
        # An installed command does not search the working directory, where users keep their code.
        # That code may import more as it runs, so a command goes on searching there.
        if sys.path[:1] != [here := str(Path.cwd())]:
            sys.path.insert(0, here)
            (COMMAND.get() or stack).callback(sys.path.remove, here)
        found: Any = importlib.import_module(path[1])
        for name in path[2].split("."):
            found = getattr(found, name)
    return found
