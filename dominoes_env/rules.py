"""The rules of a match as frozen data. The games are presets of it."""

from dataclasses import MISSING, asdict, fields
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic.dataclasses import dataclass

from dominoes_env.errors import DominoesError, explain, flag, lowercase, one_of, whole_number
from dominoes_env.tiles import LARGEST_PIP, TILES, Move, MoveOnDouble, Tile

MOST_PLAYERS = 4
HIGHEST_COUNT = 60
"""Four arms that end in 9-9, 8-8, 7-7 and 6-6."""
Variant = Literal["draw", "express", "fives", "latin", "cuban"]

_COMMON: dict[str, Any] = {
    "max_pip": 6,
    "tie": "leader",
    "first_leader": "highest_double",
    "next_leader": "next_seat",
    "max_rounds": 200,
    "hand_size": 7,
    "target": 100,
    "drawing": False,
    "spinner": False,
    "blocked": "lightest",
    "partner_pips": False,
}
_WINNER_LEADS = {"first_leader": "random", "next_leader": "winner", "tie": "nobody"}
_PRESETS: dict[str, dict[str, Any]] = {
    "draw": {"target": 150, "drawing": True, "spinner": True, "blocked": "nobody"},
    "express": {"partner_pips": True},
    "fives": {"drawing": True, "spinner": True, "count_ends": True, "round_to": 5} | _WINNER_LEADS,
    "latin": {"tie": "nobody"},
    "cuban": {"max_pip": 9, "hand_size": 10, "blocked": "lightest_seat"} | _WINNER_LEADS,
}
_BY_PLAYERS: dict[tuple[str, int], dict[str, Any]] = {
    ("draw", 3): {"hand_size": 5},
    ("draw", 4): {"hand_size": 5},
    ("fives", 2): {"hand_size": 9, "target": 250},
    ("fives", 3): {"target": 200},
    ("fives", 4): {"hand_size": 5, "target": 200},
}
_FIRST_GAMES, _PARTNERSHIP_GAMES = ("draw", "express"), ("latin", "cuban")
# The first file format that can hold each rule that has a default.
_FORMAT_OF = {"count_ends": 2, "round_to": 2, "capicua": 2, "all_pass": 2, "block_points": 3}


@dataclass(frozen=True, kw_only=True, config=ConfigDict(extra="forbid"))
class Rules:
    """Everything that defines a table. Made by `Rules.preset`; see docs/reference/rules.md."""

    variant: Variant
    players: Annotated[int, Field(ge=2, le=MOST_PLAYERS)]
    teams: bool
    target: Annotated[int, Field(ge=1, le=10_000)]
    hand_size: Annotated[int, Field(ge=1)]
    max_pip: Annotated[int, Field(ge=1, le=LARGEST_PIP)]
    drawing: bool
    spinner: bool
    blocked: Literal["nobody", "lightest", "lightest_seat", "blocker"]
    tie: Literal["leader", "nobody"]
    partner_pips: bool
    first_leader: Literal["highest_double", "random", "seat_zero"]
    next_leader: Literal["next_seat", "winner", "highest_double"]
    max_rounds: Annotated[int, Field(ge=1, le=10_000)]
    count_ends: bool = False
    round_to: Annotated[int, Field(ge=1, le=10)] = 1
    capicua: Annotated[int, Field(ge=0, le=1000)] = 0
    all_pass: Annotated[int, Field(ge=0, le=1000)] = 0
    block_points: Literal["pips", "difference"] = "pips"

    @field_validator("*", mode="before")
    @classmethod
    def _as_meant(cls, value: Any, field: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.__annotations__[str(field.field_name)] is not bool:
            raise ValueError(f"this rule is not true or false, so it cannot be {value}")
        return lowercase(value)

    def __post_init__(self) -> None:
        if self.teams and self.players != 4:
            raise ValueError(f"pairs need 4 players, not {self.players}")
        if self.capicua and self.spinner:
            raise ValueError("capicua needs a line with two ends, so it cannot go with a spinner")
        if self.players * self.hand_size > self.num_tiles:
            raise ValueError(
                f"{self.players} hands of {self.hand_size} need {self.players * self.hand_size} "
                f"tiles, but a double-{self.max_pip} set has {self.num_tiles}"
            )

    @classmethod
    def preset(
        cls,
        /,
        variant: str | None = None,
        players: int | None = None,
        teams: bool | None = None,
        *,
        table: "str | Rules | None" = None,
        **house_rules: Any,
    ) -> Self:
        """A game at the given seating. Further keywords replace the preset's.

        The game is `draw` by default. `latin` and `cuban` seat pairs unless told otherwise, and the
        others two players. A table's name, such as "express-2", gives both the game and the
        seating, either as `table` or in place of `variant`.
        """
        if _is_table(variant):
            variant, table = None, _one_table(variant, table)
        if table is not None:
            named = resolve_rules(table)
            _require_seating(named, variant, players, teams)
            return cls.preset(**named.settings | house_rules)
        variant = one_of("variant", "draw" if variant is None else variant, tuple(_PRESETS))
        if players is None:
            players = MOST_PLAYERS if variant in _PARTNERSHIP_GAMES else 2
        players = _read_players(players)
        if teams is None:
            teams = variant in _PARTNERSHIP_GAMES and players == MOST_PLAYERS
        usual = _COMMON | _PRESETS[variant] | _BY_PLAYERS.get((variant, players), {})
        settings: dict[str, Any] = (
            usual | {"variant": variant, "players": players, "teams": teams} | house_rules
        )
        try:
            return cls(**settings)
        except ValidationError as error:
            raise DominoesError(f"impossible rules: {explain(error)}") from None

    def replace(self, /, **changes: Any) -> Self:
        """These rules with only the named fields changed."""
        if "table" in changes or _is_table(changes.get("variant")):
            raise DominoesError("a table is no single rule: give it to Rules.preset, not replace")
        return self.preset(**(asdict(self) | changes))

    def to_dict(self) -> dict[str, Any]:
        """As files hold it. A rule after the first fourteen is left out if it is off as usual."""
        unusual = _PRESETS[self.variant]
        return {
            rule.name: value
            for rule in fields(self)
            if (value := getattr(self, rule.name)) != rule.default or rule.name in unusual
        }

    @property
    def file_format(self) -> int:
        """The format of files with these rules: the first one that can hold them."""
        used = [
            one for one in fields(self) if one.default not in (MISSING, getattr(self, one.name))
        ]
        known = self.variant in _FIRST_GAMES and self.blocked in ("nobody", "lightest")
        return max([1 if known else 2, *(_FORMAT_OF[rule.name] for rule in used)])

    @property
    def scores_in_play(self) -> bool:
        """Whether points can be earned before a round ends."""
        return self.count_ends or self.all_pass > 0

    @property
    def clockwise(self) -> bool:
        """Which way the turns go in pictures."""
        return self.variant in ("draw", "fives")

    @property
    def house_rules(self) -> dict[str, Any]:
        """The fields that differ from the preset's."""
        usual = asdict(self.preset(self.variant, self.players, self.teams))
        return {name: value for name, value in asdict(self).items() if value != usual[name]}

    @property
    def settings(self) -> dict[str, Any]:
        """The seating and the house rules: `Rules.preset(**rules.settings) == rules`."""
        seating = {"variant": self.variant, "players": self.players, "teams": self.teams}
        return seating | self.house_rules

    @property
    def table_name(self) -> str:
        """`draw-2`, `express-pairs` and so on."""
        return f"{self.variant}-{'pairs' if self.teams else self.players}"

    @property
    def num_sides(self) -> int:
        return 2 if self.teams else self.players

    @property
    def num_suits(self) -> int:
        return self.max_pip + 1

    @property
    def num_tiles(self) -> int:
        return self.num_suits * (self.num_suits + 1) // 2

    @property
    def num_actions(self) -> int:
        return self.num_suits**2 * (1 + self.count_ends)

    @property
    def tiles(self) -> tuple[Tile, ...]:
        return TILES[: self.num_tiles]

    def side_of(self, seat: int) -> int:
        """The index of that seat's score: its own number, or in pairs 0 or 1."""
        return seat % self.num_sides

    def action_of(self, move: Move) -> int:
        """The move's action id."""
        return (move.on_double * self.num_suits + move.touching) * self.num_suits + move.left_open

    def move_of(self, action: int) -> Move:
        """The move of an action id."""
        on_double, plain = divmod(int(action), self.num_suits**2)
        return (MoveOnDouble if on_double else Move)(*divmod(plain, self.num_suits))

    def __str__(self) -> str:
        changes = ", ".join(f"{name}={value}" for name, value in self.house_rules.items())
        return f"{self.table_name} ({changes})" if changes else self.table_name


def _read_players(players: Any) -> int:
    if isinstance(players, str) and players.strip().isdecimal():
        players = int(players)
    return whole_number("players", players, 2, MOST_PLAYERS)


def _is_table(variant: Any) -> bool:
    """Whether what stands in place of a game's name is a whole table."""
    return isinstance(variant, Rules) or (isinstance(variant, str) and "-" in variant)


def _one_table(*given: Any) -> Rules:
    """The rules that several arguments name, leaving out those that are None."""
    first, *others = dict.fromkeys(resolve_rules(one) for one in given if one is not None)
    if others:
        raise DominoesError(f"two tables are given, {first} and {others[0]}; give only one")
    return first


def _require_seating(table: Rules, variant: Any, players: Any, teams: Any) -> None:
    given = {
        "variant": None if variant is None else one_of("variant", variant, tuple(_PRESETS)),
        "players": None if players is None else _read_players(players),
        "teams": None if teams is None else flag("teams", teams),
    }
    for name, value in given.items():
        if value not in (None, own := getattr(table, name)):
            raise DominoesError(
                f"{table} has {name}={own!r}, not {value!r}; "
                "give a table, or variant, players and teams, not both"
            )


def same_round(first: Rules, second: Rules) -> bool:
    """Whether a round with a free lead, from scores of 0, is the same game under both."""
    of_matches = ["first_leader", "next_leader", "max_rounds"]
    of_matches += [] if first.scores_in_play else ["target"]
    return first.replace(**{name: getattr(second, name) for name in of_matches}) == second


ALL_TABLES = {
    rules.table_name: rules
    for variant in _PRESETS
    for rules in (
        *(Rules.preset(variant, size) for size in (2, 3, 4) if variant not in _PARTNERSHIP_GAMES),
        Rules.preset(variant, 4, teams=True),
    )
}
"""The fourteen standard tables by name."""
TABLES = {name: rules for name, rules in ALL_TABLES.items() if rules.variant in _FIRST_GAMES}
"""The eight of `draw` and `express`."""
SOLVED_TABLES = {
    f"express-{size}": Rules.preset("express", max_pip=pip, hand_size=hand, first_leader="random")
    for size, pip, hand in (("tiny", 3, 3), ("small", 4, 4), ("medium", 5, 4), ("large", 4, 5))
}
"""Two-player `express` on sets so small that one round of it can be solved exactly."""
FILE_FORMATS = (1, 2, 3)


def find_table(name: Any, called: str = "table") -> Rules:
    """The standard or solved table of this name. An error says what the name was `called`."""
    tables = ALL_TABLES | SOLVED_TABLES
    return tables[one_of(called, name, tuple(tables))]


def resolve_rules(rules: Any) -> Rules:
    """The rules that a caller gave, as `Rules` or as the name of a table such as "express-2"."""
    if isinstance(rules, str):
        return find_table(rules)
    if not isinstance(rules, Rules):
        raise DominoesError(
            f"rules must be a table's name or come from Rules.preset, not {rules!r:.60}"
        )
    return rules


def rules_from_keywords(rules: Any = None, /, **settings: Any) -> Rules:
    """The rules that an environment's keywords give: `rules`, those of `Rules.preset`, or both.

    A table's name fixes the seating. With whole `Rules`, `players` and `teams` change it.
    """
    variant, table = settings.pop("variant", None), settings.pop("table", None)
    if _is_table(variant):
        variant, tables = None, [variant, rules, table]
    else:
        tables = [rules, table]
    if not (tables := [one for one in tables if one is not None]):
        return Rules.preset(variant, **settings)
    named = _one_table(*tables)
    if table is not None or any(isinstance(one, str) for one in tables):
        return Rules.preset(variant, table=named, **settings)
    _require_seating(named, variant, None, None)
    return named.replace(**settings)


def find_tables(name: Any, called: str = "table") -> list[Rules]:
    """As `find_table`, and `all` names the fourteen standard tables."""
    name = one_of(called, name, (*ALL_TABLES, *SOLVED_TABLES, "all"))
    return list(ALL_TABLES.values()) if name == "all" else [find_table(name)]
