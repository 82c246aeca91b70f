"""From OpenSpiel's game parameters to rules."""

from collections.abc import Mapping
from dataclasses import asdict
from itertools import takewhile
from typing import Any

from dominoes_env.errors import DominoesError
from dominoes_env.rules import Rules, find_table

DEFAULTS: dict[str, Any] = {"table": "", "pay_at_end": False} | asdict(Rules.preset())

# OpenSpiel fills in one default for each parameter left out, but ours depend on the variant, and a
# filled-in False looks like a given one. It appends them in the order of their names, so a name
# that sorts first marks where the given ones end.
_MARK = "_defaults"
SPECIFICATION = {_MARK: True} | DEFAULTS
_SEATING = ("variant", "players", "teams")


def read_rules(parameters: Mapping[str, Any]) -> Rules:
    """The preset that the parameters name, with the house rules among them."""
    before_mark = set(takewhile(_MARK.__ne__, parameters))
    given = {
        name: value
        for name, value in parameters.items()
        if name in before_mark or value != SPECIFICATION.get(name)
    }
    given.pop("pay_at_end", None)
    if name := given.pop("table", ""):
        if given.keys() & _SEATING:
            raise DominoesError("give table, or variant, players and teams, not both")
        given = find_table(name).settings | given
    return Rules.preset(**given)
