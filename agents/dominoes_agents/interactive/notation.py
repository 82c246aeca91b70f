"""Reads a hand and a round as people type them."""

import re

from dominoes_env import DominoesError, Event, Move, Tile
from dominoes_env.tiles import TILE_TEXT

LONGEST_TEXT = 10_000
_PUNCTUATION = r"\s,;()[\]{}'\""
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
    try:
        return [Tile.parse(word) for word in _split(text)]
    except DominoesError as error:
        raise DominoesError(f"your hand: {error}") from None


def _read_event(word: str) -> Event:
    if word == "pass":
        return Event(SEAT_NOT_YET_KNOWN, "pass")
    if word == "draw":
        return Event(SEAT_NOT_YET_KNOWN, "draw")
    if drawn := _NAMED_DRAW.fullmatch(word):
        return Event(SEAT_NOT_YET_KNOWN, "draw", tile=Tile.parse(drawn[1]))
    move = Move.parse(word)
    return Event(SEAT_NOT_YET_KNOWN, "play", move, move.tile)


def read_events(text: str) -> list[Event]:
    """Moves, `pass`, `draw` and `draw:TILE`. Whose they are follows from the order of turns."""
    events = []
    for number, word in enumerate(_split(text), 1):
        try:
            events.append(_read_event(word))
        except DominoesError as error:
            if "@" in word:
                raise DominoesError(f"event {number}: {error}") from None
            raise DominoesError(
                f"event {number}: {word!r:.40} is none of a move such as 6-3, pass, draw, "
                "or your own draw such as draw:6-3"
            ) from None
    return events


def write_event(event: Event) -> str:
    if event.move:
        return str(event.move)
    return f"draw:{event.tile}" if event.tile else event.kind
