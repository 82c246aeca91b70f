"""A round with every hand open, and the check of a given deal."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from dominoes_env.engine.state import BLOCKED, NOBODY, OUT, Array
from dominoes_env.errors import DominoesError
from dominoes_env.rules import Rules
from dominoes_env.tiles import TILES, Event, Tile, tiles_in
from dominoes_env.view import read_events

Tiles = Sequence[Tile | str | Sequence[int]]
End = Literal["out", "blocked"]
_ENDS: dict[int, End] = {OUT: "out", BLOCKED: "blocked"}


@dataclass(frozen=True)
class Round:
    """One round, finished or running, with its hidden tiles. Not for agents."""

    hands: tuple[tuple[Tile, ...], ...]
    """As dealt, before any draw."""
    boneyard: tuple[Tile, ...]
    """As dealt, in drawing order."""
    leader: int
    events: tuple[Event, ...]
    hands_left: tuple[tuple[Tile, ...], ...]
    end: End | None
    winner: int | None
    """A side."""
    points: int
    scores: tuple[int, ...]
    """With this round's points."""

    @classmethod
    def of_game(cls, rules: Rules, games: Array) -> Self:
        game = games[0]
        table = game["table"]
        deck = tuple(TILES[tile] for tile in game["deck"][: rules.num_tiles].tolist())
        size, winning_seat = rules.hand_size, int(table["winning_seat"])
        return cls(
            hands=tuple(deck[seat * size : (seat + 1) * size] for seat in range(rules.players)),
            boneyard=deck[rules.players * size :],
            leader=int(table["leader"]),
            events=read_events(rules, table, game["deck"]),
            hands_left=tuple(map(tiles_in, game["hands"][: rules.players])),
            end=_ENDS.get(int(table["end"])),
            winner=None if winning_seat == NOBODY else rules.side_of(winning_seat),
            points=int(table["points"]),
            scores=tuple(table["scores"][: rules.num_sides].tolist()),
        )


def _read_tiles(name: str, tiles: Tiles) -> list[Tile]:
    if isinstance(tiles, str) or not isinstance(tiles, Iterable):
        raise DominoesError(f"{name} must be a list of tiles, not {tiles!r}")
    return [Tile.parse(tile) for tile in tiles]


def read_deck(rules: Rules, hands: Sequence[Tiles], boneyard: Tiles | None) -> list[Tile]:
    """The hands, then the boneyard if given, as one list that has been checked against the set."""
    if not isinstance(hands, Sequence | np.ndarray) or len(hands) != rules.players:
        raise DominoesError(f"hands must be a list of {rules.players} hands")
    dealt = [_read_tiles(f"hand {seat}", hand) for seat, hand in enumerate(hands)]
    deck = [tile for hand in dealt for tile in hand]
    if boneyard is not None:
        deck += _read_tiles("the boneyard", boneyard)
    counts = Counter(deck)
    faults = {
        f"not in a double-{rules.max_pip} set": [
            tile for tile in counts if tile not in rules.tiles
        ],
        "dealt twice": [tile for tile in counts if counts[tile] > 1],
        "missing": [tile for tile in rules.tiles if tile not in counts and boneyard is not None],
    }
    found = [f"{' '.join(map(str, tiles))} {fault}" for fault, tiles in faults.items() if tiles]
    found += [
        f"hand {seat} has {len(hand)} tiles, not {rules.hand_size}"
        for seat, hand in enumerate(dealt)
        if len(hand) != rules.hand_size
    ]
    if found:
        raise DominoesError(f"impossible deal: {'; '.join(found)}")
    return deck
