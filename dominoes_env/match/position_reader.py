"""Turns a hand and a round into a view, or names what makes them impossible.

The engine says whether events can happen. The checks here restate its rules only to word why not.
"""

import contextlib
import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from dominoes_env.engine.replay import repeats_itself
from dominoes_env.errors import DominoesError, error_context, whole_number
from dominoes_env.jit import copy_records
from dominoes_env.match.history import view_from_events
from dominoes_env.match.notation import give_seats, read_hand, read_round, read_words, write_event
from dominoes_env.match.openings import (
    begins_with_draws,
    forces_opening,
    implied_leader,
    with_implied_opening,
)
from dominoes_env.match.rounds import Tiles, read_scores
from dominoes_env.match.sampler import sample_records
from dominoes_env.match.view import View, trusted
from dominoes_env.rules import Rules, resolve_rules
from dominoes_env.tiles import Event, Move, Tile

_IMPOSSIBLE = "impossible position"


def _refuse_if(fault: object, reason: str) -> None:
    if fault:
        raise DominoesError(reason)


def _who(view: View, seat: int) -> str:
    return "you" if seat == view.seat else f"seat {seat}"


def _open_suits(view: View) -> str:
    return " and ".join(map(str, sorted(set(view.ends))))


def _fitting_tiles(view: View) -> list[Tile]:
    return [tile for tile in view.hand if set(tile) & set(view.ends)]


def _ends_in_passes(view: View, count: int) -> bool:
    return [event.kind for event in view.events[-count:]].count("pass") == count


def _check_running(view: View) -> None:
    if 0 in (sizes := view.hand_sizes):
        raise DominoesError(f"the round is over: {_who(view, sizes.index(0))} went out")
    if _ends_in_passes(view, view.rules.players):
        raise DominoesError("the round is over: every seat has passed, so it is blocked")
    reached = f"this round's points reached the target of {view.rules.target}"
    _refuse_if(view.is_over, f"the match is over: {reached}")


def _check_whole_laps(view: View) -> None:
    if not view.ends and view.boneyard_size and len(view.events) % view.rules.players:
        raise DominoesError("in a lap of draws for a double, every seat takes a tile")


def _check_not_laid(view: View, tile: Tile) -> None:
    for seat, _, move, _ in view.events:
        if move and move.tile == tile:
            raise DominoesError(f"{tile} is on the table already: {_who(view, seat)} played it")


def _check_forced_opening(view: View, tile: Tile) -> None:
    _check_whole_laps(view)
    _refuse_if(view.rules.drawing and not tile.is_double, "this round must open with a double")
    if higher := [held for held in view.hand if held.opening_rank > tile.opening_rank]:
        raise DominoesError(f"you hold {higher[-1]}, which would have opened before {tile}")


def _checked_move(view: View, seat: int, move: Move) -> Move:
    """The move as the engine names it: with the half first that fits, and any double."""
    tile, double = move.tile, Tile(move.touching, move.touching)
    _check_not_laid(view, tile)
    _refuse_if(seat == view.seat and tile not in view.hand, f"you do not hold {tile}")
    _refuse_if(seat != view.seat and tile in view.hand, f"{tile} is in your hand")
    if move.on_double:
        _refuse_if(not view.rules.count_ends, "a move names a double only under count_ends")
        _refuse_if(move.touching not in view.double_ends, f"no end is open on {double}")
    elif view.ends:
        ends = Counter(view.ends) - Counter(view.double_ends), view.double_ends
        fitting = [one for one in move.readings() if one.touching in ends[one.on_double]]
        _refuse_if(not fitting, f"{tile} fits none of the open ends, {_open_suits(view)}")
        move = fitting[0]
    else:
        move = Move(*tile)
        if view.forced_opening:
            _check_forced_opening(view, tile)
    if lacking := sorted(view.voids[seat] & set(tile)):
        raise DominoesError(f"its earlier pass or draw showed that it holds no {lacking[0]}")
    return move


def _check_stuck(view: View, seat: int) -> None:
    _refuse_if(not view.ends, "the leader can always open")
    if seat == view.seat and (fitting := _fitting_tiles(view)):
        raise DominoesError(
            f"you hold {fitting[0]}, which fits the open {_open_suits(view)}, so you must play"
        )


def _check_draw(view: View, seat: int, tile: Tile | None) -> None:
    _refuse_if(not view.rules.drawing, "nobody draws in this game; a seat that cannot play passes")
    _refuse_if(not view.boneyard_size, "the boneyard is empty")
    if view.ends or not view.forced_opening:
        _check_stuck(view, seat)
    elif seat == 0 and any(held.is_double for held in view.hand):
        raise DominoesError("you hold a double, so nobody draws for one")
    if seat != view.seat:
        _refuse_if(tile, "you cannot have seen another seat's tile; write just draw")
    elif tile is None:
        raise DominoesError("name the tile that you drew, as in draw:6-3")
    else:
        _check_not_laid(view, tile)
        _refuse_if(tile in view.hand, f"you hold {tile} already")


def _checked_event(view: View, event: Event) -> Event:
    _check_running(view)
    in_lap = event.kind == "draw" and view.forced_opening and not view.ends
    due = len(view.events) % view.rules.players if in_lap else view.current_player
    _refuse_if(event.seat != due, f"it is seat {due}'s turn")
    if event.move:
        return event._replace(move=_checked_move(view, event.seat, event.move))
    if event.kind == "draw":
        _check_draw(view, event.seat, event.tile)
    else:
        _check_stuck(view, event.seat)
        can_draw = view.rules.drawing and view.boneyard_size
        _refuse_if(can_draw, "a seat must draw, not pass, until the boneyard is empty")
    return event


def _fitting_deal(view: View) -> Any:
    """One `GAME` record, or None."""
    with contextlib.suppress(DominoesError):
        return sample_records(view.as_batch(), 1, seed=0, sweeps=1)[0]
    return None


def _follow(view_after: Callable[[list[Event]], View], events: list[Event]) -> View:
    """Event by event, which is slow, but finds the first that cannot be."""
    view, steps = view_after([]), []
    for number, event in enumerate(events, 1):
        with error_context(
            place := f"event {number} ({write_event(event)} by {_who(view, event.seat)})"
        ):
            view = view_after([*view.events, _checked_event(view, event)])
        steps.append((place, event, view))
    # A block pays no `all_pass`, but a view pays it until the last pass is made.
    is_stuck = view.current_player == view.seat and not _fitting_tiles(view)
    if view.rules.all_pass and is_stuck and _ends_in_passes(view, view.rules.players - 1):
        raise DominoesError("the round is over: no seat can play, so it is blocked")
    _check_running(view)
    _check_whole_laps(view)
    if _fitting_deal(view) is not None:
        return view
    _refuse_if(not view.ends, "the tile that must open is not in your hand, so you do not lead")
    # The sampler takes a seat's last draw to fit, so a position is judged only after a whole turn.
    unfit = (step for step in steps if step[1].kind != "draw" and _fitting_deal(step[2]) is None)
    place, event, _ = next(unfit, steps[-1])
    if event.move is None:
        problem = "too few unseen tiles lack the open suits for it to have none that fits"
    else:
        problem = f"after the opening and the earlier passes and draws, it cannot hold {event.tile}"
    raise DominoesError(f"{place}: {problem}")


def _as_played(view_after: Callable[[list[Event]], View], events: list[Event]) -> View | None:
    """The quick way: the view, if the engine gives just these events from some deal."""
    with contextlib.suppress(DominoesError):
        deal = _fitting_deal(view := view_after(events))
        if deal is not None and list(view.events) == events and repeats_itself(deal):
            return view
    return None


def check_tiles(rules: Rules, hand: list[Tile], events: list[Event]) -> None:
    for tile in (*hand, *(event.tile for event in events if event.tile)):
        if tile not in rules.tiles:
            raise DominoesError(f"{tile} is not in a double-{rules.max_pip} set")
        if hand.count(tile) > 1:
            raise DominoesError(f"your hand has {tile} twice")


def _dealt_hand(rules: Rules, hand: list[Tile], own_events: list[Event]) -> list[Tile]:
    """The hand as dealt, whether it was typed as dealt or as it is now."""
    played = {event.move.tile for event in own_events if event.move}
    drawn = {event.tile for event in own_events if event.kind == "draw"}
    for dealt in (set(hand) - drawn, (set(hand) | played) - drawn, set(hand)):
        if len(dealt) == rules.hand_size:
            return sorted(dealt)
    _refuse_if(None in drawn, "name each tile that you drew, as in draw:6-3")
    raise DominoesError(
        f"your hand, plays and draws mean that you were dealt {len((set(hand) | played) - drawn)} "
        f"tiles, but {rules} deals {rules.hand_size}"
    )


def _with_scores(view: View, scores: Sequence[int]) -> View:
    records = copy_records(view.records)
    if any(isinstance(score, int) and score >= view.rules.target for score in scores):
        raise DominoesError(
            f"the match is over at {view.rules.target}, "
            f"so a score must be a whole number from 0 to {view.rules.target - 1}"
        )
    for side, score in enumerate(read_scores(view.rules, scores)):
        if score < view.earned[side]:
            raise DominoesError(
                f"seat {side}'s side has earned {view.earned[side]} in this round, so its score "
                f"cannot be {score}; give the scores as they are now"
            )
        records["table"]["scores"][0, side] = score
    return trusted(View, view.rules, records)


def checked_view(
    rules: Rules, seat: int, hand: list[Tile], events: list[Event], scores: Any, **start: Any
) -> View:
    """As `view_from_events`, but only of what can happen. `scores` are those now, if any."""
    seat = whole_number("seat", seat, 0, rules.players - 1)
    check_tiles(rules, hand, events)
    with error_context(_IMPOSSIBLE):
        dealt = _dealt_hand(rules, hand, [event for event in events if event.seat == seat])
        view_after = functools.partial(view_from_events, rules, seat, dealt, **start)
        view = _as_played(view_after, events) or _follow(view_after, events)
        return _with_scores(view, scores) if len(scores) else view


def _require_possible(view_after: Callable[[list[Event]], View], view: View) -> View:
    """`view`, if it can really happen. A finished round is judged before its last play."""
    events = list(view.events)
    try:
        _check_running(view)
    except DominoesError:
        events = events[: max(place for place, event in enumerate(events) if event.move)]
    with error_context(_IMPOSSIBLE):
        if _as_played(view_after, events) is None:
            _follow(view_after, events)
    return view


def _find_leader(
    rules: Rules, seat: int, dealt: Tiles, events: list[Event], round_number: int | None
) -> int:
    """Where `build_view` is given none. Events that were typed as words are seated from 0."""
    opening = next((event.tile for event in events if event.move), None)
    if opening is None and forces_opening(rules, round_number or 0):
        opening = max(rules.tiles, key=lambda tile: tile.opening_rank)
    if any(Tile.parse(tile) == opening for tile in dealt):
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
    """The view of a seat that was `dealt` these tiles, after a round's `events`.

    Those may be `Event`s, the entries of a record, or text as `advise` takes it. Tiles that other
    seats drew are left out. `scores` are those at the deal; the engine adds what the events earned.

    `forced_opening` is by default what the rules have for that round. With no `round_number`, the
    round is the first unless its scores or its opening show otherwise. `leader` is by default the
    seat that the events, the hand or the rules show to lead, or else seat 0.
    """
    rules = resolve_rules(rules)
    if round_number is not None:
        round_number = whole_number("round_number", round_number, 0, rules.max_rounds - 1)
    dealt = read_hand(dealt) if isinstance(dealt, str) else dealt
    events = list(events) if isinstance(events, Iterator) else events  # they are read twice
    from_zero = read_round(events, rules.players, 0, forced=True)
    if leader is None:
        leader = _find_leader(rules, seat, dealt, from_zero, round_number)
    view_after = functools.partial(
        view_from_events,
        rules,
        seat,
        dealt,
        leader=leader,
        scores=scores,
        round_number=round_number or 0,
    )
    if forced_opening is not None:
        return view_after(events, forced_opening=forced_opening)
    forced_after = functools.partial(view_after, forced_opening=True)
    if begins_with_draws(from_zero):
        return forced_after(events)
    return with_implied_opening(
        view_after(events),
        lambda: _require_possible(forced_after, forced_after(events)),
        round_number,
    )


def _require_known_round(rules: Rules, seat: int, hand: list[Tile]) -> None:
    """Refuse to take a lead for free where nothing shows that this is not the first round."""
    try:
        first = checked_view(rules, seat, hand, [], (), leader=seat, forced_opening=True)
    except DominoesError:
        return
    raise DominoesError(
        f"which round is this? You must open the first with {first.legal_moves()[0]}, and a later "
        f"one with any tile. Add --first-round, or else --leader {seat} or --scores above 0"
    )


def require_turn(view: View) -> View:
    reason = f"after these events seat {view.current_player} is on turn, not you"
    _refuse_if(view.current_player != view.seat, f"{_IMPOSSIBLE}: {reason}")
    return view


def read_position(
    rules: Rules,
    hand: str,
    events: str = "",
    *,
    seat: int = 0,
    leader: int | None = None,
    scores: Sequence[int] = (),
    first_round: bool = False,
) -> View:
    """The view of `seat`, on turn after `events`. docs/reference/display.md has the notation.

    `scores` are those now, with what the events earned; if not given, they are just that.
    """
    seat = whole_number("seat", seat, 0, rules.players - 1)
    tiles, typed = read_hand(hand), read_words(events)
    if forces_opening(rules, 0) and not forces_opening(rules, 1) and not any(scores):
        first_round = first_round or begins_with_draws(typed)
        if not (first_round or typed) and leader is None:
            _require_known_round(rules, seat, tiles)
    assumption = ""
    if leader is None:
        leader = (seat - sum(event.kind != "draw" for event in typed)) % rules.players
        who = "you" if leader == seat else f"seat {leader}"
        assumption = f" (taking it that {who} led, so that it is now your turn)" if typed else ""
    leader = whole_number("leader", leader, 0, rules.players - 1)
    forced = forces_opening(rules, 0 if first_round else 1)
    seated = give_seats(typed, rules.players, leader, forced)
    round_number = 0 if first_round else min(1, rules.max_rounds - 1)
    start = {"leader": leader, "forced_opening": forced, "round_number": round_number}
    try:
        return require_turn(checked_view(rules, seat, tiles, seated, scores, **start))
    except DominoesError as error:
        raise DominoesError(f"{error}{assumption * str(error).startswith(_IMPOSSIBLE)}") from None
