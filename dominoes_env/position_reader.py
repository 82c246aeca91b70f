"""Turns a hand and a round into a view, or names what makes them impossible."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from dominoes_env.errors import DominoesError, whole_number
from dominoes_env.known_table import KnownTable
from dominoes_env.notation import give_seats, read_events, read_hand, write_event
from dominoes_env.rounds import read_scores
from dominoes_env.rules import Rules
from dominoes_env.sampler import holder_chances
from dominoes_env.tiles import Event, Tile
from dominoes_env.view import View

_IMPOSSIBLE = "impossible position: "


def _check_tiles(rules: Rules, hand: list[Tile], events: list[Event]) -> None:
    for tile in (*hand, *(event.tile for event in events if event.tile)):
        if tile not in rules.tiles:
            raise DominoesError(f"{tile} is not in a double-{rules.max_pip} set")
    for tile, count in Counter(hand).items():
        if count > 1:
            raise DominoesError(f"your hand has {tile} twice")


def _dealt_hand(rules: Rules, hand: list[Tile], own_events: list[Event]) -> list[Tile]:
    """The hand as dealt, whether it was typed as dealt or as it is now."""
    played = {event.move.tile for event in own_events if event.move}
    drawn = {event.tile for event in own_events if event.kind == "draw"}
    for dealt in (set(hand) - drawn, (set(hand) | played) - drawn, set(hand)):
        if len(dealt) == rules.hand_size:
            return sorted(dealt)
    if None in drawn:
        raise DominoesError("name each tile that you drew, as in draw:6-3")
    raise DominoesError(
        f"your hand, plays and draws mean that you were dealt {len((set(hand) | played) - drawn)} "
        f"tiles, but {rules} deals {rules.hand_size}"
    )


def _name_event(index: int, event: Event, seat: int) -> str:
    who = "you" if event.seat == seat else f"seat {event.seat}"
    return f"event {index + 1} ({write_event(event)} by {who})"


def _has_fitting_deal(view: View) -> bool:
    try:
        holder_chances(view, samples=1, seed=0)
    except DominoesError:
        return False
    return True


def _follow(table: KnownTable, events: list[Event]) -> View:
    """Event by event, which is slow, but finds the first that cannot be."""
    views = [table.view]
    for index, event in enumerate(events):
        try:
            table.add(event)
        except DominoesError as error:
            raise DominoesError(f"{_name_event(index, event, table.seat)}: {error}") from None
        views.append(table.view)
    table.check_unblocked()
    table.check_running()
    table.check_whole_laps()
    view = table.view
    if _has_fitting_deal(view):
        return view
    if not view.ends:
        raise DominoesError("the tile that must open is not in your hand, so you do not lead")
    # The sampler takes a seat's last draw to fit, so a position is judged only after a whole turn.
    index = next(
        index
        for index, event in enumerate(events)
        if index == len(events) - 1
        or (event.kind != "draw" and not _has_fitting_deal(views[index + 1]))
    )
    event = events[index]
    if event.move is None:
        problem = "too few unseen tiles lack the open suits for it to have none that fits"
    else:
        problem = f"after the opening and the earlier passes and draws, it cannot hold {event.tile}"
    raise DominoesError(f"{_name_event(index, event, view.seat)}: {problem}")


def _read_scores_now(rules: Rules, scores: Sequence[int]) -> list[int]:
    if any(isinstance(score, int) and score >= rules.target for score in scores):
        raise DominoesError(
            f"the match is over at {rules.target}, "
            f"so a score must be a whole number from 0 to {rules.target - 1}"
        )
    return read_scores(rules, scores)


def checked_view(
    rules: Rules,
    seat: int,
    hand: list[Tile],
    events: list[Event],
    scores: Sequence[int],
    **start: Any,
) -> View:
    """As `build_view`, but only of what can really happen. `scores` are those now, if any."""
    seat = whole_number("seat", seat, 0, rules.players - 1)
    scores = _read_scores_now(rules, scores) if len(scores) else []
    _check_tiles(rules, hand, events)
    try:
        dealt = _dealt_hand(rules, hand, [event for event in events if event.seat == seat])
        table = KnownTable(rules, seat, dealt, **start)
        view = table.view if table.add_if_played(events) else _follow(table, events)
        return table.view_at(scores) if scores else view
    except DominoesError as error:
        raise DominoesError(f"{_IMPOSSIBLE}{error}") from None


def require_turn(view: View) -> View:
    if view.current_player != view.seat:
        raise DominoesError(
            f"{_IMPOSSIBLE}after these events seat {view.current_player} is on turn, not you"
        )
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
    tiles, typed = read_hand(hand), read_events(events)
    assumption = ""
    if leader is None:
        leader = (seat - sum(event.kind != "draw" for event in typed)) % rules.players
        who = "you" if leader == seat else f"seat {leader}"
        assumption = f" (taking it that {who} led, so that it is now your turn)" if typed else ""
    leader = whole_number("leader", leader, 0, rules.players - 1)
    forced = (rules.first_leader if first_round else rules.next_leader) == "highest_double"
    seated = give_seats(typed, rules.players, leader, forced)
    round_number = 0 if first_round else min(1, rules.max_rounds - 1)
    start = {"leader": leader, "forced_opening": forced, "round_number": round_number}
    try:
        return require_turn(checked_view(rules, seat, tiles, seated, scores, **start))
    except DominoesError as error:
        raise DominoesError(f"{error}{assumption * str(error).startswith(_IMPOSSIBLE)}") from None
