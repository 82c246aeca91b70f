"""A network that foretells a seat's move from its hand, built to be asked about many hands.

Its layers see only the public position after a move. They give each tile a short vector, and a
hand's score for that move comes from the sum of its tiles' vectors.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from dominoes_agents.policies.encoder import Encoder, column_namer, named
from dominoes_agents.policies.general import all_columns, places, traits
from dominoes_env import Array, Rules
from dominoes_env.engine.api import MOST_SUITS
from dominoes_env.observation import layout_of
from dominoes_env.tiles import TILES

FEATURES = 16


class Reader(nn.Module):
    places: Tensor
    traits: Tensor
    tile_terms: Tensor

    def __init__(
        self, observation_size: int, num_actions: int, rules: Rules, width: int = 128
    ) -> None:
        super().__init__()
        self._encoder, namer = Encoder(rules), column_namer("suits")
        start = int(layout_of(rules).offsets["hand"][0])
        self._hand = slice(start, start + rules.num_tiles)
        self._pips = [
            self._encoder.columns.index(name) for name in named("suit_pips", range(rules.num_suits))
        ]
        # By tile and suit: whether it has the suit, and whether it is its double.
        terms = [
            [(suit in tile, tile.high == tile.low == suit) for suit in range(rules.num_suits)]
            for tile in TILES[: rules.num_tiles]
        ]
        self.register_buffer("tile_terms", torch.tensor(terms).float().flatten(1), persistent=False)
        self.register_buffer("places", torch.from_numpy(places(namer, rules)), persistent=False)
        self.register_buffer("traits", torch.from_numpy(traits(rules)), persistent=False)
        self.first = nn.Linear(len(all_columns(namer)), width, bias=False)
        self.by_rules = nn.Linear(len(self.traits), width)
        self.second = nn.Linear(width, width)
        self.base = nn.Linear(width, FEATURES)
        self.by_rank = nn.Linear(width, MOST_SUITS * 2 * FEATURES)
        self.last = nn.Linear(FEATURES, 1, bias=False)

    def vectors(self, observations: Array, masks: Array) -> tuple[Tensor, Tensor]:
        """By legal move: the empty hand's vector, and one for each column of `tile_terms`."""
        public = observations.astype(np.int8)
        public[:, self._hand] = 0
        rows = torch.from_numpy(self._encoder.rows(public, masks)).to(self.traits.device)
        first = self.first.weight.index_select(1, self.places)
        hidden = functional.linear(rows, first, self.by_rules(self.traits)).relu_()
        hidden = self.second(hidden).relu_()
        suits = len(self._pips)
        used = suits * 2 * FEATURES
        by_rank = functional.linear(hidden, self.by_rank.weight[:used], self.by_rank.bias[:used])
        # The encoder ranks the suits by their part, and only these columns tell which is which.
        starts = suits * torch.arange(len(rows), device=rows.device)
        ranks = rows[:, self._pips].argsort(dim=1) + starts[:, None]
        by_suit = by_rank.view(-1, 2 * FEATURES).index_select(0, ranks.flatten())
        return self.base(hidden), by_suit.view(len(rows), 2 * suits, FEATURES)

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        base, terms = self.vectors(observations.cpu().numpy(), masks.cpu().numpy())
        held = (observations[:, self._hand] @ self.tile_terms).repeat_interleave(masks.sum(1), 0)
        scores: Tensor = self.last((base + (held[:, :, None] * terms).sum(dim=1)).relu())
        return scores.new_zeros(masks.shape).masked_scatter(masks, scores)
