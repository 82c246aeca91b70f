"""Reads an agent's name, and decides whether it is a built-in name, a path, code or a program.

A built-in name always means the built-in agent, so a folder called `ppo` is written `./ppo`.
Any other text that names an existing file or folder is that path.
"""

import os
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from dominoes_agents.bots import BOT_NAMES
from dominoes_agents.bots.kernels import CODES
from dominoes_agents.support.option_syntax import Text, exists, split_options, split_partners
from dominoes_agents.support.user_code import IMPORT_PATH
from dominoes_env import DominoesError
from dominoes_env.errors import lowercase

AGENT_NAMES = (*BOT_NAMES, "search", "ppo", "dmc", "generalist", "champion")
"""The names of the built-in agents, as `load_agent` takes them.

One more, `greedy`, is available only in games where the ends score (`Rules.count_ends`).
"""
_ALL_NAMES = tuple(dict.fromkeys((*CODES, *AGENT_NAMES)))
_SEARCHER = re.compile(r"(search|champion)(?:@(?P<samples>[0-9]{1,9}))?(?:=(?P<policy>.+))?", re.I)
_PROGRAM = re.compile(r"program\s*=(.*)", re.I | re.S)


@dataclass(frozen=True)
class Name:
    """An agent's name, split into its parts."""

    text: str
    """The whole name, with a built-in name in lower case."""
    head: str
    """The same without the options."""
    kind: Literal["built-in", "path", "code", "object", "program"]
    target: Any
    """The built-in name, the path, `module:attribute`, the object itself, or the command."""
    options: Mapping[str, Text] = field(default_factory=dict)
    """The options, including those that the head implies, as `search@4` implies `samples`."""

    @property
    def starts_program(self) -> bool:
        """Whether loading it starts a program, even as a searcher's guide or a mixture's member."""
        values = (str(value.read()) for key, value in self.options.items() if key != "label")
        return self.kind == "program" or any(map(_PROGRAM.search, values))

    def seed_or(self, default: int) -> Any:
        """Return the name's own `seed` option, or `default` if it has none."""
        return self.options["seed"].read() if "seed" in self.options else default


def _built_in_word(head: str, reserved: Collection[str] = ()) -> str | None:
    """Return the built-in name that `head` is, or that a searcher's shorthand starts with."""
    searcher = _SEARCHER.fullmatch(head)
    word = lowercase(searcher[1] if searcher else head)
    return word if word in (*_ALL_NAMES, *reserved) else None


def _with_shorthand(given: str, head: str, options: dict[str, Text]) -> dict[str, Text]:
    """Add the options that a searcher's shorthand gives, as in `champion@8=ppo`."""
    searcher = _SEARCHER.fullmatch(head)
    if not searcher:
        return options
    implied = {key: Text(value) for key, value in searcher.groupdict().items() if value}
    for key in implied:
        if key in map(lowercase, options):
            raise DominoesError(f"{given} gives {key} twice")
    return options | implied


def read_name(given: Any, reserved: Collection[str] = ()) -> Name:
    """Read anything that `load_agent` takes. `reserved` adds built-in names of the caller's."""
    if isinstance(given, Name):
        return given
    if isinstance(given, os.PathLike):
        # A path is never a built-in name, though `Path` drops the "./" that would say so.
        text = str(Path(given).absolute() if _built_in_word(str(given)) else given)
        return Name(text, text, "path", os.fspath(given))
    if not isinstance(given, str):
        text = getattr(given, "__name__", type(given).__name__)
        return Name(text, text, "object", given)

    head, options = split_options(given)
    if word := _built_in_word(head, reserved):
        lowered = word + head[len(word) :]
        options = _with_shorthand(given, head, options)
        return Name(given.replace(head, lowered, 1), lowered, "built-in", word, options)
    if exists(head):
        return Name(given, head, "path", head, options)
    if program := _PROGRAM.fullmatch(head):
        return Name(given, head, "program", program[1].strip(), options)
    if IMPORT_PATH.fullmatch(head):
        return Name(given, head, "code", head, options)
    raise DominoesError(
        f"no agent {head!r}: it is not one of {', '.join((*reserved, *_ALL_NAMES))}, "
        "nor an existing run folder or checkpoint, nor module:attribute or program=COMMAND"
    )


def read_lineup(given: Any, reserved: Collection[str] = ()) -> list[Name]:
    """Read one agent, or partners that are given as `"a+b"` or `(a, b)`."""
    if isinstance(given, tuple):
        return [read_name(partner, reserved) for partner in given]
    if not isinstance(given, str):
        return [read_name(given, reserved)]
    partners = split_partners(given)
    try:
        return [read_name(partner, reserved) for partner in partners]
    except DominoesError as error:
        if len(partners) == 1:
            raise
        advice = ". Quote a word of the command that holds a +" if _PROGRAM.search(given) else ""
        cause = error if all(partners) else "one of them has no name"
        raise DominoesError(f"the + in {given!r} joins partners, but {cause}{advice}") from None


def list_agents(given: Any) -> list[Any]:
    """Return several agents, or a single one, as a list."""
    # A name can be iterated over, and so can an agent such as torch's `Sequential`.
    is_one = isinstance(given, str | bytes) or callable(given) or hasattr(given, "choose")
    return list(given) if isinstance(given, Iterable) and not is_one else [given]
