"""Imports the code that a user names as `module:attribute`."""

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
    """Return the `module:attribute` by which configs and checkpoints name some code."""
    if isinstance(code, str):
        return code
    return f"{code.__module__}:{getattr(code, '__qualname__', type(code).__name__)}"


def import_code(code: Any, expected: str = "an agent") -> Any:
    """Import what `module:attribute` names. Anything other than text is returned as it is."""
    if not isinstance(code, str):
        return code
    path = IMPORT_PATH.fullmatch(code)
    if not path:
        raise DominoesError(f"{code!r} is not {expected}, nor of the form module:attribute")
    module, attribute = path.groups()
    if module.endswith(".py") and Path(module).is_file():
        without_suffix = module.removesuffix(".py")
        raise DominoesError(f"name the module without its .py: {without_suffix}:{attribute}")
    with contextlib.ExitStack() as stack, blamed(f"cannot load {code}"):
        # An installed command does not search the working directory, where users keep their code.
        # That code may import more as it runs, so a command goes on searching there.
        here = str(Path.cwd())
        if sys.path[:1] != [here]:
            sys.path.insert(0, here)
            (COMMAND.get() or stack).callback(sys.path.remove, here)
        found: Any = importlib.import_module(module)
        for name in attribute.split("."):
            found = getattr(found, name)
    return found
