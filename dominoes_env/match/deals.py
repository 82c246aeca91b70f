"""Checks the tiles and the scores with which a caller starts a round."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from dominoes_env.errors import DominoesError, whole_number
from dominoes_env.rules import Rules
from dominoes_env.tiles import Tile

Tiles = Sequence[Tile | str | Sequence[int]]
"""Tiles in any form that `Tile.parse` reads."""


def read_scores(rules: Rules, scores: Sequence[int]) -> list[int]:
    """Check that there is one score for each side, and that each is below the target."""
    if np.shape(np.array(scores, object)) != (rules.num_sides,):
        raise DominoesError(f"scores must be {rules.num_sides} numbers, one a side")
    return [whole_number("a score", score, 0, rules.target - 1) for score in scores]


def read_tiles(name: str, tiles: Tiles) -> list[Tile]:
    """Parse a list of tiles. An error calls the list by `name`."""
    if isinstance(tiles, str) or not isinstance(tiles, Iterable):
        raise DominoesError(f"{name} must be a list of tiles, not {tiles!r}")
    return [Tile.parse(tile) for tile in tiles]


def read_deck(rules: Rules, hands: Sequence[Tiles], boneyard: Tiles | None) -> list[Tile]:
    """Join the hands and any boneyard into one list, and check it against the set."""
    if not isinstance(hands, Sequence | np.ndarray) or len(hands) != rules.players:
        raise DominoesError(f"hands must be a list of {rules.players} hands")
    dealt = [read_tiles(f"hand {seat}", hand) for seat, hand in enumerate(hands)]
    deck = [tile for hand in dealt for tile in hand]
    if boneyard is not None:
        deck += read_tiles("the boneyard", boneyard)

    counts = Counter(deck)
    wrong_tiles = {
        f"not in a double-{rules.max_pip} set": [one for one in counts if one not in rules.tiles],
        "dealt twice": [tile for tile in counts if counts[tile] > 1],
    }
    if boneyard is not None:
        wrong_tiles["missing"] = [tile for tile in rules.tiles if tile not in counts]
    faults = [f"{' '.join(map(str, tiles))} {why}" for why, tiles in wrong_tiles.items() if tiles]
    faults += [
        f"hand {seat} has {len(hand)} tiles, not {rules.hand_size}"
        for seat, hand in enumerate(dealt)
        if len(hand) != rules.hand_size
    ]
    if faults:
        raise DominoesError(f"impossible deal: {'; '.join(faults)}")
    return deck
