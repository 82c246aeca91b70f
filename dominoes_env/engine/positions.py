"""Builds a seat's view from a user's events, or reports why they cannot have happened.

Each event is checked against the public table and the seat's own hand. What only the hidden hands
can contradict is found by looking for a deal that fits.
"""

from enum import IntEnum, auto
from typing import Any, TypeAlias

import numpy as np

from dominoes_env.engine.hidden import DEALER, next_deal, prepare
from dominoes_env.engine.replay import note_event, rewind_view
from dominoes_env.engine.sets import DOUBLES, EITHER_HALF_IN, ON_DOUBLE, halves, tile_set_of
from dominoes_env.engine.state import DRAW, GAME, HIDDEN, PASS, Table, ViewState
from dominoes_env.engine.table import (
    action_of,
    clear_table,
    is_among,
    laid_tiles,
    legal_moves,
    note_opening_draw,
    opening_tile,
    seat_after,
)
from dominoes_env.jit import Array, helper, kernel, local_copy, lowest_bit, widen

EVENT = np.dtype(
    [
        ("seat", np.int64),  # any number at all
        ("entry", np.int64),  # DRAW, PASS, or a move of a tile in the set, with either half first
        ("tile", np.int64),  # the tile that a draw names, which is in the set, or HIDDEN
    ]
)
EventState: TypeAlias = Any
NO_EVENT = -1
"""Stands for an event's index where the fault lies with the position as a whole."""
_NO_MOVE = -1
_DEALER, _GAME = np.zeros(1, DEALER), np.zeros(1, GAME)  # only ever copied, as room on the stack


class Fault(IntEnum):
    """Why a position is impossible. A comment names the detail that is reported with a fault."""

    NONE = 0
    # The round is over.
    WENT_OUT = auto()  # the seat
    ALL_PASSED = auto()
    BLOCKED = auto()
    TARGET_REACHED = auto()
    # Any event.
    OUT_OF_TURN = auto()  # the seat on turn
    ALREADY_LAID = auto()  # the seat that laid the tile
    # A move.
    NOT_IN_OWN_HAND = auto()
    IN_OWN_HAND = auto()
    DOUBLE_NAMED_WITHOUT_COUNT = auto()
    DOUBLE_NOT_OPEN = auto()  # its suit
    FITS_NO_END = auto()
    KNOWN_VOID = auto()  # the suit
    # A forced opening.
    UNFINISHED_LAP = auto()
    OPENING_NOT_A_DOUBLE = auto()
    HOLDS_HIGHER_OPENER = auto()  # that tile
    HOLDS_A_DOUBLE = auto()
    # A draw or a pass.
    LEADER_CAN_OPEN = auto()
    HOLDS_FITTING_TILE = auto()  # that tile
    MUST_DRAW = auto()
    NO_DRAWING = auto()
    BONEYARD_EMPTY = auto()
    HIDDEN_DRAW_NAMED = auto()
    OWN_DRAW_UNNAMED = auto()
    DRAWN_TILE_HELD = auto()
    # No deal of the unseen tiles fits.
    CANNOT_HOLD_TILE = auto()
    CANNOT_BE_STUCK = auto()
    CANNOT_LEAD = auto()  # the leader
    CANNOT_MOVE = auto()  # the seat on turn


Finding: TypeAlias = tuple[Fault, int]
"""A fault, and the seat, suit or tile that is its detail."""


@helper
def _passes_in_a_row(table: Table) -> int:
    passes = 0
    while passes < table.log_size and table.log[table.log_size - 1 - passes] == PASS:
        passes += 1
    return passes


@helper
def _fitting_tiles(view: ViewState) -> int:
    return widen(view.hand & EITHER_HALF_IN[view.table.open_suits])


@helper
def _is_in_mid_lap(table: Table) -> bool:
    """Whether some seats have drawn for an opening double, and others have yet to."""
    is_uneven = table.opening_draws % table.rules.players != 0
    return bool(table.open_suits == 0 and table.boneyard_size > 0 and is_uneven)


@helper
def _is_opening_draw(table: Table, entry: int) -> bool:
    return bool(entry == DRAW and table.forced_opening and table.open_suits == 0)


@helper
def _seat_that_laid(table: Table, tile: int) -> int:
    seat = 0
    while not table.laid[seat] & tile:
        seat += 1
    return seat


@helper
def _legal_reading(table: Table, written: int) -> int:
    """The first of `Move.readings` that can be laid, or _NO_MOVE."""
    touching, left_open = halves(written)
    moves, turned = legal_moves(table, tile_set_of(written)), left_open * 16 + touching
    for reading in range(1 if written & ON_DOUBLE else 4):
        move = (written if reading < 2 else turned) | ON_DOUBLE * (reading & 1)
        if is_among(table, moves, action_of(table, move)):
            return move
    return _NO_MOVE


@helper
def _check_running(table: Table) -> Finding:
    for seat in range(table.rules.players):
        if table.hand_sizes[seat] == 0:
            return Fault.WENT_OUT, seat
    if _passes_in_a_row(table) == table.rules.players:
        return Fault.ALL_PASSED, 0
    return Fault.TARGET_REACHED if table.match_over else Fault.NONE, 0


@helper
def _check_forced_opening(view: ViewState, tile: int) -> Finding:
    if _is_in_mid_lap(view.table):
        return Fault.UNFINISHED_LAP, 0
    if view.table.rules.drawing and not tile & DOUBLES:
        return Fault.OPENING_NOT_A_DOUBLE, 0
    opener = opening_tile(view.hand | tile)
    return Fault.NONE if 1 << opener == tile else Fault.HOLDS_HIGHER_OPENER, opener


@helper
def _check_move(view: ViewState, written: int) -> Finding:
    table, tile = view.table, tile_set_of(written)
    touching, left_open = halves(written)
    if tile & laid_tiles(table):
        return Fault.ALREADY_LAID, _seat_that_laid(table, tile)
    if table.turn == view.seat and not tile & view.hand:
        return Fault.NOT_IN_OWN_HAND, 0
    if table.turn != view.seat and tile & view.hand:
        return Fault.IN_OWN_HAND, 0
    if written & ON_DOUBLE and not table.rules.count_ends:
        return Fault.DOUBLE_NAMED_WITHOUT_COUNT, 0
    if _legal_reading(table, written) == _NO_MOVE:
        return Fault.DOUBLE_NOT_OPEN if written & ON_DOUBLE else Fault.FITS_NO_END, touching
    if table.open_suits == 0 and table.forced_opening:
        return _check_forced_opening(view, tile)
    lacking = table.voids[table.turn] & (1 << touching | 1 << left_open)
    if lacking:
        return Fault.KNOWN_VOID, lowest_bit(lacking)
    return Fault.NONE, 0


@helper
def _check_stuck(view: ViewState) -> Finding:
    """Check that the seat on turn may have no move."""
    if view.table.open_suits == 0:
        return Fault.LEADER_CAN_OPEN, 0
    if view.table.turn == view.seat and _fitting_tiles(view):
        return Fault.HOLDS_FITTING_TILE, lowest_bit(_fitting_tiles(view))
    return Fault.NONE, 0


@helper
def _check_pass(view: ViewState) -> Finding:
    fault, detail = _check_stuck(view)
    if fault == Fault.NONE and view.table.rules.drawing and view.table.boneyard_size:
        return Fault.MUST_DRAW, 0
    return fault, detail


@helper
def _check_draw(view: ViewState, seat: int, tile: int) -> Finding:
    table = view.table
    if not table.rules.drawing:
        return Fault.NO_DRAWING, 0
    if table.boneyard_size == 0:
        return Fault.BONEYARD_EMPTY, 0
    if not _is_opening_draw(table, DRAW):
        fault, detail = _check_stuck(view)
        if fault != Fault.NONE:
            return fault, detail
    elif seat == 0 and view.hand & DOUBLES:  # a lap that has begun goes all the way round
        return Fault.HOLDS_A_DOUBLE, 0
    if seat != view.seat:
        return Fault.NONE if tile == HIDDEN else Fault.HIDDEN_DRAW_NAMED, 0
    if tile == HIDDEN:
        return Fault.OWN_DRAW_UNNAMED, 0
    if laid_tiles(table) >> tile & 1:
        return Fault.ALREADY_LAID, _seat_that_laid(table, 1 << tile)
    return Fault.DRAWN_TILE_HELD if view.hand >> tile & 1 else Fault.NONE, 0


@helper
def _check_event(view: ViewState, event: EventState) -> Finding:
    table = view.table
    fault, detail = _check_running(table)
    if fault != Fault.NONE:
        return fault, detail
    due = widen(table.turn)
    if _is_opening_draw(table, event.entry):
        due = widen(table.opening_draws % table.rules.players)
    if event.seat != due:
        return Fault.OUT_OF_TURN, due
    if event.entry == DRAW:
        return _check_draw(view, due, event.tile)
    return _check_pass(view) if event.entry == PASS else _check_move(view, event.entry)


@helper
def _apply_event(view: ViewState, event: EventState, pass_follows: bool) -> None:
    table, entry = view.table, event.entry
    if entry == DRAW and event.seat == view.seat:
        view.deck[table.rules.tiles - table.boneyard_size] = event.tile
        view.hand |= 1 << event.tile
    elif entry != DRAW and entry != PASS:
        entry = _legal_reading(table, entry)
        view.hand &= ~tile_set_of(entry)
    if _is_opening_draw(table, entry):
        note_opening_draw(table, event.seat)
    else:
        note_event(table, entry, pass_follows)


@helper
def _check_awaits_move(view: ViewState) -> Finding:
    table = view.table
    others_passed = _passes_in_a_row(table) == table.rules.players - 1
    is_stuck = table.turn == view.seat and not _fitting_tiles(view)
    if table.rules.all_pass and others_passed and is_stuck:
        return Fault.BLOCKED, 0
    if _is_in_mid_lap(table):
        return Fault.UNFINISHED_LAP, 0
    return _check_running(table)


@helper
def _has_deal(view: ViewState, log_size: int) -> bool:
    """Whether some deal fits the first `log_size` entries of the log."""
    earlier, dealer = local_copy(view), local_copy(_DEALER[0])
    rewind_view(earlier, log_size)
    prepare(dealer, earlier, 0, 0, 0)
    return bool(dealer.prepared)


@helper
def _first_without_deal(view: ViewState) -> int:
    """The log index of the first move or pass after which no deal fits, or NO_EVENT.

    The dealer takes the last of a seat's draws to fit, so only whole turns can be judged.
    """
    table, first = view.table, NO_EVENT
    for index in range(table.log_size - 1, -1, -1):
        if table.log[index] != DRAW:
            if _has_deal(view, index + 1):
                break
            first = index
    return first


@helper
def _check_seat_on_turn(view: ViewState) -> Finding:
    """Check that under some deal the round would stop here, and wait for a move."""
    table, dealer = view.table, local_copy(_DEALER[0])
    prepare(dealer, view, 0, 0, 0)  # any deal will do, so none is mixed first
    if dealer.prepared and next_deal(dealer, view, 1, local_copy(_GAME[0])):
        return Fault.NONE, 0
    return Fault.CANNOT_MOVE if table.open_suits else Fault.CANNOT_LEAD, widen(table.turn)


@helper
def _follow(view: ViewState, events: Array, awaits_move: bool) -> tuple[Fault, int, int]:
    table = view.table
    clear_table(table)
    table.turn = table.leader
    for index in range(len(events)):
        fault, detail = _check_event(view, events[index])
        if fault != Fault.NONE:
            return fault, detail, index
        if index + 1 < len(events):
            pass_follows = events[index + 1].entry == PASS
        else:
            pass_follows = seat_after(table, table.turn, 1) == view.seat and not _fitting_tiles(
                view
            )
        _apply_event(view, events[index], pass_follows)
    if awaits_move:
        fault, detail = _check_awaits_move(view)
        if fault != Fault.NONE:
            return fault, detail, NO_EVENT
    index = _first_without_deal(view)
    if index != NO_EVENT:
        fault = Fault.CANNOT_BE_STUCK if table.log[index] == PASS else Fault.CANNOT_HOLD_TILE
        return fault, 0, table.opening_draws + index
    if awaits_move:
        fault, detail = _check_seat_on_turn(view)
        return fault, detail, NO_EVENT
    return Fault.NONE, 0, NO_EVENT


@kernel
def follow_events(views: Array, events: Array, awaits_move: bool) -> tuple[int, int, int]:
    """Apply `events` to one view, of which the seat, hand, deck, leader and scores are set.

    With `awaits_move`, they must end where a running round waits for a move; without, anywhere.
    Return the first `Fault`, its detail, and the index of the event to blame or NO_EVENT.
    """
    fault, detail, index = _follow(views[0], events, awaits_move)
    return fault.value, detail, index  # Numba is slow to hand an enum's member to Python
