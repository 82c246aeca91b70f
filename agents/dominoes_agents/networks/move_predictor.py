"""A network that predicts a seat's move from its hand, built to be asked about many hands.

Its layers see only the public position after a move. They give each tile a short vector, and a
hand's score for that move comes from the sum of its tiles' vectors. learning/reader.py trains it.
"""

import numpy as np

from dominoes_agents.networks.any_rules import places, traits
from dominoes_agents.networks.checkpoints import open_checkpoint
from dominoes_agents.networks.encoder import Encoder, column_namer, named
from dominoes_agents.networks.perceptron import Perceptron
from dominoes_agents.networks.shipped import WEIGHTS
from dominoes_env import Array, Rules
from dominoes_env.match.observation import layout_of
from dominoes_env.tiles import TILES

PREDICTOR = WEIGHTS / "champion-reader.safetensors"
FEATURES = 16


class PublicEncoder:
    """Describes each legal move as one who cannot see the mover's hand would."""

    def __init__(self, rules: Rules, threads: int | None = 1) -> None:
        self._encoder = Encoder(rules, "suits", threads)
        self._layout = layout_of(rules)
        suits = range(rules.num_suits)
        tiles = TILES[: rules.num_tiles]
        self._pips = [self._encoder.columns.index(name) for name in named("suit_pips", suits)]
        terms = [
            [(suit in tile, tile.high == tile.low == suit) for suit in suits] for tile in tiles
        ]
        self.tile_terms = np.array(terms, np.float32).reshape(len(tiles), -1)
        """By tile, for each suit: whether it has the suit, and whether it is its double."""

    def __call__(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        """Return a row for each legal move, and each suit's rank in that row."""
        public = observations.astype(np.int8)
        self._layout.split(public)["hand"][:] = 0
        rows = self._encoder.rows(public, masks)
        return rows, rows[:, self._pips].argsort(axis=1)


class MovePredictor:
    """The shipped predictor. A move's score is `last @ relu(the sum of the hand's vectors)`."""

    def __init__(self, rules: Rules, threads: int | None = 1) -> None:
        self.arrays = arrays = open_checkpoint(PREDICTOR).arrays("policy")
        self._inputs = PublicEncoder(rules, threads)
        self.last = arrays["last.weight"][0]
        # The rules are fixed, so their effect on the first layer is a bias.
        first = (
            arrays["first.weight"][:, places(column_namer("suits"), rules)],
            arrays["by_rules.weight"] @ traits(rules) + arrays["by_rules.bias"],
        )
        second = arrays["second.weight"], arrays["second.bias"]
        # The two heads become one layer, without the outputs for suits that this set lacks.
        used = (1 + 2 * rules.num_suits) * FEATURES
        heads = (
            np.concatenate([arrays["base.weight"], arrays["by_rank.weight"]])[:used],
            np.concatenate([arrays["base.bias"], arrays["by_rank.bias"]])[:used],
        )
        self._perceptron = Perceptron([first, second, heads], threads)

    def vectors(self, observations: Array, masks: Array) -> Array:
        """Return each tile's vector for each legal move, shaped (moves, tiles + 1, FEATURES).

        The last of a move's vectors is that of the empty hand, and is part of every sum.
        """
        rows, ranks = self._inputs(observations, masks)
        moves, suits = ranks.shape
        outputs = self._perceptron(rows)
        by_rank = outputs[:, FEATURES:].reshape(moves, suits, 2 * FEATURES)
        by_suit = by_rank[np.arange(moves)[:, None], ranks].reshape(moves, 2 * suits, FEATURES)
        return np.hstack([self._inputs.tile_terms @ by_suit, outputs[:, None, :FEATURES]])
