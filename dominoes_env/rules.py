"""The rules of a match as frozen data. The two games are presets of it."""

from dataclasses import asdict, fields
from typing import Annotated, Any, Literal, Self

from pydantic import (
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic.dataclasses import dataclass

from dominoes_env.errors import DominoesError, explain, fold, one_of, whole_number
from dominoes_env.tiles import LARGEST_PIP, TILES, Move, Tile

MOST_PLAYERS = 4
Variant = Literal["draw", "express"]

_COMMON: dict[str, Any] = {
    "max_pip": 6,
    "tie": "leader",
    "first_leader": "highest_double",
    "next_leader": "next_seat",
    "max_rounds": 200,
}
_PRESETS: dict[str, dict[str, Any]] = {
    "draw": {
        "target": 150,
        "drawing": True,
        "spinner": True,
        "blocked": "nobody",
        "partner_pips": False,
    },
    "express": {
        "target": 100,
        "drawing": False,
        "spinner": False,
        "blocked": "lightest",
        "partner_pips": True,
    },
}


@dataclass(frozen=True, kw_only=True, config=ConfigDict(extra="forbid"))
class Rules:
    """Everything that defines a table. Make one with `Rules.preset`; see docs/rules.md."""

    variant: Variant
    players: Annotated[int, Field(ge=2, le=MOST_PLAYERS)]
    teams: bool
    target: Annotated[int, Field(ge=1, le=10_000)]
    hand_size: Annotated[int, Field(ge=1)]
    max_pip: Annotated[int, Field(ge=1, le=LARGEST_PIP)]
    drawing: bool
    spinner: bool
    blocked: Literal["nobody", "lightest"]
    tie: Literal["leader", "nobody"]
    partner_pips: bool
    first_leader: Literal["highest_double", "random", "seat_zero"]
    next_leader: Literal["next_seat", "winner", "highest_double"]
    max_rounds: Annotated[int, Field(ge=1, le=10_000)]

    @field_validator("*", mode="before")
    @classmethod
    def _as_meant(cls, value: Any, field: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.__annotations__[str(field.field_name)] is not bool:
            raise ValueError(f"this rule is not true or false, so it cannot be {value}")
        return fold(value)

    @model_validator(mode="after")
    def _check_table(self) -> Self:
        if self.teams and self.players != 4:
            raise ValueError(f"pairs need 4 players, not {self.players}")
        if self.players * self.hand_size > self.num_tiles:
            raise ValueError(
                f"{self.players} hands of {self.hand_size} need {self.players * self.hand_size} "
                f"tiles, but a double-{self.max_pip} set has {self.num_tiles}"
            )
        return self

    @classmethod
    def preset(
        cls, /, variant: str = "draw", players: int = 2, teams: bool = False, **house_rules: Any
    ) -> Self:
        """`draw` or `express` at the given seating. Further keywords replace the preset's."""
        variant = one_of("variant", variant, tuple(_PRESETS))
        if isinstance(players, str) and players.strip().isdecimal():
            players = int(players)
        players = whole_number("players", players, 2, MOST_PLAYERS)
        hand_size = 5 if variant == "draw" and players > 2 else 7
        table = {"variant": variant, "players": players, "teams": teams, "hand_size": hand_size}
        settings: dict[str, Any] = _COMMON | table | _PRESETS[variant] | house_rules
        try:
            return cls(**settings)
        except ValidationError as error:
            raise DominoesError(f"impossible rules: {explain(error)}") from None

    def replace(self, /, **changes: Any) -> Self:
        return self.preset(**(asdict(self) | changes))

    def to_dict(self) -> dict[str, Any]:
        """As files hold it. A rule added after the first fourteen is left out where it is off."""
        unusual = _PRESETS[self.variant]
        return {
            rule.name: value
            for rule in fields(self)
            if (value := getattr(self, rule.name)) != rule.default or rule.name in unusual
        }

    @property
    def house_rules(self) -> dict[str, Any]:
        """The fields that differ from the preset's."""
        usual = asdict(self.preset(self.variant, self.players, self.teams))
        return {name: value for name, value in asdict(self).items() if value != usual[name]}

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
        return self.num_suits**2

    @property
    def tiles(self) -> tuple[Tile, ...]:
        return TILES[: self.num_tiles]

    def side_of(self, seat: int) -> int:
        return seat % self.num_sides

    def action_of(self, move: Move) -> int:
        return move.touching * self.num_suits + move.left_open

    def move_of(self, action: int) -> Move:
        return Move(*divmod(int(action), self.num_suits))

    def __str__(self) -> str:
        changes = ", ".join(f"{name}={value}" for name, value in self.house_rules.items())
        return f"{self.table_name} ({changes})" if changes else self.table_name


def require_rules(rules: Any) -> Rules:
    if not isinstance(rules, Rules):
        raise DominoesError(f"rules must come from Rules.preset, not {rules!r}")
    return rules


TABLES = {
    rules.table_name: rules
    for variant in _PRESETS
    for rules in (
        *(Rules.preset(variant, players) for players in (2, 3, 4)),
        Rules.preset(variant, 4, teams=True),
    )
}
"""The eight standard tables by name."""
