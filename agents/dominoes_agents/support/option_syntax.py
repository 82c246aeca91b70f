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
_LONGEST_NAME = 4096
_DEEPEST_LIST = 16
_COMMA = re.compile(r",|\Z")
_COMMA_OR_PLUS = re.compile(r",|(?<![0-9][eE])(?<!=)\+|\+(?![0-9])|\Z")  # not that of 1e+3 or =+3
_KEY = re.compile(r"\s*([\w@-]+)\s*=\s*")
# A quotation, or a pair of brackets with no other inside.
_INNERMOST = re.compile(r"""'[^']*'|"(\\.|[^"\\])*"|[(\[{][^()\[\]{}'"]*[)\]}]""")


class Text(str):
    """An option's value as it was typed, which may stand for a number or a truth value."""

    def read(self, parameter: Any = None) -> Any:
        """Convert it to a value, of the type that an `inspect.Parameter` asks for if given."""
        kinds = (getattr(parameter, "annotation", None), type(getattr(parameter, "default", None)))
        if str in kinds or "str" in kinds:
            return str(self)
        if bool in kinds or "bool" in kinds:
            return flag(parameter.name, str(self))
        if lowercase(self) in ("none", "null"):
            return None
        # Letter case counts only within quotes.
        value = str(self) if {"'", '"'} & set(self) else lowercase(self)
        is_bracketed = self.startswith(("(", "[", "{"))
        readers: list[Callable[[str], Any]] = [int, json.loads, float]
        if is_bracketed:
            readers.append(ast.literal_eval)
        for reader in readers:
            with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError):
                return reader(value)
        if is_bracketed and {list, tuple} & set(kinds):
            raise DominoesError(
                f'{parameter.name}={self} is no list such as [1,2] or ["a"]; '
                "a shell drops bare quotes"
            )
        return str(self)


def _separators_from_last(text: str, separators: re.Pattern[str]) -> list[int]:
    return [found.start() for found in separators.finditer(text)][::-1]


def _blank_path(word: str, separators: re.Pattern[str]) -> str:
    """Blank out any file or program that a command's word names, such as `c++/bot.py`."""
    for end in _separators_from_last(word, separators):
        paths = word[:end], word[:end].partition("=")[2]  # the second for --model=FILE
        if any(exists(path) or shutil.which(path) for path in paths):
            return "_" * end + word[end:]
    return word


def _blank_enclosed(text: str) -> str:
    """Blank out whatever is in quotes or brackets, keeping the length of the text."""
    for _ in range(_DEEPEST_LIST):
        text = _INNERMOST.sub(lambda enclosed: "_" * len(enclosed[0]), text)
    return text


def _first_piece(text: str, separators: re.Pattern[str], is_head: bool) -> str:
    """Return the head or option that `text` begins with.

    A separator does not end it within an existing path, a list or a quotation.
    """
    assignment = _KEY.match(text)
    key = lowercase(assignment[1]) if assignment else None
    value_start = assignment.end() if assignment else 0

    path_starts = [0] if is_head else []
    if key not in (None, "label"):
        path_starts.append(value_start)
    for end in _separators_from_last(text, separators):
        if any(exists(text[start:end].strip()) for start in path_starts):
            return text[:end]

    blanked = text
    if key == "program":
        blanked = _blank_enclosed(text)
        command = blanked[value_start:]
        command = re.sub(r"\S+", lambda word: _blank_path(word[0], separators), command)
        blanked = blanked[:value_start] + command
    elif key and text.startswith(("(", "[", "{", "'", '"'), value_start):
        blanked = _blank_enclosed(text)
    return text[: next(separators.finditer(blanked)).start()]


def _pieces(text: str, separators: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    """Yield each head and option, together with the + or comma in front of it."""
    if len(text) > _LONGEST_NAME:
        raise DominoesError(f"{text[:40]}...: a name may have {_LONGEST_NAME:,} characters at most")
    text = f"+{text}"
    while text:
        piece = _first_piece(text[1:], separators, is_head=text[0] == "+")
        yield text[0], piece
        text = text[1 + len(piece) :]


def split_options(name: str) -> tuple[str, dict[str, Text]]:
    """Split `name,key=value,...` into head and options. An existing path keeps its commas."""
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
    """Split `a+b` into the partners' names, each with its options."""
    names: list[list[str]] = []
    for mark, piece in _pieces(lineup, _COMMA_OR_PLUS):
        if mark == "+":
            names.append([])
        names[-1].append(piece)
    if len(names) == 1:
        return [lineup]
    previous_keys, last_keys = (
        [lowercase(option.partition("=")[0]) for option in name[1:]] for name in names[-2:]
    )
    if previous_keys[-1:] == ["label"] and "label" not in last_keys:
        raise DominoesError(
            f"{lineup!r}: a label cannot hold a +. For partners, name the labelled one last"
        )
    return [",".join(name).strip() for name in names]


def parameters_of(code: Any) -> Mapping[str, inspect.Parameter]:
    """Return the parameters of a class or function, or none if it has no signature."""
    with contextlib.suppress(TypeError, ValueError):  # it is not callable, or has no signature
        return inspect.signature(code).parameters
    return {}


def takes(code: Any, keyword: str) -> bool:
    """Whether `code` accepts this keyword, by name or through `**keywords`."""
    accepted = parameters_of(code)
    return keyword in accepted or any(one.kind is one.VAR_KEYWORD for one in accepted.values())


def keywords_for(
    code: Callable[..., Any], name: str, options: Mapping[str, Any], /, **offered: Any
) -> dict[str, Any]:
    """Return the keywords with which to call a user's `code`.

    It must accept all of the `options`. Of the `offered` values it gets those that it names.
    """
    accepted = parameters_of(code)
    keywords = {key: value for key, value in offered.items() if key in accepted}
    for key, value in options.items():
        if not takes(code, key):
            known = [one.name for one in accepted.values() if one.default is not one.empty]
            others = f"; it has {', '.join(known)}" if known else ""
            raise DominoesError(f"{name} has no option {key!r}{others}")
        parameter = accepted.get(key)
        wants_number = isinstance(getattr(parameter, "default", None), int | float)
        needs_reading = isinstance(value, Text) or (wants_number and isinstance(value, str))
        keywords[key] = Text(value).read(parameter) if needs_reading else value
    return keywords
