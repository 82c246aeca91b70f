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
    """Points that one side scored at one moment of a round, with the reason."""

    side: int
    """The side that scored. A side is a single player or a pair."""
    points: int
    """The number of points."""
    reason: Reason
    """What the points were scored for.

    `out` is winning the round by playing one's last tile, and `blocked` is winning a round in which
    no seat can play. `count` comes from `Rules.count_ends`. The others are the bonuses that have
    the same names in `Rules`.
    """
    event: int
    """The index in `Round.events` of the event that earned the points."""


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
    """A snapshot of one round, finished or in progress, including all hidden tiles.

    A round is the play of one deal. Use this class for analysis, and give agents a `View` instead.
    """

    hands: tuple[tuple[Tile, ...], ...]
    """Each seat's hand as it was dealt, before any draw."""
    boneyard: tuple[Tile, ...]
    """The tiles that were not dealt, in the order in which they are drawn."""
    leader: int
    """The seat that makes the first move of the round."""
    events: tuple[Event, ...]
    """The plays, draws and passes so far, with every drawn tile."""
    hands_left: tuple[tuple[Tile, ...], ...]
    """The tiles that each seat still holds."""
    end: End | None
    """How the round ended, or None while it is in progress.

    It is `out` if a seat played its last tile, `blocked` if no seat could play, and `target` if a
    side reached the target score in the middle of the round.
    """
    winner: int | None
    """The side that won the round or reached the target score, or None if there is none."""
    points: int
    """The points that the winner scored at the end of the round. Points scored earlier in the round
    are listed in `awards`."""
    scores: tuple[int, ...]
    """Each side's score in the match, including the points from this round."""
    number: int
    """The round's number in its match, counted from 0."""
    turn: int
    """The seat whose turn it is, while the round is in progress."""
    forced_opening: bool
    """Whether the round had to open with the highest double, or else the highest tile."""
    awards: tuple[Award, ...]
    """All points that were scored in this round, in order."""
    counted_seats: tuple[int, ...]
    """The seats whose remaining pips were added up to give `points`."""
    tied: bool
    """Whether the round was blocked and several sides tied for the fewest pips."""
    ends_match: bool
    """Whether the match is over after this round."""
    match_winner: int | None
    """The side that won the match in this round, or None."""
    deducted_seats: tuple[int, ...]
    """The seats whose pips were subtracted from `points`, under `block_points="difference"`."""
    lost_awards: tuple[Award, ...]
    """The points that were not awarded because of the rule `finish`: they would have passed the
    target score, or reached it in the middle of the round."""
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
        """The total number of pips on the tiles that each seat still holds."""
        return tuple(sum(tile.pips for tile in hand) for hand in self.hands_left)

    def events_seen(self, seat: int | None) -> tuple[Event, ...]:
        """Return the events as `seat` saw them, without the tiles that other seats drew.

        With None, no tile is hidden.
        """
        if seat is None:
            return self.events
        return tuple(seen_by(seat, event) for event in self.events)

    def scores_after(self, events: int) -> tuple[int, ...]:
        """Return each side's score after the first `events` events of the round."""
        scores = list(self.scores)
        for award in self.awards:
            if award.event >= events:
                scores[award.side] -= award.points
        return tuple(scores)

    def __repr__(self) -> str:
        status = f"seat {self.turn} on turn" if self.end is None else f"end {self.end!r}"
        if self.winner is not None:
            status += f", won by side {self.winner}"
        return f"<Round {self.number} of {self.rules}: scores {list(self.scores)}, {status}>"
