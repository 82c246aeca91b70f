"""Reads and writes hands and events, as words that people type and as the entries of a record."""

import functools
import json
import re
from collections.abc import Iterable, Sequence
from itertools import takewhile
from numbers import Integral
from typing import Any

from dominoes_env.errors import DominoesError, error_context, lowercase
from dominoes_env.tiles import TILE_TEXT, Event, Move, Tile

LONGEST_TEXT = 10_000
_PUNCTUATION = r"\s,;()[\]{}<>'\""
# A tile may have a space or a comma inside it, so it is looked for before any other word.
_MOVE = rf"{TILE_TEXT}(?:[{_PUNCTUATION}]*@[{_PUNCTUATION}]*{TILE_TEXT})?"
_WORDS = re.compile(
    rf"((?:draw\s*[:=][{_PUNCTUATION}]*)?{_MOVE}(?![^{_PUNCTUATION}])|[^{_PUNCTUATION}]+)"
)
_NAMED_DRAW = re.compile(rf"draw\s*[:=][{_PUNCTUATION}]*(.+)", re.DOTALL)
SEAT_NOT_YET_KNOWN = -1


def _split(text: str) -> list[str]:
    if len(text) > LONGEST_TEXT:
        raise DominoesError(f"{len(text):,} characters are more than any round needs")
    return [word[0] for word in _WORDS.finditer(text.lower())]


def read_hand(text: str) -> list[Tile]:
    """Read the tiles in some text, in any of the usual notations."""
    with error_context("your hand"):
        return [Tile.parse(word) for word in _split(text)]


@functools.lru_cache(2048, typed=True)
def _play(seat: int, written: str | Move) -> Event:
    move = Move.parse(written)
    return Event(seat, "play", move, move.tile)


def _read_word(word: str) -> Event:
    if word == "pass":
        return Event(SEAT_NOT_YET_KNOWN, "pass")
    if word == "draw":
        return Event(SEAT_NOT_YET_KNOWN, "draw")
    if drawn := _NAMED_DRAW.fullmatch(word):
        return Event(SEAT_NOT_YET_KNOWN, "draw", tile=Tile.parse(drawn[1]))
    return _play(SEAT_NOT_YET_KNOWN, word)


def read_words(text: str) -> list[Event]:
    """Read moves, `pass`, `draw` and `draw:TILE` from text. `give_seats` says whose they are."""
    events = []
    for number, word in enumerate(_split(text), 1):
        try:
            events.append(_read_word(word))
        except DominoesError as error:
            if "@" in word:
                raise DominoesError(f"event {number}: {error}") from None
            raise DominoesError(
                f"event {number}: {word!r:.40} is none of a move such as 6-3, pass, draw, "
                "or your own draw such as draw:6-3"
            ) from None
    return events


def write_event(event: Event) -> str:
    """Write an event as the word that `read_words` reads."""
    if event.move:
        return str(event.move)
    return f"draw:{event.tile}" if event.tile else event.kind


def give_seats(events: Sequence[Event], players: int, leader: int, forced: bool) -> list[Event]:
    """Give each event its seat, from the order of turns.

    Draws for a `forced` opening's double go round from seat 0, and all else from the leader.
    """
    laps = list(takewhile(lambda event: forced and event.kind == "draw", events))
    seated = [event._replace(seat=index % players) for index, event in enumerate(laps)]
    turn = leader
    for event in events[len(laps) :]:
        seated.append(event._replace(seat=turn))
        if event.kind != "draw":
            turn = (turn + 1) % players
    return seated


def read_entry(entry: Any) -> Event:
    """Read an `Event`, `[seat, "play", move]`, `[seat, "draw", tile]` or `[seat, "pass"]`."""
    match entry:
        case [int(), str(), str()] | [int(), str()]:  # as JSON has it; the same few hundred recur
            return _read_plain_entry(*entry)
    return _read_any_entry(entry)


@functools.lru_cache(2048, typed=True)
def _read_plain_entry(*entry: int | str) -> Event:
    return _read_any_entry(entry)


def _read_any_entry(entry: Any) -> Event:
    parts = (*entry[:2], entry.move or entry.tile) if isinstance(entry, Event) else entry
    match list(map(lowercase, parts)) if isinstance(parts, list | tuple) else None:
        case [bool(), *_]:
            pass  # Python counts a bool as an int, but it is no seat
        case [Integral() as seat, "pass" | "draw" as kind, *rest] if rest in ([], [None]):
            return Event(int(seat), kind)
        case [Integral() as seat, "draw", str() | list() | tuple() as tile]:
            return Event(int(seat), "draw", tile=Tile.parse(tile))
        case [Integral() as seat, "play", str() | list() | tuple() as written]:
            return _play(int(seat), Move.parse(written))
    raise DominoesError(f"{json.dumps(entry, default=repr):.60} is not a play, a draw or a pass")


def write_entry(event: Event) -> list[int | str]:
    """Write an event as an entry of a record."""
    piece = event.move or event.tile
    return [event.seat, event.kind] if piece is None else [event.seat, event.kind, str(piece)]


def read_round(written: Iterable[Any], players: int, leader: int, forced: bool) -> list[Event]:
    """Read a round's events from text, from a list of words or from a list of entries."""
    if not isinstance(written, Iterable):
        raise DominoesError(f"events must be text or a list, not {written!r:.60}")
    parts = [written] if isinstance(written, str) else list(written)
    if all(isinstance(part, str) for part in parts):
        return give_seats(read_words(" ".join(parts)), players, leader, forced)
    return [read_entry(entry) for entry in parts]
