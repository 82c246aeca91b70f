"""One moment of a round, holding just what a picture of it may show."""

from collections.abc import Iterator
from dataclasses import dataclass

from dominoes_env.game import Game
from dominoes_env.render.geometry import Place, Placed, Train, seat_places
from dominoes_env.rounds import End, Round
from dominoes_env.rules import Rules
from dominoes_env.tiles import Event, Tile


@dataclass(frozen=True)
class Result:
    """How a round ended."""

    end: End
    winner: int | None
    """A side."""
    points: int
    pips: tuple[int, ...]
    """Left in each seat's hand."""


@dataclass(frozen=True)
class Scene:
    rules: Rules
    round_number: int
    scores: tuple[int, ...]
    places: tuple[Place, ...]
    hands: tuple[tuple[Tile | None, ...], ...]
    """None stands for a tile that lies face down."""
    boneyard_size: int
    tiles: tuple[Placed, ...]
    ends: tuple[int, ...]
    events: tuple[Event, ...]
    """So far. A draw into a hidden hand has no tile."""
    turn: int | None
    result: Result | None
    is_final: bool
    """Whether the match ends here."""


def round_scenes(
    rules: Rules, played: Round, round_number: int, seat: int | None = None
) -> Iterator[Scene]:
    """The deal, then the table after each event, from `seat` or with all hands open.

    Hands are turned up when the round ends, since their pips are the score.
    """
    hands = [set(hand) for hand in played.hands]
    train, boneyard_size = Train(rules), len(played.boneyard)
    events = tuple(
        event if event.kind != "draw" or seat in (None, event.seat) else event._replace(tile=None)
        for event in played.events
    )
    scores_before = tuple(
        score - played.points * (side == played.winner) for side, score in enumerate(played.scores)
    )
    turns = [event.seat for event in events] + [_next_turn(rules, played)]
    last_round = round_number + 1 >= rules.max_rounds or max(played.scores) >= rules.target
    for count, event in enumerate((None, *played.events)):
        if event and event.move:
            hands[event.seat].remove(event.move.tile)
            train.lay(event.move)
        elif event and event.tile:
            hands[event.seat].add(event.tile)
            boneyard_size -= 1
        result = _result(played) if count == len(events) else None
        yield Scene(
            rules=rules,
            round_number=round_number,
            scores=played.scores if result else scores_before,
            places=seat_places(rules, seat or 0),
            hands=tuple(
                tuple(sorted(hand)) if result or seat in (None, holder) else (None,) * len(hand)
                for holder, hand in enumerate(hands)
            ),
            boneyard_size=boneyard_size,
            tiles=tuple(train.tiles),
            ends=train.ends,
            events=events[:count],
            turn=None if result else turns[count],
            result=result,
            is_final=result is not None and last_round,
        )


def _next_turn(rules: Rules, played: Round) -> int:
    return (played.leader + sum(event.kind != "draw" for event in played.events)) % rules.players


def _result(played: Round) -> Result | None:
    pips = tuple(sum(tile.pips for tile in hand) for hand in played.hands_left)
    return Result(played.end, played.winner, played.points, pips) if played.end else None


def current_scene(game: Game, seat: int | None = None) -> Scene:
    *_, scene = round_scenes(game.rules, game.round, game.view(0).round_number, seat)
    return scene


def numbered_rounds(game: Game) -> list[tuple[int, Round]]:
    """A match's rounds with their numbers, which need not start at 0."""
    return list(enumerate(game.rounds, start=game.start.get("round_number", 0)))
