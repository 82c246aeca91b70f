"""The networks."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from dominoes_agents.learning.config import Inputs
from dominoes_agents.learning.features import MoveFeatures
from dominoes_env import Rules
from dominoes_env.engine.state import Array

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

    def __init__(self, rules: Rules, inputs: Inputs, hidden: Sequence[int]) -> None:
        super().__init__()
        self.rules, self.inputs, self.hidden = rules, inputs, tuple(hidden)
        self.features = MoveFeatures(rules, inputs)
        self.scorer = Scorer(self.features.width, hidden)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def forward(self, observations: Array, masks: Array) -> Tensor:
        """float32 (decisions, actions), with ILLEGAL_SCORE where the mask is 0."""
        rows, slots = (
            torch.from_numpy(array).to(self.device) for array in self.features(observations, masks)
        )
        scores = torch.full((masks.size,), ILLEGAL_SCORE, device=self.device)
        legal = self.scorer(rows).clamp(min=ILLEGAL_SCORE / 2)  # whatever the weights
        return scores.scatter(0, slots, legal).view(masks.shape)

    def scores(self, observations: Array, masks: Array) -> Array:
        """`forward` as a NumPy array, with no gradient."""
        if len(masks) > _DECISIONS_A_CALL:
            half = len(masks) // 2
            halves = (slice(half), slice(half, None))
            return np.concatenate([self.scores(observations[one], masks[one]) for one in halves])
        with torch.inference_mode():
            return self.forward(observations, masks).cpu().numpy()
