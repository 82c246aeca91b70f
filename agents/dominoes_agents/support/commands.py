"""Whether a command or a user's program is calling, and what follows from that."""

import contextlib
import json
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from dominoes_env import ALL_TABLES, Rules

COMMAND: ContextVar[contextlib.ExitStack | None] = ContextVar("command", default=None)
"""Within a command, the stack of what lasts until its end."""


@contextlib.contextmanager
def as_command() -> Iterator[contextlib.ExitStack]:
    with contextlib.ExitStack() as stack:
        stack.callback(COMMAND.reset, COMMAND.set(stack))
        yield stack


def option_text(keyword: str, value: Any = None) -> str:
    """For a message: `episode="round"` as Python has it, or `--episode round` in a command."""
    if COMMAND.get() is None:
        written = json.dumps(value, ensure_ascii=False) if isinstance(value, str) else value
        return keyword if value is None else f"{keyword}={written}"
    flag = f"--{keyword.replace('_', '-')}"
    return flag if value is None or value is True else f"{flag} {value}"


def rules_as_flags(rules: Rules) -> str:
    """What gives a command these rules."""
    table = f"--table {rules.table_name}"
    if rules.table_name not in ALL_TABLES:
        table = f"--variant {rules.variant} --players {rules.players} --rule teams=false"
    return table + "".join(f" --rule {name}={value}" for name, value in rules.house_rules.items())
