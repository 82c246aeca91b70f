"""Tells library code whether a command is running, so that messages can name flags or keywords."""

import contextlib
import json
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from dominoes_env import ALL_TABLES, SOLVED_TABLES, Rules

COMMAND: ContextVar[contextlib.ExitStack | None] = ContextVar("command", default=None)
"""While a command runs, the stack of clean-ups that are due at its end. Otherwise None."""


@contextlib.contextmanager
def as_command() -> Iterator[contextlib.ExitStack]:
    """Mark a block as the run of a command, and yield the stack of its clean-ups."""
    with contextlib.ExitStack() as stack:
        stack.callback(COMMAND.reset, COMMAND.set(stack))
        yield stack


def option_text(keyword: str, value: Any = None) -> str:
    """Spell an option for a message: `episode="round"`, or `--episode round` in a command."""
    if COMMAND.get() is None:
        written = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else value
        return keyword if value is None else f"{keyword}={written}"
    flag = f"--{keyword.replace('_', '-')}"
    return flag if value is None or value is True else f"{flag} {value}"


def rules_as_flags(rules: Rules) -> str:
    """Return the command-line flags that select these rules."""
    for name, solved in SOLVED_TABLES.items():
        if rules == solved:
            return f"--table {name}"
    table = f"--table {rules.table_name}"
    if rules.table_name not in ALL_TABLES:
        table = f"--variant {rules.variant} --players {rules.players} --rule teams=false"
    return table + "".join(f" --rule {name}={value}" for name, value in rules.house_rules.items())
