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
        self._encoder, self._layout = Encoder(rules, "suits", threads), layout_of(rules)
        suits, tiles = range(rules.num_suits), TILES[: rules.num_tiles]
        self._pips = [self._encoder.columns.index(name) for name in named("suit_pips", suits)]
        terms = [[(suit in one, one.high == one.low == suit) for suit in suits] for one in tiles]
        self.tile_terms = np.array(terms, np.float32).reshape(len(tiles), -1)
        """By tile, for each suit: whether it has the suit, and whether it is its double."""

    def __call__(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        """A row for each move, and each suit's rank in it."""
        public = observations.astype(np.int8)
        self._layout.split(public)["hand"][:] = 0
        rows = self._encoder.rows(public, masks)
        return rows, rows[:, self._pips].argsort(axis=1)


class MovePredictor:
    """The shipped one. A hand's score is `last` times the positive part of its vectors' sum."""

    def __init__(self, rules: Rules, threads: int | None = 1) -> None:
        self.arrays = arrays = open_checkpoint(PREDICTOR).arrays("policy")
        self._inputs, self.last = PublicEncoder(rules, threads), arrays["last.weight"][0]
        by_rules, second, base, by_rank = (
            (arrays[f"{name}.weight"], arrays[f"{name}.bias"])
            for name in ("by_rules", "second", "base", "by_rank")
        )
        first = arrays["first.weight"][:, places(column_namer("suits"), rules)]
        used = (1 + 2 * rules.num_suits) * FEATURES
        weight, bias = (np.concatenate(both)[:used] for both in zip(base, by_rank, strict=True))
        layers = [(first, by_rules[0] @ traits(rules) + by_rules[1]), second, (weight, bias)]
        self._perceptron = Perceptron(layers, threads)

    def vectors(self, observations: Array, masks: Array) -> Array:
        """float32 (legal moves, tiles + 1, FEATURES). The last is the empty hand's."""
        rows, ranks = self._inputs(observations, masks)
        (moves, suits), outputs = ranks.shape, self._perceptron(rows)
        by_rank = outputs[:, FEATURES:].reshape(moves, suits, 2 * FEATURES)
        by_suit = by_rank[np.arange(moves)[:, None], ranks].reshape(moves, 2 * suits, FEATURES)
        return np.hstack([self._inputs.tile_terms @ by_suit, outputs[:, None, :FEATURES]])
