"""The networks, which know only tensors, and `Policy`, which joins one to its encoder."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from dominoes_agents.learning.encoder import MoveEncoder
from dominoes_env import Array

# Not -inf, which would turn the entropy's 0 * log(0) into NaN.
ILLEGAL_SCORE = -1e9
_DECISIONS_A_CALL = 2**15  # torch is deaf to Ctrl-C until a layer is done


class Scorer(nn.Sequential):
    """A perceptron that gives each row one number, near 0 before training."""

    def __init__(self, width: int, hidden: Sequence[int]) -> None:
        super().__init__()
        widths = (width, *hidden)
        for before, after in itertools.pairwise(widths):
            self.extend([nn.Linear(before, after), nn.ReLU(inplace=True)])
        last = nn.Linear(widths[-1], 1)
        nn.init.normal_(last.weight, std=0.01)
        self.extend([last, nn.Flatten(0)])


class MoveNetwork(nn.Module):
    """Scores every legal move with the same weights: logits for PPO, values for DMC."""

    def __init__(self, width: int, hidden: Sequence[int]) -> None:
        super().__init__()
        self.hidden, self.scorer = tuple(hidden), Scorer(width, hidden)

    def forward(self, rows: Tensor, masks: Tensor) -> Tensor:
        """From a row for each true mask entry to (decisions, actions), else ILLEGAL_SCORE."""
        legal: Tensor = self.scorer(rows).clamp(min=ILLEGAL_SCORE / 2)  # whatever the weights
        return legal.new_full(masks.shape, ILLEGAL_SCORE).masked_scatter(masks, legal)


class Policy:
    """Scores for an environment's own observations and masks."""

    def __init__(self, encoder: MoveEncoder, network: MoveNetwork) -> None:
        self.rules, self.encoder, self.network = encoder.rules, encoder, network

    def encode(self, observations: Array, masks: Array) -> tuple[Tensor, Tensor]:
        """The network's arguments."""
        device = next(self.network.parameters()).device
        rows = torch.from_numpy(self.encoder(observations, masks))
        return rows.to(device), torch.from_numpy(masks != 0).to(device)

    def scores(self, observations: Array, masks: Array) -> Array:
        """float32 (decisions, actions), with no gradient."""
        if len(masks) > _DECISIONS_A_CALL:
            halves = (slice(len(masks) // 2), slice(len(masks) // 2, None))
            return np.concatenate([self.scores(observations[one], masks[one]) for one in halves])
        with torch.inference_mode():
            scores: Array = self.network(*self.encode(observations, masks)).cpu().numpy()
        return scores
