"""`Round`, which describes one round with every hand open, and the `Award`s paid in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import numpy as np

from dominoes_env.engine.replay import trace_earnings
from dominoes_env.engine.state import BLOCKED, NOBODY, OUT, TARGET
from dominoes_env.jit import Array
from dominoes_env.jit.guarded import sealed
from dominoes_env.match.events import read_events, seen_by
from dominoes_env.match.pictured import Pictured
from dominoes_env.rules import MOST_PLAYERS, Rules, resolve_rules
from dominoes_env.tiles import TILES, Event, Tile, tiles_in

End = Literal["out", "blocked", "target"]
Reason = Literal["count", "all_pass", "opening_pass", "out", "blocked", "capicua"]
_ENDS: dict[int, End] = {OUT: "out", BLOCKED: "blocked", TARGET: "target"}


class Award(NamedTuple):
    """Points that a side scored, or would have scored but for the rule `finish`."""

    side: int
    """The side that scored."""
    points: int
    """The number of points."""
    reason: Reason
    """What they were scored for."""
    event: int
    """The index of the event that earned them, in the round's events."""


def _name_awards(rules: Rules, events: Sequence[Event], amounts: Sequence[int]) -> list[Award]:
    """Give each event's points their side and their reason."""
    awards: list[Award] = []
    mover = 0
    for index, (event, points) in enumerate(zip(events, amounts, strict=True)):
        parts: dict[Reason, int] = {}
        if event.move:
            mover, parts = event.seat, {"count": points}
        elif points:
            all_pass = rules.all_pass if (event.seat + 1) % rules.players == mover else 0
            parts = {"opening_pass": points - all_pass, "all_pass": all_pass}
        side = rules.side_of(mover)
        awards += [Award(side, part, reason, index) for reason, part in parts.items() if part]
    return awards


def awards_in_play(
    rules: Rules, records: Array, events: Sequence[Event]
) -> tuple[list[Award], list[Award]]:
    """List what the `events` of one game or view record earned in play, and what they lost."""
    if not rules.scores_in_play:
        return [], []
    earnings = np.zeros((len(events), 2), np.int64)
    trace_earnings(sealed(records), earnings[records["table"]["opening_draws"][0] :])
    earned, lost = earnings.T.tolist()
    return _name_awards(rules, events, earned), _name_awards(rules, events, lost)


def _seats_in(bits: int) -> tuple[int, ...]:
    return tuple(seat for seat in range(MOST_PLAYERS) if int(bits) >> seat & 1)


@dataclass(frozen=True)
class Round(Pictured):
    """One round, finished or running, with its hidden tiles. Do not show it to agents."""

    hands: tuple[tuple[Tile, ...], ...]
    """Each seat's hand as it was dealt, before any draw."""
    boneyard: tuple[Tile, ...]
    """The tiles that were not dealt, in drawing order."""
    leader: int
    """The seat that opens the round."""
    events: tuple[Event, ...]
    """The plays, draws and passes so far, with every drawn tile."""
    hands_left: tuple[tuple[Tile, ...], ...]
    """The tiles that each seat still holds."""
    end: End | None
    """How the round ended, or None while it is running."""
    winner: int | None
    """The side that went out, won the block or reached the target, if any did."""
    points: int
    """What the winner scored at the round's end. `awards` also has what was earned in play."""
    scores: tuple[int, ...]
    """Each side's score, with this round's points."""
    number: int
    """The round's number in its match, counted from 0."""
    turn: int
    """The seat on turn, while the round is running."""
    forced_opening: bool
    """Whether the highest double, or failing that the highest tile, had to open."""
    awards: tuple[Award, ...]
    """Every payment of points in this round, in order."""
    counted_seats: tuple[int, ...]
    """The seats whose pips make up `points`."""
    tied: bool
    """Whether several sides were lightest in a block."""
    ends_match: bool
    """Whether the match is over after this round."""
    match_winner: int | None
    """The side that reached the target in this round, if any did."""
    deducted_seats: tuple[int, ...]
    """The seats whose pips were taken off `points`, after a block that pays the difference."""
    lost_awards: tuple[Award, ...]
    """The points that were not paid, because they would have passed or reached the target."""
    rules: Rules = field(repr=False, compare=False)
    """The rules of the match."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "rules", resolve_rules(self.rules))

    @classmethod
    def of_game(cls, rules: Rules, games: Array) -> Self:
        """Describe the round that the first of some `GAME` records holds."""
        game = games[0]
        table = game["table"]
        deck = tuple(TILES[tile] for tile in game["deck"][: rules.num_tiles].tolist())
        size = rules.hand_size
        events = read_events(rules, table, game["deck"])
        end = _ENDS.get(int(table["end"]))
        winning_seat = int(table["winning_seat"])
        winner = None if winning_seat == NOBODY else rules.side_of(winning_seat)
        awards, lost_awards = awards_in_play(rules, games, events)
        if (end == "out" or end == "blocked") and winner is not None:
            bonus, lost = int(table["bonus"]), int(table["points_lost"])
            # A last tile's count and the round's points stand or fall together.
            is_lost = lost or (end == "out" and table["move_points_lost"])
            listed = lost_awards if is_lost else awards
            points = lost or int(table["points"])
            listed.append(Award(winner, points - bonus, end, len(events) - 1))
            if bonus:
                listed.append(Award(winner, bonus, "capicua", len(events) - 1))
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
            lost_awards=tuple(lost_awards),
            rules=rules,
        )

    @property
    def pips_left(self) -> tuple[int, ...]:
        """The number of pips in each seat's hand."""
        return tuple(sum(tile.pips for tile in hand) for hand in self.hands_left)

    def events_seen(self, seat: int | None) -> tuple[Event, ...]:
        """Return the events without the tiles that other seats drew. None sees every tile."""
        if seat is None:
            return self.events
        return tuple(seen_by(seat, event) for event in self.events)

    def scores_after(self, events: int) -> tuple[int, ...]:
        """Return each side's score once this number of the round's events had happened."""
        scores = list(self.scores)
        for award in self.awards:
            if award.event >= events:
                scores[award.side] -= award.points
        return tuple(scores)
