"""Parses a command's arguments, and defines the options that choose the rules."""

import itertools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from types import NoneType
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import tyro

from dominoes_agents.cli.help_layout import Topics, by_topic, description_of, from_topics
from dominoes_agents.cli.trained_table import trained_table
from dominoes_agents.loading.names import Name
from dominoes_env import DominoesError, Rules, find_table
from dominoes_env.errors import lowercase, one_of
from dominoes_env.match.observation import History, read_history
from dominoes_env.rules import Variant

Options = TypeVar("Options")
_USUAL_TOPICS = {
    "common": (),
    "table": ("table", "variant", "players", "teams", "rule"),
    "browser": ("host", "port", "no_browser"),
    "output": ("out", "onnx", "json", "csv", "report", "records", "record", "gif", "overwrite"),
}
_READERS = tyro.constructors.ConstructorRegistry()


def _one_word(metavar: str, read: Callable[[str], Any]) -> Any:
    """Tell tyro to read an option's value from one word, with `read`."""
    return tyro.constructors.PrimitiveConstructorSpec(
        nargs=1,
        metavar=metavar,
        instance_from_str=lambda words: read(words[0]),
        is_instance=lambda _: True,
        str_from_instance=lambda value: [str(value)],
    )


@_READERS.primitive_rule
def _read_name(kind: tyro.constructors.PrimitiveTypeInfo) -> Any:
    """Read an option that is one of some names, in any letter case, or that names some code."""
    names = get_args(kind.type)
    if Callable[..., Any] in names:
        return _one_word("NAME", str)
    if kind.type == History:
        return _one_word("[{true,false,full}]", read_history)
    if get_origin(kind.type) is Literal:
        return _one_word(f"{{{','.join(names)}}}", lambda word: one_of("it", word, names))
    return None


@_READERS.primitive_rule
def _read_optional_number(kind: tyro.constructors.PrimitiveTypeInfo) -> Any:
    """Read a number or None. tyro's own error would list the annotations that it had tried."""
    members = [
        get_args(one)[0] if get_origin(one) is Annotated else one for one in get_args(kind.type)
    ]
    if members not in ([int, NoneType], [float, NoneType]):
        return None
    number = members[0]

    def read(word: str) -> Any:
        try:
            return None if word == "None" else number(word)
        except ValueError:
            wanted = "a whole number" if number is int else "a number"
            raise DominoesError(f"it must be {wanted}, not {word!r:.60}") from None

    return _one_word(number.__name__.upper(), read)


@dataclass(kw_only=True)
class RuleOptions:
    variant: Variant | None = None
    """The game. The default is draw."""
    players: int | None = None
    """The number of players: 2, 3 or 4. The default is 2, except that latin, cuban and dominican
    are played by two pairs."""
    teams: bool = False
    """Four players in two pairs: seats 0 and 2 against seats 1 and 3."""
    rule: Annotated[tyro.conf.UseAppendAction[list[str]], tyro.conf.arg(metavar="NAME=VALUE")] = (
        field(default_factory=list)
    )
    """Change one rule, as in `--rule target=50`. The names are the fields of `dominoes_env.Rules`.
    Repeat the option to change several."""

    def settings_at(self, name: str | None, agents: Iterable[str | Name] = ()) -> dict[str, Any]:
        """Return the keywords of `Rules.preset` that were given, with the table `name` if any.

        Where no option chooses a table, it is the one that `agents` were trained for, if any.
        """
        given: dict[str, Any] = {}
        if self.teams:
            given.update(players=4, teams=True)
        if self.variant:
            given["variant"] = self.variant
        if self.players is not None:
            given["players"] = self.players
        if name is not None:
            if given:
                raise DominoesError("give --table, or --variant, --players and --teams, not both")
            given = find_table(name, "--table").settings
        elif not given and (trained := trained_table(agents)):
            given = trained.settings
        for rule in self.rule:
            key, equals, value = rule.partition("=")
            if not equals:
                raise DominoesError(f"--rule takes NAME=VALUE, not {rule!r}")
            given[lowercase(key).replace("-", "_")] = value.strip()
        return given


@dataclass(kw_only=True)
class TableOptions(RuleOptions):
    table: str | None = None
    """A named rule set with a seating, such as draw-2 (the default), fives-3 or express-pairs. Use
    it in place of --variant, --players and --teams. If none of these is given and you name a run
    folder or a checkpoint, the table that it was trained for is used."""

    def settings(self, *agents: str) -> dict[str, Any]:
        """Return the keywords of `Rules.preset`, as `settings_at` does for `--table`."""
        return self.settings_at(self.table, agents)

    def rules(self, *agents: str) -> Rules:
        """Return the rules that the options choose, or else that `agents` were trained for."""
        return Rules.preset(**self.settings(*agents))


def with_implied_value(arguments: Sequence[str], option: str, value: str) -> list[str]:
    """Return the arguments, with `value` given to `option` wherever that stands alone."""
    completed = []
    for word, following in itertools.pairwise([*arguments, "--"]):
        stands_alone = word == option and following.startswith("-") and following != "-"
        completed.append(f"{word}={value}" if stands_alone else word)
    return completed


def refuse_flags(arguments: Sequence[str], names: Iterable[str], reason: str) -> None:
    """Raise if any of these options was typed, even with its default: it would have no effect."""
    typed = {word.partition("=")[0].replace("_", "-") for word in arguments}
    flags = [f"--{name.replace('_', '-')}" for name in names]
    unused = [flag for flag in flags if flag in typed]
    if unused:
        raise DominoesError(f"{reason}, so leave out {' and '.join(unused)}")


def parse(
    options: type[Options], command: str, arguments: Sequence[str], topics: Topics = _USUAL_TOPICS
) -> Options:
    """Read a command's arguments into its dataclass, whose docstrings are the help."""
    parsed: Any = tyro.cli(
        by_topic(options, topics),
        args=arguments,
        prog=f"dominoes-rl {command}",
        description=description_of(options),
        registry=_READERS,
        config=(tyro.conf.FlagCreatePairsOff, tyro.conf.OmitArgPrefixes),
    )
    filled: Options = from_topics(options, parsed)
    return filled
