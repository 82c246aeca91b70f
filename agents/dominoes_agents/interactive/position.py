"""Turns a typed hand and round into a view, or names what makes them impossible."""

from collections import Counter
from collections.abc import Sequence
from itertools import takewhile

from dominoes_agents.interactive.known_table import KnownTable
from dominoes_agents.interactive.notation import read_events, read_hand, write_event
from dominoes_env import DominoesError, Event, Rules, Tile, View, holder_chances
from dominoes_env.errors import whole_number
from dominoes_env.rounds import read_scores


def _give_seats(rules: Rules, events: list[Event], leader: int, forced: bool) -> list[Event]:
    """Draws for an opening double go round from seat 0; all else goes round from the leader."""
    laps = list(takewhile(lambda event: forced and event.kind == "draw", events))
    seated = [event._replace(seat=index % rules.players) for index, event in enumerate(laps)]
    turn = leader
    for event in events[len(laps) :]:
        seated.append(event._replace(seat=turn))
        turn = (turn + (event.kind != "draw")) % rules.players
    return seated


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
    views = []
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
    if view.current_player != view.seat:
        raise DominoesError(f"after these events seat {view.current_player} is on turn, not you")
    if _has_fitting_deal(view):
        return view
    if not view.ends:
        raise DominoesError("the tile that must open is not in your hand, so you do not lead")
    # The sampler takes a seat's last draw to fit, so a position is judged only after a whole turn.
    index = next(
        index
        for index, event in enumerate(events)
        if index == len(events) - 1
        or (event.kind != "draw" and not _has_fitting_deal(views[index]))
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
    scores = _read_scores_now(rules, scores) if len(scores) else []
    tiles, typed = read_hand(hand), read_events(events)
    _check_tiles(rules, tiles, typed)
    assumption = ""
    if leader is None:
        leader = (seat - sum(event.kind != "draw" for event in typed)) % rules.players
        who = "you" if leader == seat else f"seat {leader}"
        assumption = f" (taking it that {who} led, so that it is now your turn)" if typed else ""
    leader = whole_number("leader", leader, 0, rules.players - 1)
    forced = (rules.first_leader if first_round else rules.next_leader) == "highest_double"
    seated = _give_seats(rules, typed, leader, forced)
    try:
        table = KnownTable(
            rules,
            seat,
            _dealt_hand(rules, tiles, [event for event in seated if event.seat == seat]),
            leader=leader,
            forced_opening=forced,
            round_number=0 if first_round else min(1, rules.max_rounds - 1),
        )
        view = _follow(table, seated)
        return table.view_at(scores) if scores else view
    except DominoesError as error:
        raise DominoesError(f"impossible position: {error}{assumption}") from None
