"""The one reader of positions: it turns a hand and a round's events into a `VIEW` record.

JSON, `build_view` and typed text each fill in a `Position`. The engine then decides whether it can
happen, and `position_faults.py` words the reason where it cannot.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from dominoes_env.engine.positions import EVENT, Fault, follow_events
from dominoes_env.engine.replay import rewind_views
from dominoes_env.engine.state import DRAW, EXACT, HIDDEN, NOBODY, PASS, ROUND_END, VIEW, new_games
from dominoes_env.errors import DominoesError, whole_number
from dominoes_env.jit import Array, copy_records
from dominoes_env.match.deals import read_scores
from dominoes_env.match.events import encode_move
from dominoes_env.match.position_faults import ImpossiblePositionError, describe_fault, impossible
from dominoes_env.rules import Rules
from dominoes_env.tiles import Event, Tile


class Position(NamedTuple):
    """What somebody says about one seat's round. None stands for what they left out."""

    rules: Rules
    seat: int
    dealt: Sequence[Tile]
    events: Sequence[Event]
    leader: int
    forced_opening: bool | None = None
    round_number: int | None = None
    scores_at_deal: Sequence[int] | None = None
    scores_now: Sequence[int] | None = None
    awaits_move: bool = True
    """Whether the events must end where a running round waits for a move."""


def forces_opening(rules: Rules, round_number: int) -> bool:
    """Return whether the highest double must open that round."""
    return (rules.next_leader if round_number else rules.first_leader) == "highest_double"


def begins_with_draws(events: Sequence[Event]) -> bool:
    """Return whether the seats drew for a double, which they do only for a forced opening."""
    return bool(events) and events[0].kind == "draw"


def implied_leader(
    rules: Rules, events: Sequence[Event], round_number: int | None, otherwise: int
) -> int:
    """Return the seat that played first, or else any seat that the rules name for that round."""
    for event in events:
        if event.kind != "draw":
            return event.seat
    if round_number is None or rules.first_leader != "seat_zero":
        return otherwise
    follows_seat_zero = round_number == 0 or rules.next_leader == "next_seat"
    return round_number % rules.players if follows_seat_zero else otherwise


@functools.lru_cache(64)
def _whole_set(rules: Rules) -> frozenset[Tile]:
    return frozenset(rules.tiles)


def check_tiles(rules: Rules, hand: Sequence[Tile], events: Sequence[Event]) -> None:
    """Refuse a tile that is not in the set, and a hand that has a tile twice."""
    whole_set = _whole_set(rules)
    for tile in [*hand, *[event.tile for event in events]]:
        if tile and tile not in whole_set:
            raise DominoesError(f"{tile} is not in a double-{rules.max_pip} set")
    if len(set(hand)) < len(hand):
        raise DominoesError(f"your hand has {max(hand, key=hand.count)} twice")


def dealt_hand(
    rules: Rules, seat: int, hand: Sequence[Tile], events: Sequence[Event]
) -> list[Tile]:
    """Work out what `seat` was dealt, from its hand either as it is now or as it was dealt."""
    seat = whole_number("seat", seat, 0, rules.players - 1)
    check_tiles(rules, hand, events)
    own_events = [event for event in events if event.seat == seat]
    played = {event.tile for event in own_events if event.tile and event.move}
    drawn = {event.tile for event in own_events if event.kind == "draw"}
    held = set(hand)
    with_plays_undone = (held | played) - drawn
    for dealt in (held - drawn, with_plays_undone, held):
        if len(dealt) == rules.hand_size:
            return sorted(dealt)
    if None in drawn:
        raise impossible("name each tile that you drew, as in draw:6-3")
    raise impossible(
        f"your hand, plays and draws mean that you were dealt {len(with_plays_undone)} tiles, "
        f"but {rules} deals {rules.hand_size}"
    )


@functools.lru_cache(64)
def _blank_view(rules: Rules) -> Array:
    records = np.zeros(1, VIEW)
    records["deck"] = HIDDEN
    records["table"]["rules"][0] = new_games(rules, 1)["table"]["rules"][0]
    return records


def _record_at_deal(position: Position, forced_opening: bool) -> Array:
    """Check the position's numbers, and put them into a `VIEW` record."""
    rules, dealt = position.rules, position.dealt
    seat = whole_number("seat", position.seat, 0, rules.players - 1)
    if len(dealt) != rules.hand_size:
        raise impossible(f"you were dealt {len(dealt)} tiles, but {rules} deals {rules.hand_size}")

    records = copy_records(_blank_view(rules))
    tiles = [tile.id for tile in dealt]
    records["seat"] = seat
    records["hand"] = sum(1 << tile for tile in tiles)
    records["deck"][0, seat * len(tiles) : (seat + 1) * len(tiles)] = tiles

    table = records["table"][0]
    table["leader"] = whole_number("leader", position.leader, 0, rules.players - 1)
    table["forced_opening"] = forced_opening
    if position.round_number is not None:
        last_round = rules.max_rounds - 1
        table["round"] = whole_number("round_number", position.round_number, 0, last_round)
    if position.scores_at_deal is not None:
        table["scores"][: rules.num_sides] = read_scores(rules, position.scores_at_deal)
    return records


@functools.lru_cache(2048)
def _encode_event(event: Event, players: int) -> bytes:
    """Return the bytes of an `EVENT` record."""
    seat = event.seat if 0 <= event.seat < players else NOBODY
    if event.move:
        fields = seat, encode_move(event.move), HIDDEN
    else:
        fields = (
            seat,
            DRAW if event.kind == "draw" else PASS,
            event.tile.id if event.tile else HIDDEN,
        )
    return np.array(fields, EVENT).tobytes()


def _replay_to_scores(rules: Rules, records: Array, scores: Sequence[int]) -> None:
    """Replay a view from the lowest scores at the deal, from its own up, that lead to `scores`.

    Which awards were lost depends on the scores at the deal, which a position may leave out.
    """
    table, sides = records["table"][0], rules.num_sides
    at_deal = (table["scores"] - table["earned"])[:sides]
    while True:
        table["scores"][:sides] = at_deal + table["earned"][:sides]
        rewind_views(records, int(table["log_size"]))
        differs = table["scores"][:sides] != scores
        if not differs.any():
            return
        at_deal += differs
        if (at_deal > scores).any():
            side = int((at_deal > scores).argmax())
            raise impossible(
                f"after these events the score of seat {side}'s side cannot be {scores[side]}, "
                "given the awards that stand; give the scores as they are now"
            )


def _set_scores(rules: Rules, records: Array, scores: Sequence[int]) -> None:
    """Give a view the scores as they are now, which include what its events have earned."""
    if any(isinstance(score, int) and score >= rules.target for score in scores):
        raise impossible(
            f"the match is over at {rules.target}, "
            f"so a score must be a whole number from 0 to {rules.target - 1}"
        )
    tables, checked = records["table"], read_scores(rules, scores)
    if rules.loses_awards_in_play:
        _replay_to_scores(rules, records, checked)
    for side, (score, earned) in enumerate(
        zip(checked, tables["earned"][0].tolist(), strict=False)
    ):
        if score < earned:
            raise impossible(
                f"seat {side}'s side has earned {earned} in this round, so its score "
                f"cannot be {score}; give the scores as they are now"
            )
    tables["scores"][0, : len(checked)] = checked


def _read_as(position: Position, *, forced_opening: bool, awaits_move: bool) -> Array:
    rules, events = position.rules, position.events
    records = _record_at_deal(position, forced_opening)
    encoded = bytearray().join([_encode_event(event, rules.players) for event in events])
    kernel_rules = records["table"]["rules"][0]
    finish = kernel_rules["finish"]
    if position.scores_now is not None and finish == EXACT:
        kernel_rules["finish"] = ROUND_END  # counted from 0, the awards must not end the match
    fault, detail, index = follow_events(records, np.frombuffer(encoded, EVENT), awaits_move)
    kernel_rules["finish"] = finish
    if fault != Fault.NONE:
        raise impossible(describe_fault(Fault(fault), detail, index, events, records))
    if position.scores_now is not None:
        _set_scores(rules, records, position.scores_now)
    return records


def _read_with_implied_opening(position: Position) -> Array:
    """Read the opening as forced if the rules force it in this round, and otherwise as free.

    With no `round_number`, the round is the first unless its scores or its opening show otherwise.
    """
    rules, round_number = position.rules, position.round_number
    free = _read_as(position, forced_opening=False, awaits_move=position.awaits_move)
    no_points_at_deal = np.array_equal(free["table"]["scores"], free["table"]["earned"])
    may_be_first = round_number is None and no_points_at_deal
    if round_number is None:
        round_number = 0 if may_be_first else 1
    if not forces_opening(rules, round_number):
        return free
    try:
        # Before any event, all that can speak against it is that the leader could not open.
        awaits_move = position.awaits_move or not position.events
        return _read_as(position, forced_opening=True, awaits_move=awaits_move)
    except ImpossiblePositionError as error:
        if may_be_first and not forces_opening(rules, 1):
            return free
        raise ImpossiblePositionError(
            f"{error} (the rules have the highest double open this round; "
            "if the lead was free, give forced_opening as false)"
        ) from None


def read_position(position: Position) -> Array:
    """Return the position's one `VIEW` record, or raise an error that names its contradiction."""
    check_tiles(position.rules, position.dealt, position.events)
    forced_opening = position.forced_opening
    if forced_opening is None:
        if not begins_with_draws(position.events):
            return _read_with_implied_opening(position)
        forced_opening = True
    return _read_as(position, forced_opening=forced_opening, awaits_move=position.awaits_move)
