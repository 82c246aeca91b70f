"""`Scene`, one moment of a round, from which every picture and description is made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dominoes_env.match.events import read_ends
from dominoes_env.match.game import Game
from dominoes_env.match.history import tables_after
from dominoes_env.match.rounds import Award, Round, awards_in_play
from dominoes_env.match.view import View
from dominoes_env.render.geometry import Half, LineOfPlay, Place, Placed, seat_places
from dominoes_env.rules import Rules
from dominoes_env.tiles import Event, Tile


def last_play(events: Sequence[Event]) -> int:
    """Return the index of the event that laid the last tile, or 0 if none has."""
    return max((index for index, event in enumerate(events) if event.move), default=0)


@dataclass(frozen=True)
class Scene:
    """One moment of a round, holding just what a picture of it may show."""

    rules: Rules
    round_number: int
    scores: tuple[int, ...]
    places: tuple[Place, ...]
    hands: tuple[tuple[Tile | None, ...], ...]
    """None stands for a tile that lies face down."""
    boneyard_size: int
    tiles: tuple[Placed, ...]
    ends: tuple[int, ...]
    count: int | None
    """The sum of the layout's ends; None without `count_ends`."""
    awards: tuple[Award, ...]
    """The points scored so far in this round."""
    events: tuple[Event, ...]
    """The events so far. A draw into a hidden hand has no tile."""
    turn: int | None
    result: Round | None
    """The round, once it has ended and all hands are open."""
    forced_opening: bool = False
    lost_awards: tuple[Award, ...] = ()
    """The points that the rule `finish` has withheld so far in this round."""
    counting_ends: tuple[tuple[Half, ...], ...] = ()

    def just_earned(self, side: int) -> int:
        """Return what a side has scored with the last tile and all that followed it."""
        return self._since_last_play(self.awards, side)

    def just_lost(self, side: int) -> int:
        """Return what the rule `finish` has withheld from a side in that time."""
        return self._since_last_play(self.lost_awards, side)

    def _since_last_play(self, awards: Sequence[Award], side: int) -> int:
        since = last_play(self.events)
        return sum(one.points for one in awards if one.side == side and one.event >= since)


def round_scenes(rules: Rules, played: Round, seat: int | None = None) -> Iterator[Scene]:
    """Yield the deal and then the scene after each event, from `seat` or with all hands open.

    Hands are turned up when the round ends, since their pips are the score.
    """
    hands = [set(hand) for hand in played.hands]
    line = LineOfPlay(rules)
    boneyard_size = len(played.boneyard)
    tables = tables_after(rules, (event.move for event in played.events if event.move))
    events = played.events_seen(seat)
    turns = [event.seat for event in events] + [played.turn]
    for step, event in enumerate((None, *played.events)):
        if event and event.move:
            hands[event.seat].remove(event.move.tile)
            line.lay(event.move)
        elif event and event.tile:
            hands[event.seat].add(event.tile)
            boneyard_size -= 1
        result = played if played.end and step == len(events) else None
        yield Scene(
            rules=rules,
            round_number=played.number,
            scores=played.scores_after(step),
            places=seat_places(rules, seat or 0),
            hands=tuple(
                tuple(sorted(hand)) if result or seat in (None, holder) else (None,) * len(hand)
                for holder, hand in enumerate(hands)
            ),
            boneyard_size=boneyard_size,
            tiles=tuple(line.tiles),
            ends=read_ends(tables[len(line.tiles)]),
            count=int(tables["count"][len(line.tiles)]) if rules.count_ends else None,
            awards=tuple(award for award in played.awards if award.event < step),
            lost_awards=tuple(award for award in played.lost_awards if award.event < step),
            events=events[:step],
            turn=None if result else turns[step],
            result=result,
            forced_opening=played.forced_opening,
            counting_ends=line.counting_ends,
        )


def current_scene(game: Game, seat: int | None = None) -> Scene:
    """Return the game's present scene, from `seat` or with all hands open."""
    *_, scene = round_scenes(game.rules, game.round, seat)
    return scene


def view_scene(view: View) -> Scene:
    """Return the scene of a view. No other hand is turned up, even once the match is over."""
    rules, events = view.rules, view.events
    line = LineOfPlay(rules, (event.move for event in events if event.move))
    awards, lost_awards = awards_in_play(rules, view.records, events)
    return Scene(
        rules=rules,
        round_number=view.round_number,
        scores=view.scores,
        places=seat_places(rules, view.seat),
        hands=tuple(
            view.hand if seat == view.seat else (None,) * size
            for seat, size in enumerate(view.hand_sizes)
        ),
        boneyard_size=view.boneyard_size,
        tiles=tuple(line.tiles),
        ends=view.ends,
        count=view.count,
        awards=tuple(awards),
        lost_awards=tuple(lost_awards),
        events=events,
        turn=None if view.is_over else view.current_player,
        result=None,
        forced_opening=view.forced_opening,
        counting_ends=line.counting_ends,
    )
