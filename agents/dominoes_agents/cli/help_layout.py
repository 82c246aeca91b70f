"""Arranges a command's options by topic for tyro, with their docstrings as the help."""

import ast
import inspect
import itertools
import shutil
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import MISSING, Field, field, fields, is_dataclass, make_dataclass
from pathlib import Path
from types import NoneType
from typing import Annotated, Any, Literal, get_args, get_origin

import tyro

Topics = Mapping[str, Sequence[str]]
"""The names of the options under each heading. The first topic is shown without its heading."""
_METAVAR_OF_TYPE = {int: "INT", float: "FLOAT", str: "NAME", Path: "PATH"}
_METAVAR_OF_OPTION = {
    **dict.fromkeys(("agent", "agents", "opponents", "hints", "start_from"), "AGENT"),
    **dict.fromkeys(("table", "mix"), "TABLE"),
    "hand": "TILE",
    "events": "EVENT",
}
_WIDEST_DESCRIPTION = 100


def _plain(docstring: str) -> str:
    """Join each paragraph's lines, so that the terminal's width decides where they break."""
    paragraphs = docstring.replace("`", "'").split("\n\n")
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)


def _field_docstrings(options: type) -> dict[str, str]:
    """Read the string that follows each field. Python does not keep it, so the source is parsed."""
    docstrings = {}
    for owner in filter(is_dataclass, reversed(options.__mro__)):
        [definition] = ast.parse(inspect.getsource(owner)).body
        assert isinstance(definition, ast.ClassDef)
        for statement, following in itertools.pairwise(definition.body):
            if isinstance(statement, ast.AnnAssign) and isinstance(following, ast.Expr):
                docstrings[ast.unparse(statement.target)] = ast.literal_eval(following.value)
    return docstrings


def _metavar(name: str, kind: Any) -> str | None:
    """Name an option's value, without the None that tyro would offer. None leaves it to tyro."""
    origin = get_origin(kind)
    inner = [one for one in get_args(kind) if one is not NoneType]
    if origin is Annotated:
        is_named_there = any(getattr(note, "metavar", None) for note in inner[1:])
        return None if is_named_there else _metavar(name, inner[0])
    if origin is Literal:
        return f"{{{','.join(inner)}}}"
    if origin in (list, tuple):
        return f"{_metavar(name, inner[0])}..."
    if len(inner) == 1:
        return _metavar(name, inner[0])
    return _METAVAR_OF_OPTION.get(name) or _METAVAR_OF_TYPE.get(kind)


def _default_hint(default: Any) -> str:
    """State a default, unless it only means that the option was not given."""
    if isinstance(default, list | tuple):
        default = " ".join(map(str, default))
    return "" if default is None or default is False or default == "" else f"(default: {default})"


def _described(option: Field[Any], docstring: str) -> tuple[str, Any, Any]:
    default = option.default if option.default_factory is MISSING else option.default_factory()
    text = tyro.conf.arg(
        help=_plain(docstring),
        metavar=_metavar(option.name, option.type),
        help_behavior_hint="" if default is MISSING else _default_hint(default),
    )
    copy = field() if default is MISSING else field(default_factory=lambda: default)
    return option.name, Annotated[option.type, text], copy


def _all_options(options: type) -> Iterator[tuple[str, Any, Any]]:
    """Yield the fields of a dataclass and of those nested in it, as `make_dataclass` takes them."""
    docstrings = _field_docstrings(options)
    for option in fields(options):
        if isinstance(option.type, type) and is_dataclass(option.type):
            yield from _all_options(option.type)
        else:
            yield _described(option, docstrings.get(option.name, ""))


def description_of(options: type) -> str:
    """Wrap the class's docstring. It is indented, since tyro joins other lines and wraps none."""
    width = min(shutil.get_terminal_size().columns, _WIDEST_DESCRIPTION)
    paragraphs = _plain(options.__doc__ or "").split("\n\n")
    wrapped = (textwrap.fill(one, max(width - 2, 1), break_on_hyphens=False) for one in paragraphs)
    return textwrap.indent("\n".join(wrapped), "  ")


def by_topic(options: type, topics: Topics) -> type:
    """Return a dataclass with the same options, and a nested one for each topic after the first.

    Options that no topic names join the first.
    """
    unplaced = {option[0]: option for option in _all_options(options)}
    first, *groups = (
        [unplaced.pop(name) for name in names if name in unplaced] for names in topics.values()
    )
    nested = [
        (heading, make_dataclass(heading, group, kw_only=True))
        for heading, group in zip(list(topics)[1:], groups, strict=True)
        if group
    ]
    members: list[Any] = [*first, *unplaced.values(), *nested]
    return make_dataclass(options.__name__, members, kw_only=True)


def from_topics(options: type, parsed: Any) -> Any:
    """Make an instance of `options` from an instance of its `by_topic` class."""
    values: dict[str, Any] = {}
    for name, value in vars(parsed).items():
        values |= vars(value) if is_dataclass(value) else {name: value}
    return _filled(options, values)


def _filled(options: Any, values: Mapping[str, Any]) -> Any:
    given = {
        one.name: _filled(one.type, values) if is_dataclass(one.type) else values[one.name]
        for one in fields(options)
    }
    return options(**given)
