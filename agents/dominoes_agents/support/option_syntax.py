"""Splits `name,option=value+partner` into its parts, and fits options to a user's code."""

import ast
import contextlib
import inspect
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from dominoes_env import DominoesError
from dominoes_env.errors import flag, lowercase

exists = os.path.exists  # unlike Path.exists, it takes any text
_LONGEST_NAME, _DEEPEST_LIST = 4096, 16
_COMMA = re.compile(r",|\Z")
_COMMA_OR_PLUS = re.compile(r",|(?<![0-9][eE])(?<!=)\+|\+(?![0-9])|\Z")  # not that of 1e+3 or =+3
_KEY = re.compile(r"\s*([\w@-]+)\s*=\s*")
_INNERMOST = re.compile(r"""'[^']*'|"(\\.|[^"\\])*"|[(\[{][^()\[\]{}'"]*[)\]}]""")


class Text(str):
    """An option's value as it was typed, which may stand for a number or a truth value."""

    def read(self, like: Any = None) -> Any:
        """Its value, of the kind that the type or default of the parameter `like` asks for."""
        kinds = (getattr(like, "annotation", None), type(getattr(like, "default", None)))
        if str in kinds or "str" in kinds:
            return str(self)
        if bool in kinds or "bool" in kinds:
            return flag(like.name, str(self))
        if lowercase(self) in ("none", "null"):
            return None
        # Letter case counts only within quotes.
        value = str(self) if {"'", '"'} & set(self) else lowercase(self)
        literal = [ast.literal_eval] if self.startswith(tuple("([{")) else []
        readers: list[Callable[[str], Any]] = [int, json.loads, float, *literal]
        for reader in readers:
            with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError):
                return reader(value)
        if literal and {list, tuple} & set(kinds):
            raise DominoesError(
                f'{like.name}={self} is no list such as [1,2] or ["a"]; a shell drops bare quotes'
            )
        return str(self)


def _without_path(word: str, breaks: re.Pattern[str]) -> str:
    """A word of a command, with any file or program that it names blanked out, as `c++/bot.py`."""
    for end in reversed([found.start() for found in breaks.finditer(word)]):
        paths = word[:end], word[:end].partition("=")[2]  # the second for --model=FILE
        if any(exists(path) or shutil.which(path) for path in paths):
            return "_" * end + word[end:]
    return word


def _piece(text: str, breaks: re.Pattern[str], is_head: bool) -> str:
    """The head or option that `text` begins with. It may hold breaks in a path, list or quote."""
    key = _KEY.match(text)
    word, value = (lowercase(key[1]), key.end()) if key else (None, 0)
    starts = [0] * is_head + [value] * (word not in (None, "label"))
    for end in reversed([found.start() for found in breaks.finditer(text)]):
        if any(exists(text[start:end].strip()) for start in starts):
            return text[:end]
    outside = text
    if key and (word == "program" or text.startswith(tuple("([{'\""), value)):
        for _ in range(_DEEPEST_LIST):
            outside = _INNERMOST.sub(lambda enclosed: "_" * len(enclosed[0]), outside)
    if word == "program":
        command = re.sub(r"\S+", lambda found: _without_path(found[0], breaks), outside[value:])
        outside = outside[:value] + command
    return text[: next(breaks.finditer(outside)).start()]


def _pieces(text: str, breaks: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """Each head and option, with the + or comma in front of it."""
    if len(text) > _LONGEST_NAME:
        raise DominoesError(f"{text[:40]}...: a name may have {_LONGEST_NAME:,} characters at most")
    text = f"+{text}"
    while text:
        piece = _piece(text[1:], breaks, is_head=text[0] == "+")
        yield text[0], piece
        text = text[1 + len(piece) :]


def split_options(name: str) -> tuple[str, dict[str, Text]]:
    """`name,key=value,...` in its parts. A comma in the name of an existing path stays there."""
    head, *parts = (piece for _, piece in _pieces(name, _COMMA))
    options: dict[str, Text] = {}
    for part in parts:
        key, _, value = (word.strip() for word in part.partition("="))
        key = lowercase(key) if lowercase(key) in ("label", "seed") else key.replace("-", "_")
        if not (key and value) or key in options:
            raise DominoesError(
                f"{name}: options are written once each as ,name=value, not {part!r}"
            )
        options[key] = Text(value)
    return head if exists(head) else head.strip(), options


def split_partners(lineup: str) -> list[str]:
    """`a+b` as two names, each with its options."""
    names: list[list[str]] = []
    for mark, piece in _pieces(lineup, _COMMA_OR_PLUS):
        if mark == "+":
            names.append([])
        names[-1].append(piece)
    *first, last = ([lowercase(piece.partition("=")[0]) for piece in name[1:]] for name in names)
    if first and first[-1][-1:] == ["label"] and "label" not in last:
        raise DominoesError(
            f"{lineup!r}: a label cannot hold a +. For partners, name the labelled one last"
        )
    return [",".join(name).strip() if first else lineup for name in names]


def parameters_of(code: Any) -> Mapping[str, inspect.Parameter]:
    with contextlib.suppress(TypeError, ValueError):  # it is not callable, or has no signature
        return inspect.signature(code).parameters
    return {}


def takes(code: Any, keyword: str) -> bool:
    accepted = parameters_of(code)
    return keyword in accepted or any(one.kind is one.VAR_KEYWORD for one in accepted.values())


def keywords_for(
    code: Callable[..., Any], name: str, options: Mapping[str, Any], /, **offered: Any
) -> dict[str, Any]:
    """The options, all of which `code` must take, and those of the `offered` that it does."""
    accepted = parameters_of(code)
    keywords = {key: value for key, value in offered.items() if key in accepted}
    for key, value in options.items():
        if not takes(code, key):
            known = [one.name for one in accepted.values() if one.default is not one.empty]
            others = f"; it has {', '.join(known)}" * bool(known)
            raise DominoesError(f"{name} has no option {key!r}{others}")
        like = accepted.get(key)
        wants_number = isinstance(getattr(like, "default", None), int | float)
        typed = isinstance(value, Text) or (wants_number and isinstance(value, str))
        keywords[key] = Text(value).read(like) if typed else value
    return keywords
