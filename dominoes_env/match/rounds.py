"""A round as the engine reports it, with every hand open, and the check of a given deal."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import numpy as np

from dominoes_env.engine.replay import trace_earnings
from dominoes_env.engine.state import BLOCKED, NOBODY, OUT, TARGET
from dominoes_env.errors import DominoesError, whole_number
from dominoes_env.jit import Array
from dominoes_env.jit.guarded import sealed
from dominoes_env.match.view import Pictured, read_events
from dominoes_env.rules import MOST_PLAYERS, Rules, resolve_rules
from dominoes_env.tiles import TILES, Event, Tile, tiles_in

Tiles = Sequence[Tile | str | Sequence[int]]
End = Literal["out", "blocked", "target"]
Reason = Literal["count", "all_pass", "out", "blocked", "capicua"]
_ENDS: dict[int, End] = {OUT: "out", BLOCKED: "blocked", TARGET: "target"}


class Award(NamedTuple):
    """Points that a side was paid."""

    side: int
    points: int
    reason: Reason
    event: int
    """The index of the event that earned them, in the round's events."""


def awards_in_play(rules: Rules, records: Array, events: Sequence[Event]) -> list[Award]:
    """What the `events` of a game's or a view's one record earned before the round's end."""
    earnings = np.zeros(len(events), np.int64)
    if rules.scores_in_play:
        trace_earnings(sealed(records), earnings[records["table"]["opening_draws"][0] :])
    awards = []
    for index, (event, points) in enumerate(zip(events, earnings.tolist(), strict=True)):
        if points:  # an all_pass goes to the seat whose turn it brings back
            side = rules.side_of(event.seat + (event.kind == "pass"))
            awards.append(Award(side, points, "count" if event.move else "all_pass", index))
    return awards


def _seats_in(bits: int) -> tuple[int, ...]:
    return tuple(seat for seat in range(MOST_PLAYERS) if int(bits) >> seat & 1)


@dataclass(frozen=True)
class Round(Pictured):
    """One round, finished or running, with its hidden tiles. Not for agents."""

    hands: tuple[tuple[Tile, ...], ...]
    """As dealt, before any draw."""
    boneyard: tuple[Tile, ...]
    """As dealt, in drawing order."""
    leader: int
    events: tuple[Event, ...]
    hands_left: tuple[tuple[Tile, ...], ...]
    end: End | None
    winner: int | None
    """A side: the one that went out, won the block or reached the target."""
    points: int
    """What the winner scored at the round's end. `awards` also has what was earned in play."""
    scores: tuple[int, ...]
    """With this round's points."""
    number: int = 0
    turn: int = 0
    forced_opening: bool = False
    awards: tuple[Award, ...] = ()
    counted_seats: tuple[int, ...] = ()
    """The seats whose pips make up `points`."""
    tied: bool = False
    """Whether several sides were lightest in a block."""
    ends_match: bool = False
    match_winner: int | None = None
    deducted_seats: tuple[int, ...] = ()
    """The seats whose pips were taken off `points`, after a block that pays the difference."""
    rules: Rules | None = field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.rules is not None:
            object.__setattr__(self, "rules", resolve_rules(self.rules))

    @classmethod
    def of_game(cls, rules: Rules, games: Array) -> Self:
        game = games[0]
        table = game["table"]
        deck = tuple(TILES[tile] for tile in game["deck"][: rules.num_tiles].tolist())
        size, winning_seat = rules.hand_size, int(table["winning_seat"])
        events, end = read_events(rules, table, game["deck"]), _ENDS.get(int(table["end"]))
        winner = None if winning_seat == NOBODY else rules.side_of(winning_seat)
        awards = awards_in_play(rules, games, events)
        if (end == "out" or end == "blocked") and winner is not None:
            bonus = int(table["bonus"])
            awards.append(Award(winner, int(table["points"]) - bonus, end, len(events) - 1))
            awards += [Award(winner, bonus, "capicua", len(events) - 1)] * (bonus > 0)
        return cls(
            hands=tuple(deck[seat * size : (seat + 1) * size] for seat in range(rules.players)),
            boneyard=deck[rules.players * size :],
            leader=int(table["leader"]),
            events=events,
            hands_left=tuple(map(tiles_in, game["hands"][: rules.players])),
            end=end,
            winner=winner,
            points=int(table["points"]),
            scores=tuple(table["scores"][: rules.num_sides].tolist()),
            number=int(table["round"]),
            turn=int(table["turn"]),
            forced_opening=bool(table["forced_opening"]),
            awards=tuple(awards),
            counted_seats=_seats_in(table["counted_seats"]),
            tied=bool(table["tied"]),
            ends_match=bool(table["match_over"]),
            match_winner=None if table["match_winner"] == NOBODY else int(table["match_winner"]),
            deducted_seats=_seats_in(table["deducted_seats"]),
            rules=rules,
        )

    @property
    def pips_left(self) -> tuple[int, ...]:
        """By seat."""
        return tuple(sum(tile.pips for tile in hand) for hand in self.hands_left)

    def events_seen(self, seat: int | None) -> tuple[Event, ...]:
        """The events without the tiles that other seats drew; with them all for None."""
        return tuple(
            event if event.move or seat in (None, event.seat) else event._replace(tile=None)
            for event in self.events
        )

    def scores_after(self, events: int) -> tuple[int, ...]:
        """The scores once so many of the events have happened."""
        scores = list(self.scores)
        for award in self.awards:
            scores[award.side] -= award.points * (award.event >= events)
        return tuple(scores)


def read_scores(rules: Rules, scores: Sequence[int]) -> list[int]:
    if np.shape(np.array(scores, object)) != (rules.num_sides,):
        raise DominoesError(f"scores must be {rules.num_sides} numbers, one a side")
    return [whole_number("a score", score, 0, rules.target - 1) for score in scores]


def _read_tiles(name: str, tiles: Tiles) -> list[Tile]:
    if isinstance(tiles, str) or not isinstance(tiles, Iterable):
        raise DominoesError(f"{name} must be a list of tiles, not {tiles!r}")
    return [Tile.parse(tile) for tile in tiles]


def read_deck(rules: Rules, hands: Sequence[Tiles], boneyard: Tiles | None) -> list[Tile]:
    """The hands, then the boneyard if given, as one list that has been checked against the set."""
    if not isinstance(hands, Sequence | np.ndarray) or len(hands) != rules.players:
        raise DominoesError(f"hands must be a list of {rules.players} hands")
    dealt = [_read_tiles(f"hand {seat}", hand) for seat, hand in enumerate(hands)]
    deck = [tile for hand in dealt for tile in hand]
    if boneyard is not None:
        deck += _read_tiles("the boneyard", boneyard)
    counts, whole = Counter(deck), rules.tiles
    faults = {
        f"not in a double-{rules.max_pip} set": [tile for tile in counts if tile not in whole],
        "dealt twice": [tile for tile in counts if counts[tile] > 1],
        "missing": [tile for tile in whole if tile not in counts and boneyard is not None],
    }
    found = [f"{' '.join(map(str, tiles))} {fault}" for fault, tiles in faults.items() if tiles]
    found += [
        f"hand {seat} has {len(hand)} tiles, not {rules.hand_size}"
        for seat, hand in enumerate(dealt)
        if len(hand) != rules.hand_size
    ]
    if found:
        raise DominoesError(f"impossible deal: {'; '.join(found)}")
    return deck
