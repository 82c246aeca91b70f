"""Reads the `,option=value` after a name, and fits options to a user's code."""

import contextlib
import inspect
import json
import os
from collections.abc import Callable, Mapping
from typing import Any

from dominoes_agents.blame import blamed
from dominoes_env import DominoesError
from dominoes_env.errors import flag, fold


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
