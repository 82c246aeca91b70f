"""Makes a `View` from what a user gives: Python values, typed text or a line of JSON."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from dominoes_env.errors import DominoesError, flag, whole_number
from dominoes_env.match.deals import Tiles, read_tiles
from dominoes_env.match.events import seen_by
from dominoes_env.match.notation import give_seats, read_hand, read_round, read_words
from dominoes_env.match.position_faults import ImpossiblePositionError, impossible
from dominoes_env.match.position_reader import (
    Position,
    begins_with_draws,
    dealt_hand,
    forces_opening,
    implied_leader,
    read_position,
)
from dominoes_env.match.view import View
from dominoes_env.rules import Rules, resolve_rules
from dominoes_env.tiles import Event, Tile

LONGEST_POSITION = 2**16
"""The limit on a position's JSON, in bytes. The longest round needs a tenth of that."""


def _view_of(position: Position) -> View:
    return View.of_records(position.rules, read_position(position))


def _require_turn(view: View) -> View:
    if view.current_player != view.seat:
        raise impossible(f"after these events seat {view.current_player} is on turn, not you")
    return view


def _find_leader(
    rules: Rules, seat: int, dealt: list[Tile], events: list[Event], round_number: int | None
) -> int:
    """Return `seat` if it was dealt the opening tile, or else the leader that is implied."""
    opening = next((event.tile for event in events if event.move), None)
    if opening is None and forces_opening(rules, round_number or 0):
        opening = max(rules.tiles, key=lambda tile: tile.opening_rank)
    if opening in dealt:
        return seat
    return implied_leader(rules, events, round_number, otherwise=0)


def build_view(
    rules: Rules | str,
    seat: int,
    dealt: Tiles | str,
    events: Sequence[Any] = (),
    *,
    leader: int | None = None,
    forced_opening: bool | None = None,
    scores: Sequence[int] | None = None,
    round_number: int | None = None,
) -> View:
    """Create a seat's view from its hand and the public events, without the other hands.

    Use it for a game that is being played elsewhere. Events that cannot have happened raise
    `DominoesError`, with the reason.

    Args:
        rules: A `Rules` object, or the name of a table such as `"draw-2"`.
        seat: The seat whose view to create.
        dealt: The tiles that this seat was dealt, as a list or as text such as `"6-3 5-5"`.
        events: The round so far, up to any point: `Event` objects, the entries of a record, or text
            as `dominoes-rl advise --events` takes it. Tiles that other seats drew are left out.
        leader: The seat that opened the round. By default it is inferred from the events, the hand
            and the rules, and is seat 0 if these do not determine it.
        forced_opening: Whether the round had to open with the highest double, or else the highest
            tile. By default the rules decide.
        scores: Each side's score at the deal. Points scored by the events are added to them.
        round_number: The round's number, counted from 0. By default it is the first round, unless
            the scores or the opening move rule that out.
    """
    rules = resolve_rules(rules)
    seat = whole_number("seat", seat, 0, rules.players - 1)
    if round_number is not None:
        round_number = whole_number("round_number", round_number, 0, rules.max_rounds - 1)
    if forced_opening is not None:
        forced_opening = flag("forced_opening", forced_opening)
    hand = read_hand(dealt) if isinstance(dealt, str) else read_tiles("dealt", dealt)
    if isinstance(events, Iterator):
        events = list(events)  # they may be read twice

    may_be_forced = forced_opening is not False
    if leader is None:
        led_by_seat_zero = read_round(events, rules.players, 0, may_be_forced)
        leader = _find_leader(rules, seat, hand, led_by_seat_zero, round_number)
    leader = whole_number("leader", leader, 0, rules.players - 1)
    seated = read_round(events, rules.players, leader, may_be_forced)
    position = Position(
        rules=rules,
        seat=seat,
        dealt=hand,
        events=[seen_by(seat, event) for event in seated],
        leader=leader,
        forced_opening=forced_opening,
        round_number=round_number,
        scores_at_deal=scores,
        awaits_move=False,
    )
    return _view_of(position)


def _require_known_round(rules: Rules, seat: int, hand: list[Tile]) -> None:
    """Refuse to take a lead for free if this hand could also be forced to open a first round."""
    first_round = Position(
        rules=rules, seat=seat, dealt=hand, events=[], leader=seat, forced_opening=True
    )
    try:
        (opening,) = _view_of(first_round).legal_moves()
    except ImpossiblePositionError:
        return
    raise DominoesError(
        f"which round is this? You must open the first with {opening}, and a later "
        f"one with any tile. Add --first-round, or else --leader {seat} or --scores above 0"
    )


def read_typed_position(
    rules: Rules,
    hand: str,
    events: str = "",
    *,
    seat: int = 0,
    leader: int | None = None,
    scores: Sequence[int] = (),
    first_round: bool = False,
) -> View:
    """Return the view of `seat`, which must be on turn after `events`, from what `advise` takes.

    docs/reference/display.md has the notation. `scores` are the current ones, and default to what
    the events earned.
    """
    seat = whole_number("seat", seat, 0, rules.players - 1)
    tiles = read_hand(hand)
    typed = read_words(events)
    only_first_is_forced = forces_opening(rules, 0) and not forces_opening(rules, 1)
    if only_first_is_forced and not any(scores):
        first_round = first_round or begins_with_draws(typed)
        if not first_round and not typed and leader is None:
            _require_known_round(rules, seat, tiles)

    assumption = ""
    if leader is None:
        turns = sum(event.kind != "draw" for event in typed)
        leader = (seat - turns) % rules.players
        if typed:
            who = "you" if leader == seat else f"seat {leader}"
            assumption = f" (taking it that {who} led, so that it is now your turn)"
    leader = whole_number("leader", leader, 0, rules.players - 1)
    forced_opening = forces_opening(rules, 0 if first_round else 1)
    seated = give_seats(typed, rules.players, leader, forced_opening)
    try:
        position = Position(
            rules=rules,
            seat=seat,
            dealt=dealt_hand(rules, seat, tiles, seated),
            events=seated,
            leader=leader,
            forced_opening=forced_opening,
            round_number=0 if first_round else min(1, rules.max_rounds - 1),
            scores_now=scores if len(scores) else None,
        )
        return _require_turn(_view_of(position))
    except ImpossiblePositionError as error:
        raise ImpossiblePositionError(f"{error}{assumption}") from None


def _parse_number(text: str) -> float:
    """Read 3.0 as 3, since some languages write every number with a point."""
    number = float(text)
    return int(number) if number.is_integer() else number


_DECODER = json.JSONDecoder(parse_float=_parse_number)


def parse_position(text: bytes) -> View:
    """Return the view that some JSON describes. Its seat must be on turn."""
    if len(text) > LONGEST_POSITION:
        raise DominoesError(f"a position may have {LONGEST_POSITION:,} bytes at most")
    try:
        position = _DECODER.decode(text.decode(json.detect_encoding(text), "surrogatepass"))
    except (ValueError, RecursionError) as error:
        raise DominoesError(f"a position must be JSON: {error}") from None
    return _require_turn(View.from_dict(position))
