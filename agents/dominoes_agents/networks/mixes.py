"""Reads the tables of a training mix, and tells which rules its network has learnt inputs for."""

from collections.abc import Iterable

from dominoes_agents.networks.any_rules import added_traits, places
from dominoes_agents.networks.encoder import column_namer
from dominoes_agents.support.option_syntax import split_options
from dominoes_env import ALL_TABLES, DominoesError, Rules
from dominoes_env.errors import lowercase
from dominoes_env.rules import find_tables

# A network that has never met these still plays well under them.
_SLIGHT_RULES = ("block_points=difference",)
_ALL_BEFORE_FORMAT_4 = [name for name, rules in ALL_TABLES.items() if rules.file_format <= 2]


def read_mix(entries: Iterable[str]) -> list[Rules]:
    """Read a config's `mix`. Each entry is a table's name or `all`, with any house rules."""
    tables = []
    for entry in entries:
        name, house_rules = split_options(entry)
        named = find_tables(name, "a table of the mix")
        changes = {lowercase(rule): str(value) for rule, value in house_rules.items()}
        try:
            tables += [table.replace(**changes) for table in named]
        except DominoesError as error:
            raise DominoesError(f"in the mix, {entry}: {error}") from None
    return tables


def migrate_mix(entries: Iterable[str]) -> tuple[str, ...]:
    """Spell out each `all` in a config of format 3 or lower, where it means fourteen tables."""
    migrated = []
    for entry in entries:
        name, comma, house_rules = entry.partition(",")
        names = _ALL_BEFORE_FORMAT_4 if lowercase(name.strip()) == "all" else [name]
        migrated += [one + comma + house_rules for one in names]
    return tuple(migrated)


def inputs_of(rules: Rules) -> set[int]:
    """Return the inputs of a mix's network that games under these rules train."""
    return set(places(column_namer("suits"), rules).tolist())


def unlearnt_rules(rules: Rules, learnt: Iterable[str]) -> list[str]:
    """List the `added_traits` of a table that a mix must have learnt to play it, and has not."""
    return sorted({*added_traits([rules])} - {*learnt, *_SLIGHT_RULES})


def has_new_inputs(rules: Rules, trained: Iterable[Rules]) -> bool:
    """Whether a table has inputs that none of the `trained` tables has."""
    return bool(inputs_of(rules).difference(*map(inputs_of, trained)))
