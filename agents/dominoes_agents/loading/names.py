"""What an agent's name means. Nothing else decides between a built-in name, a path and code."""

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
"""The built-in agents of `draw` and `express`. Under `count_ends` there is `greedy` too."""
_ALL_NAMES = tuple(dict.fromkeys((*CODES, *AGENT_NAMES)))
# A name that came after the first release must not hide a user's folder.
_BEFORE_FOLDERS = ("random", "heavy", "tips", "counter", "search", "ppo", "dmc", "champion")
_SEARCHER = re.compile(r"(search|champion)(?:@(?P<samples>[0-9]{1,9}))?(?:=(?P<policy>.+))?", re.I)
_PROGRAM = re.compile(r"program\s*=(.*)", re.I | re.S)


@dataclass(frozen=True)
class Name:
    """How an agent was given, in its parts."""

    text: str
    """All of it, with a built-in name in lower case."""
    head: str
    """The same without the options."""
    kind: Literal["built-in", "path", "code", "object", "program"]
    target: Any
    """The built-in name, the path, `module:attribute`, the object itself, or the command."""
    options: Mapping[str, Text] = field(default_factory=dict)
    """With those that the head implies, as `search@4` does `samples`."""

    @property
    def starts_program(self) -> bool:
        """Whether loading it would, be it only as a searcher's guide or a mixture's member."""
        values = (str(value.read()) for key, value in self.options.items() if key != "label")
        return self.kind == "program" or any(map(_PROGRAM.search, values))

    def seed_or(self, usual: int) -> Any:
        """Its own `seed` option, if it has one."""
        return self.options["seed"].read() if "seed" in self.options else usual


def read_name(given: Any, reserved: Collection[str] = ()) -> Name:
    """Anything that `load_agent` takes. `reserved` are further built-in names of the caller's."""
    if isinstance(given, Name):
        return given
    if isinstance(given, os.PathLike):
        # A path is never a built-in name, though `Path` drops the "./" that would say so.
        text = str(Path(given).absolute() if str(given) in _ALL_NAMES else given)
        return Name(text, text, "path", os.fspath(given))
    if not isinstance(given, str):
        text = getattr(given, "__name__", type(given).__name__)
        return Name(text, text, "object", given)
    head, options = split_options(given)
    searcher = _SEARCHER.fullmatch(head)
    word = searcher[1] if searcher else head
    if exists(head) and word not in (*_BEFORE_FOLDERS, *reserved):
        return Name(given, head, "path", head, options)
    if lowercase(word) in (*_ALL_NAMES, *reserved):
        for key, value in searcher.groupdict().items() if searcher else ():
            if value and key in map(lowercase, options):
                raise DominoesError(f"{given} gives {key} twice")
            options |= {key: Text(value)} if value else {}
        folded = lowercase(word) + head[len(word) :]
        return Name(given.replace(head, folded, 1), folded, "built-in", lowercase(word), options)
    if program := _PROGRAM.fullmatch(head):
        return Name(given, head, "program", program[1].strip(), options)
    if IMPORT_PATH.fullmatch(head):
        return Name(given, head, "code", head, options)
    raise DominoesError(
        f"no agent {head!r}: it is not one of {', '.join((*reserved, *_ALL_NAMES))}, "
        "nor an existing run folder or checkpoint, nor module:attribute or program=COMMAND"
    )


def read_lineup(given: Any, reserved: Collection[str] = ()) -> list[Name]:
    """One agent, or partners as `"a+b"` or `(a, b)`."""
    if not isinstance(given, str):
        return [
            read_name(one, reserved) for one in (given if isinstance(given, tuple) else [given])
        ]
    partners = split_partners(given)
    try:
        return [read_name(one, reserved) for one in partners]
    except DominoesError as error:
        if len(partners) == 1:
            raise
        advice = ". Quote a word of the command that holds a +" if _PROGRAM.search(given) else ""
        cause = error if all(partners) else "one of them has no name"
        raise DominoesError(f"the + in {given!r} joins partners, but {cause}{advice}") from None


def list_agents(given: Any) -> list[Any]:
    """Several agents, or one, as a list."""
    # A name can be iterated over, and so can an agent such as torch's `Sequential`.
    is_one = isinstance(given, str | bytes) or callable(given) or hasattr(given, "choose")
    return list(given) if isinstance(given, Iterable) and not is_one else [given]
