"""Translates between the engine's table records and Python's events, moves and open ends."""

import functools
from collections.abc import Mapping
from typing import Any

import numpy as np

from dominoes_env.engine.sets import MOST_SUITS, ON_DOUBLE
from dominoes_env.engine.state import DRAW, HIDDEN, PASS
from dominoes_env.jit import Array
from dominoes_env.rules import Rules
from dominoes_env.tiles import TILES, Event, Move, MoveOnDouble

_SUITS = np.arange(MOST_SUITS)
_NO_ACTION = 2 * MOST_SUITS**2  # one more than the highest action of any rules


def encode_move(move: Move) -> int:
    """Return the move as kernels hold it."""
    return move.touching * 16 + move.left_open + ON_DOUBLE * move.on_double


@functools.lru_cache(256)
def moves_by_action(rules: Rules) -> tuple[Move, ...]:
    """Return `rules.move_of` as a table."""
    return tuple(map(rules.move_of, range(rules.num_actions)))


@functools.lru_cache(256)
def _actions_by_move(rules: Rules) -> Mapping[Move, int]:
    return {move: action for action, move in enumerate(moves_by_action(rules))}


def plain_action(rules: Rules, move: Any) -> int:
    """Return an action id or a `Move` as a number for a kernel to judge, and all else as none."""
    if type(move) is int or isinstance(move, np.integer):
        action = int(move)
        return action if 0 <= action < _NO_ACTION else _NO_ACTION
    return _actions_by_move(rules).get(move, _NO_ACTION) if isinstance(move, Move) else _NO_ACTION


def moves_in(rules: Rules, mask: Array) -> list[Move]:
    """List the moves that one action mask allows."""
    moves = moves_by_action(rules)
    return [moves[action] for action in mask.nonzero()[0].tolist()]


_TILE_SET_OF_ENTRY = {
    encode_move(Move(*halves)): 1 << tile.id for tile in TILES for halves in (tile, tile[::-1])
}


@functools.cache
def _move_or_pass(seat: int, entry: int, on_double: bool) -> Event:
    if entry == PASS:
        return Event(seat, "pass")
    move = (MoveOnDouble if on_double else Move)(*divmod(entry, 16))
    return Event(seat, "play", move, move.tile)


def read_events(rules: Rules, table: Any, deck: Array) -> tuple[Event, ...]:
    """Read a round's events from its table record. A draw has its tile unless `deck` hides it."""
    undealt = deck[rules.players * rules.hand_size :].tolist()
    boneyard = (None if tile == HIDDEN else TILES[tile] for tile in undealt)
    events = [
        Event(draw % rules.players, "draw", tile=next(boneyard))
        for draw in range(table["opening_draws"])
    ]
    seat = int(table["leader"])
    laid_on_doubles = int(table["laid_on_doubles"])
    for entry in table["log"][: table["log_size"]].tolist():
        if entry == DRAW:
            events.append(Event(seat, "draw", tile=next(boneyard)))
            continue
        on_double = bool(laid_on_doubles & _TILE_SET_OF_ENTRY.get(entry, 0))
        events.append(_move_or_pass(seat, entry, on_double))
        seat = (seat + 1) % rules.players
    return tuple(events)


def read_ends(table: Any, field: str = "ends") -> tuple[int, ...]:
    """List the number on each open end, from a table record's counts by suit."""
    return tuple(_SUITS.repeat(table[field]).tolist())


def seen_by(seat: int, event: Event) -> Event:
    """Return the event as `seat` sees it: without the tile, if another seat drew it."""
    return event if event.move or event.seat == seat else event._replace(tile=None)
