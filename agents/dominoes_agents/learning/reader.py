"""The trainable form of the network in networks/move_predictor.py."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from dominoes_agents.networks.any_rules import all_columns, places, traits
from dominoes_agents.networks.encoder import column_namer
from dominoes_agents.networks.move_predictor import FEATURES, PublicEncoder
from dominoes_env import Rules
from dominoes_env.engine import MOST_SUITS


class PredictorNetwork(nn.Module):
    def __init__(
        self, observation_size: int, num_actions: int, rules: Rules, width: int = 128
    ) -> None:
        super().__init__()
        self._encoder, namer = PublicEncoder(rules), column_namer("suits")
        self._fixed = places(namer, rules), traits(rules), self._encoder.tile_terms
        self.first = nn.Linear(len(all_columns(namer)), width, bias=False)
        self.by_rules = nn.Linear(len(traits(rules)), width)
        self.second = nn.Linear(width, width)
        self.base = nn.Linear(width, FEATURES)
        self.by_rank = nn.Linear(width, MOST_SUITS * 2 * FEATURES)
        self.last = nn.Linear(FEATURES, 1, bias=False)

    def forward(self, observations: Tensor, masks: Tensor) -> Tensor:
        arrays = *self._encoder(observations.cpu().numpy(), masks.cpu().numpy()), *self._fixed
        rows, ranks, columns, of_rules, terms = (
            torch.from_numpy(one).to(masks.device) for one in arrays
        )
        hidden = functional.linear(rows, self.first.weight[:, columns], self.by_rules(of_rules))
        hidden = self.second(hidden.relu_()).relu_()
        by_rank = self.by_rank(hidden).unflatten(1, (MOST_SUITS, 2 * FEATURES))
        by_suit = by_rank.take_along_dim(ranks[:, :, None], 1).view(len(rows), -1, FEATURES)
        held = (observations[:, : len(terms)] @ terms).repeat_interleave(masks.sum(1), 0)
        scores: Tensor = self.last((self.base(hidden) + (held[:, :, None] * by_suit).sum(1)).relu())
        return scores.new_zeros(masks.shape).masked_scatter(masks, scores)


Reader = PredictorNetwork
"""Its name in stored configs."""
