"""Words the engine's reasons for calling a position impossible."""

from collections.abc import Sequence

from dominoes_env.engine.positions import NO_EVENT, Fault
from dominoes_env.errors import DominoesError
from dominoes_env.jit import Array
from dominoes_env.match.events import read_ends
from dominoes_env.match.notation import write_event
from dominoes_env.tiles import TILES, Event

# `tile` is the event's own. `seat`, `who`, `suit` and `held` are ways to write the fault's detail.
_REASONS = {
    Fault.WENT_OUT: "the round is over: {who} went out",
    Fault.ALL_PASSED: "the round is over: every seat has passed, so it is blocked",
    Fault.BLOCKED: "the round is over: no seat can play, so it is blocked",
    Fault.TARGET_REACHED: "the match is over: this round's points reached the target of {target}",
    Fault.OUT_OF_TURN: "it is seat {seat}'s turn",
    Fault.ALREADY_LAID: "{tile} is on the table already: {who} played it",
    Fault.NOT_IN_OWN_HAND: "you do not hold {tile}",
    Fault.IN_OWN_HAND: "{tile} is in your hand",
    Fault.DOUBLE_NAMED_WITHOUT_COUNT: "a move names a double only under count_ends",
    Fault.DOUBLE_NOT_OPEN: "no end is open on {suit}-{suit}",
    Fault.FITS_NO_END: "{tile} fits none of the open ends, {ends}",
    Fault.KNOWN_VOID: "its earlier pass or draw showed that it holds no {suit}",
    Fault.UNFINISHED_LAP: "in a lap of draws for a double, every seat takes a tile",
    Fault.OPENING_NOT_A_DOUBLE: "this round must open with a double",
    Fault.HOLDS_HIGHER_OPENER: "you hold {held}, which would have opened before {tile}",
    Fault.HOLDS_A_DOUBLE: "you hold a double, so nobody draws for one",
    Fault.LEADER_CAN_OPEN: "the leader can always open",
    Fault.HOLDS_FITTING_TILE: "you hold {held}, which fits the open {ends}, so you must play",
    Fault.MUST_DRAW: "a seat must draw, not pass, until the boneyard is empty",
    Fault.NO_DRAWING: "nobody draws in this game; a seat that cannot play passes",
    Fault.BONEYARD_EMPTY: "the boneyard is empty",
    Fault.HIDDEN_DRAW_NAMED: "you cannot have seen another seat's tile; write just draw",
    Fault.OWN_DRAW_UNNAMED: "name the tile that you drew, as in draw:6-3",
    Fault.DRAWN_TILE_HELD: "you hold {tile} already",
    Fault.CANNOT_HOLD_TILE: (
        "after the opening and the earlier passes and draws, it cannot hold {tile}"
    ),
    Fault.CANNOT_BE_STUCK: "too few unseen tiles lack the open suits for it to have none that fits",
    Fault.CANNOT_LEAD: "the tile that must open is not in {whose} hand, so {who} cannot lead",
    Fault.CANNOT_MOVE: (
        "no deal of the unseen tiles leaves {who} on turn with a tile that fits the open {ends}; "
        "a pass or a draw is missing or wrong"
    ),
}


class ImpossiblePositionError(DominoesError):
    """A position that can be read, but that no round could reach."""


def impossible(reason: str) -> ImpossiblePositionError:
    return ImpossiblePositionError(f"impossible position: {reason}")


def describe_fault(
    fault: Fault, detail: int, index: int, events: Sequence[Event], records: Array
) -> str:
    """Word what `follow_events` returned. `records` is the view as that kernel left it."""
    own_seat = records["seat"][0]
    table = records["table"][0]

    def name(seat: int) -> str:
        return "you" if seat == own_seat else f"seat {seat}"

    event = None if index == NO_EVENT else events[index]
    reason = _REASONS[fault].format(
        tile=event.tile if event else None,
        seat=detail,
        who=name(detail),
        whose="your" if detail == own_seat else f"seat {detail}'s",
        suit=detail,
        held=TILES[detail],
        ends=" and ".join(map(str, sorted(set(read_ends(table))))),
        target=table["rules"]["target"],
    )
    if event is None:
        return reason
    return f"event {index + 1} ({write_event(event)} by {name(event.seat)}): {reason}"
