"""`Rules`, the frozen data that defines a match, and the standard tables: its named presets."""

import math
from dataclasses import MISSING, asdict, fields
from typing import Annotated, Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic.dataclasses import dataclass

from dominoes_env.errors import DominoesError, explain, flag, lowercase, one_of, whole_number
from dominoes_env.tiles import LARGEST_PIP, TILES, Move, MoveOnDouble, Tile

MOST_PLAYERS = 4
HIGHEST_COUNT = 60
"""The highest sum of the ends: four arms that end in 9-9, 8-8, 7-7 and 6-6."""
Variant = Literal["draw", "express", "fives", "latin", "cuban", "british", "dominican"]
COUNT_POINTS = {
    "fives": {5: 5},
    "fives_and_threes": {5: 1, 3: 1},
}
"""For each way to score a count: its divisors, and the points for each time that one goes in."""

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
    "british": {
        "target": 61,
        "finish": "exact",
        "first_leader": "random",
        "blocked": "nobody",
        "count_ends": True,
        "count_points": "fives_and_threes",
        "score_pips": False,
        "win_bonus": 1,
    },
    "dominican": {
        "target": 200,
        "finish": "round_end",
        "next_leader": "winner",
        "blocked": "blocker_or_leader",
        "partner_pips": True,
        "capicua": 25,
        "capicua_ends": "any",
        "all_pass": 25,
        "opening_pass": 25,
    },
}
_BY_PLAYERS: dict[tuple[str, int], dict[str, Any]] = {
    ("draw", 3): {"hand_size": 5},
    ("draw", 4): {"hand_size": 5},
    ("fives", 2): {"hand_size": 9, "target": 250},
    ("fives", 3): {"target": 200},
    ("fives", 4): {"hand_size": 5, "target": 200},
    ("british", 3): {"hand_size": 5},
    ("british", 4): {"hand_size": 5},
}
_IN_PAIRS: dict[str, dict[str, Any]] = {"british": {"hand_size": 6}}
# Every game has a standard table for pairs, and for these numbers of single players.
_SINGLES = {"draw": (2, 3, 4), "express": (2, 3, 4), "fives": (2, 3, 4), "british": (2,)}
# The first file format that can hold each rule that has a default,
_FORMAT_OF = {
    **dict.fromkeys(("count_ends", "round_to", "capicua", "all_pass"), 2),
    "block_points": 3,
    **dict.fromkeys(("count_points", "score_pips", "win_bonus", "finish"), 4),
    **dict.fromkeys(("capicua_ends", "opening_pass"), 4),
}
# and each game and each way to win a block that format 1 cannot.
_FORMAT_OF_GAME = {"fives": 2, "latin": 2, "cuban": 2, "british": 4, "dominican": 4}
_FORMAT_OF_BLOCK = {"lightest_seat": 2, "blocker": 2, "blocker_or_leader": 4}


@dataclass(frozen=True, kw_only=True, config=ConfigDict(extra="forbid"))
class Rules:
    """All the rules of a match, as an immutable and validated dataclass.

    Create them with `Rules.preset`, which fills in the usual rules of a game. Every function that
    takes rules also takes the name of a table, such as `"draw-2"`. docs/reference/rules.md has each
    game's values.
    """

    variant: Variant
    """The game whose usual rules these are based on."""
    players: Annotated[int, Field(ge=2, le=MOST_PLAYERS)]
    """The number of players, from 2 to 4. Their positions, called seats, are numbered from 0 in
    turn order."""
    teams: bool
    """Whether four players form two pairs: seats 0 and 2 against seats 1 and 3."""
    target: Annotated[int, Field(ge=1, le=10_000)]
    """The score that wins the match, from 1 to 10,000 points."""
    hand_size: Annotated[int, Field(ge=1)]
    """The number of tiles dealt to each seat at the start of a round."""
    max_pip: Annotated[int, Field(ge=1, le=LARGEST_PIP)]
    """The highest number on a tile, from 1 to 9. The usual double-six set of 28 tiles has 6."""
    drawing: bool
    """Whether a seat with no legal move draws from the boneyard (the undealt tiles) until it has
    one. Otherwise the seat passes."""
    spinner: bool
    """Whether the first double of a round is a spinner, which takes tiles on all four sides."""
    blocked: Literal["nobody", "lightest", "lightest_seat", "blocker", "blocker_or_leader"]
    """Who wins a blocked round, which is one in which no seat can play.

    - `nobody`: the round has no winner.
    - `lightest`: the side with the fewest pips left in its hands.
    - `lightest_seat`: the side of the single hand with the fewest pips.
    - `blocker`: the side that played the last tile, unless the next seat holds fewer pips than the
      seat that played it. In that case the next seat's side wins.
    - `blocker_or_leader`: the same, but if those two hands are equal, the side that opened wins.
    """
    tie: Literal["leader", "nobody"]
    """Who wins a blocked round in which several sides tie for the fewest pips.

    With `leader`, it is the first of those sides in turn order from the seat that opened the round.
    """
    partner_pips: bool
    """Whether a pair that wins a round also scores the pips left in its own hands, in addition to
    those in its opponents' hands."""
    first_leader: Literal["highest_double", "random", "seat_zero"]
    """Which seat opens the first round. With `highest_double`, the seat that holds the highest
    double must open with it. Any other leader may open with any tile."""
    next_leader: Literal["next_seat", "winner", "highest_double"]
    """Which seat opens each later round: the seat after the previous leader, the winner of the
    previous round, or the seat that holds the highest double."""
    max_rounds: Annotated[int, Field(ge=1, le=10_000)]
    """The number of rounds, from 1 to 10,000, after which a match is truncated with no winner."""
    count_ends: bool = False
    """Whether a move can score immediately, as in All Fives. The score depends on the count, which
    is the sum of the numbers at the ends of the layout. See `count_points`."""
    round_to: Annotated[int, Field(ge=1, le=10)] = 1
    """The pips won at the end of a round are rounded to the nearest multiple of this number, which
    is from 1 to 10."""
    capicua: Annotated[int, Field(ge=0, le=1000)] = 0
    """The bonus, in points, for playing one's last tile when it fits both open ends. See
    `capicua_ends`."""
    all_pass: Annotated[int, Field(ge=0, le=1000)] = 0
    """The bonus, in points, for a move after which every other seat passes and the same seat can
    play again."""
    block_points: Literal["pips", "difference"] = "pips"
    """What the winner of a blocked round scores: the same `pips` as in any other round, or the
    `difference` between the other sides' pips and its own."""
    count_points: Literal["fives", "fives_and_threes"] = "fives"
    """How the count scores under `count_ends`.

    With `fives`, a count that is a multiple of 5 scores that many points. With `fives_and_threes`,
    a multiple of 5 scores count / 5 and a multiple of 3 scores count / 3, so 15 scores 8.
    """
    score_pips: bool = True
    """Whether the winner of a round scores the pips left in the other sides' hands."""
    win_bonus: Annotated[int, Field(ge=0, le=1000)] = 0
    """The bonus, in points, for winning a round, either by playing one's last tile or in a
    block."""
    finish: Literal["reach", "exact", "round_end"] = "reach"
    """How a side may reach the target.

    With `reach`, any points count. With `exact`, points that would take the score past the target
    are not awarded. With `round_end`, points earned in the middle of a round are not awarded if
    they would reach the target.
    """
    capicua_ends: Literal["different", "any"] = "different"
    """Whether the two open ends must show `different` numbers for the `capicua` bonus, or may show
    `any` numbers."""
    opening_pass: Annotated[int, Field(ge=0, le=1000)] = 0
    """The bonus, in points, for an opening tile on which the next seat must pass while the seat
    after that one can play."""

    @field_validator("*", mode="before")
    @classmethod
    def _normalise(cls, value: Any, field: ValidationInfo) -> Any:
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
        """Return the usual rules of a game, with any changes that you give.

        Args:
            variant: The game: `draw` (the default), `express`, `fives`, `latin`, `cuban`, `british`
                or `dominican`. The name of a table may be given here instead.
            players: 2, 3 or 4. The default is 4 in `latin`, `cuban` and `dominican`, and otherwise
                2.
            teams: Whether four players form two pairs. By default they do only in those three
                games.
            table: The name of a table, such as `"express-2"`, which sets both the game and the
                seating. It may also be a `Rules` object to start from.
            **house_rules: Any other fields of `Rules`, such as `target=50`.
        """
        if _is_table(variant):
            table = _one_table(variant, table)
            variant = None
        if table is not None:
            named = resolve_rules(table)
            _require_seating(named, variant, players, teams)
            return cls.preset(**named.settings | house_rules)
        variant = one_of("variant", "draw" if variant is None else variant, tuple(_PRESETS))
        if players is None:
            players = 2 if variant in _SINGLES else MOST_PLAYERS
        players = _read_players(players)
        if teams is None:
            teams = variant not in _SINGLES and players == MOST_PLAYERS
        usual = _COMMON | _PRESETS[variant] | _BY_PLAYERS.get((variant, players), {})
        if variant in _IN_PAIRS and flag("teams", teams):
            usual |= _IN_PAIRS[variant]
        settings: dict[str, Any] = (
            usual | {"variant": variant, "players": players, "teams": teams} | house_rules
        )
        try:
            return cls(**settings)
        except ValidationError as error:
            raise DominoesError(f"impossible rules: {explain(error)}") from None

    def replace(self, /, **changes: Any) -> Self:
        """Return a copy of these rules with the given fields changed, and all others the same."""
        if "table" in changes or _is_table(changes.get("variant")):
            raise DominoesError("a table is no single rule: give it to Rules.preset, not replace")
        return self.preset(**(asdict(self) | changes))

    def to_dict(self) -> dict[str, Any]:
        """Return the rules as a JSON-compatible dict, in the form that records and results store.

        A field that has a default value is left out if neither these rules nor the game's usual
        rules change it.
        """
        preset = _PRESETS[self.variant]
        return {
            rule.name: getattr(self, rule.name)
            for rule in fields(self)
            if getattr(self, rule.name) != rule.default or rule.name in preset
        }

    @property
    def file_format(self) -> int:
        """The lowest version of the match record format that can store these rules."""
        needed = [
            _FORMAT_OF[rule.name]
            for rule in fields(self)
            if rule.default not in (MISSING, getattr(self, rule.name))
        ]
        return max(
            _FORMAT_OF_GAME.get(self.variant, 1), _FORMAT_OF_BLOCK.get(self.blocked, 1), *needed
        )

    @property
    def scores_in_play(self) -> bool:
        """Whether points can be scored during a round, and not only at its end."""
        return self.count_ends or self.all_pass > 0 or self.opening_pass > 0

    @property
    def loses_awards_in_play(self) -> bool:
        """Whether what a move earns can depend on the scores."""
        return self.scores_in_play and self.finish != "reach"

    @property
    def points_by_count(self) -> tuple[int, ...]:
        """The points that each count scores under `count_ends`, indexed by the count (0 to 60)."""
        return points_by_count(self.count_points)

    @property
    def count_unit(self) -> int:
        """The largest number of which the points for every count are a multiple."""
        return math.gcd(*COUNT_POINTS[self.count_points].values())

    @property
    def clockwise(self) -> bool:
        """Whether pictures show the turns going clockwise. This has no effect on play."""
        return self.variant in ("draw", "fives", "british")

    @property
    def house_rules(self) -> dict[str, Any]:
        """The fields that differ from the usual rules of this game and seating, with their
        values."""
        usual = asdict(self.preset(self.variant, self.players, self.teams))
        return {name: value for name, value in asdict(self).items() if value != usual[name]}

    @property
    def settings(self) -> dict[str, Any]:
        """The keywords that recreate these rules: `Rules.preset(**rules.settings) == rules`."""
        seating = {"variant": self.variant, "players": self.players, "teams": self.teams}
        return seating | self.house_rules

    @property
    def table_name(self) -> str:
        """The game and the seating as one name, such as `draw-2` or `express-pairs`."""
        return f"{self.variant}-{'pairs' if self.teams else self.players}"

    @property
    def num_sides(self) -> int:
        """The number of sides. A side is a single player or a pair, and has one score."""
        return 2 if self.teams else self.players

    @property
    def num_suits(self) -> int:
        """The number of suits. A suit is one of the numbers on the tiles, from 0 to `max_pip`."""
        return self.max_pip + 1

    @property
    def num_tiles(self) -> int:
        """The number of tiles in the set."""
        return self.num_suits * (self.num_suits + 1) // 2

    @property
    def num_actions(self) -> int:
        """The size of the action space: `num_suits` squared, or twice that under `count_ends`."""
        return self.num_suits**2 * (1 + self.count_ends)

    @property
    def tiles(self) -> tuple[Tile, ...]:
        """Every tile of the set, in the order of `Tile.id`."""
        return TILES[: self.num_tiles]

    def side_of(self, seat: int) -> int:
        """Return the index of a seat's side: the seat's own number, or in pairs 0 or 1."""
        return seat % self.num_sides

    def action_of(self, move: Move) -> int:
        """Return the action id of a move, as the environments take it."""
        return (move.on_double * self.num_suits + move.touching) * self.num_suits + move.left_open

    def move_of(self, action: int) -> Move:
        """Return the move that an action id stands for."""
        on_double, plain = divmod(int(action), self.num_suits**2)
        return (MoveOnDouble if on_double else Move)(*divmod(plain, self.num_suits))

    def __str__(self) -> str:
        changes = ", ".join(f"{name}={value}" for name, value in self.house_rules.items())
        return f"{self.table_name} ({changes})" if changes else self.table_name


def points_by_count(count_points: str) -> tuple[int, ...]:
    """Return what each count is worth, for one value of `Rules.count_points`."""
    divisors = COUNT_POINTS[count_points].items()
    return tuple(
        sum(count // divisor * points for divisor, points in divisors if count % divisor == 0)
        for count in range(HIGHEST_COUNT + 1)
    )


def _read_players(players: Any) -> int:
    if isinstance(players, str) and players.strip().isdecimal():
        players = int(players)
    return whole_number("players", players, 2, MOST_PLAYERS)


def _is_table(variant: Any) -> bool:
    """Return whether what was given in place of a game's name is a whole table."""
    return isinstance(variant, Rules) or (isinstance(variant, str) and "-" in variant)


def _one_table(*given: Any) -> Rules:
    """Return the rules on which several arguments agree, ignoring those that are None."""
    first, *others = dict.fromkeys(resolve_rules(one) for one in given if one is not None)
    if others:
        raise DominoesError(f"two tables are given, {first} and {others[0]}; give only one")
    return first


def _require_seating(table: Rules, variant: Any, players: Any, teams: Any) -> None:
    """Refuse a game or a seating that was given beside a table and contradicts it."""
    given = {
        "variant": None if variant is None else one_of("variant", variant, tuple(_PRESETS)),
        "players": None if players is None else _read_players(players),
        "teams": None if teams is None else flag("teams", teams),
    }
    for name, value in given.items():
        own = getattr(table, name)
        if value not in (None, own):
            raise DominoesError(
                f"{table} has {name}={own!r}, not {value!r}; "
                "give a table, or variant, players and teams, not both"
            )


def same_round(first: Rules, second: Rules) -> bool:
    """Return whether a round with a free lead, from scores of 0, is the same under both rules."""
    irrelevant = ["first_leader", "next_leader", "max_rounds"]
    if not first.scores_in_play and first.finish != "exact":
        irrelevant.append("target")
    return first.replace(**{name: getattr(second, name) for name in irrelevant}) == second


def _standard_tables(variant: str) -> list[Rules]:
    sizes = _SINGLES.get(variant, ())
    return [*(Rules.preset(variant, size) for size in sizes), Rules.preset(variant, 4, teams=True)]


ALL_TABLES = {rules.table_name: rules for game in _PRESETS for rules in _standard_tables(game)}
"""A dict from the name of each of the seventeen standard tables to its `Rules`.

A table is a named rule set with a seating, such as `draw-2` or `express-pairs`.
"""
TABLES = {name: rules for name, rules in ALL_TABLES.items() if rules.file_format == 1}
"""The part of `ALL_TABLES` with the eight tables of the games `draw` and `express`."""
SOLVED_TABLES = {
    f"express-{size}": Rules.preset("express", max_pip=pip, hand_size=hand, first_leader="random")
    for size, pip, hand in (("tiny", 3, 3), ("small", 4, 4), ("medium", 5, 4), ("large", 4, 5))
}
"""A dict from name to `Rules` for four tables that are small enough to solve exactly.

They are two-player `express` with fewer tiles: `express-tiny`, `express-small`, `express-medium`
and `express-large`.
"""
FILE_FORMATS = (1, 2, 3, 4)


def find_table(name: Any, called: str = "table") -> Rules:
    """Return the rules of a table in `ALL_TABLES` or `SOLVED_TABLES`.

    Args:
        name: The table's name, in any letter case.
        called: What the error message calls the argument if there is no such table.
    """
    tables = ALL_TABLES | SOLVED_TABLES
    return tables[one_of(called, name, tuple(tables))]


def resolve_rules(rules: Any) -> Rules:
    """Return the rules that a caller gave, as `Rules` or as a table's name such as "express-2"."""
    if isinstance(rules, str):
        return find_table(rules)
    if not isinstance(rules, Rules):
        raise DominoesError(
            f"rules must be a table's name or come from Rules.preset, not {rules!r:.60}"
        )
    return rules


def rules_from_keywords(rules: Any = None, /, **settings: Any) -> Rules:
    """Return the rules that an environment is given: `rules`, keywords of `Rules.preset`, or both.

    A table's name fixes the seating. With whole `Rules`, `players` and `teams` change it.
    """
    variant = settings.pop("variant", None)
    table = settings.pop("table", None)
    tables = [one for one in (rules, table) if one is not None]
    if _is_table(variant):
        tables.insert(0, variant)
        variant = None
    if not tables:
        return Rules.preset(variant, **settings)
    named = _one_table(*tables)
    if table is not None or any(isinstance(one, str) for one in tables):
        return Rules.preset(variant, table=named, **settings)
    _require_seating(named, variant, None, None)
    return named.replace(**settings)


def find_tables(name: Any, called: str = "table") -> list[Rules]:
    """Return a list of the table of this name, or of every standard table for `all`."""
    name = one_of(called, name, (*ALL_TABLES, *SOLVED_TABLES, "all"))
    return list(ALL_TABLES.values()) if name == "all" else [find_table(name)]
