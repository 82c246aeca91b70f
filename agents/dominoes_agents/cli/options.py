"""The options that every command takes."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar

import tyro

from dominoes_env import DominoesError, Rules
from dominoes_env.rules import Variant

Options = TypeVar("Options")


@dataclass(kw_only=True)
class TableOptions:
    variant: Variant | None = None
    """The game; draw if not given."""
    players: int | None = None
    """2, 3 or 4; if not given, 2, or 4 with --teams."""
    teams: bool = False
    """Play in pairs: seats 0 and 2 against 1 and 3."""
    rule: Annotated[tyro.conf.UseAppendAction[list[str]], tyro.conf.arg(metavar="NAME=VALUE")] = (
        field(default_factory=list)
    )
    """A house rule, such as target=50. May be repeated."""

    def settings(self) -> dict[str, Any]:
        """The keywords of `Rules.preset` that were given."""
        given: dict[str, Any] = {"players": 4, "teams": True} if self.teams else {}
        given |= {"variant": self.variant} if self.variant else {}
        given |= {} if self.players is None else {"players": self.players}
        for rule in self.rule:
            name, equals, value = rule.partition("=")
            if not equals:
                raise DominoesError(f"--rule takes NAME=VALUE, not {rule!r}")
            given[name.strip().replace("-", "_")] = value.strip()
        return given

    def rules(self) -> Rules:
        return Rules.preset(**self.settings())


def parse(
    options: type[Options],
    command: str,
    arguments: Sequence[str],
    default: Any = tyro.MISSING_NONPROP,
) -> Options:
    """Read a command's arguments into its dataclass, whose docstrings are the help."""
    return tyro.cli(
        options,
        args=arguments,
        default=default,
        prog=f"dominoes-rl {command}",
        config=(tyro.conf.FlagCreatePairsOff,),
    )


def check_outputs(*paths: Path | None) -> None:
    """Refuse files that cannot be written before any time goes into filling them."""
    given = [path for path in paths if path]
    for path in given:
        if path.is_dir():
            raise DominoesError(f"cannot write {path}: it is a folder")
        if not path.resolve().parent.is_dir():
            raise DominoesError(f"cannot write {path}: there is no folder {path.parent}")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise DominoesError(f"cannot write {path}: permission denied")
    if len({path.resolve() for path in given}) < len(given):
        raise DominoesError("each output needs a file of its own")
