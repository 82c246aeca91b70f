"""The layers of the built-in networks, as torch modules."""

import itertools
import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from dominoes_agents.networks.any_rules import RULE_FEATURES
from dominoes_agents.networks.policy import ILLEGAL_SCORE

Layers = list[tuple[Tensor, Tensor]]


def score_rows(rows: Tensor, layers: Layers) -> Tensor:
    """One number for each row, from dense layers with a ReLU between them."""
    *hidden, last = layers
    count, device = len(rows), rows.device.type
    if device == "cpu" and torch.is_autocast_enabled(device):
        # Each new shape of a bfloat16 product takes a millisecond to compile.
        (weight, bias), extra = hidden[0], -rows.shape[1] % 32
        rows = functional.pad(rows.bfloat16(), (0, extra, 0, -count % 128))
        hidden[0] = functional.pad(weight, (0, extra)), bias
    for weight, bias in hidden:
        rows = functional.linear(rows, weight, bias).relu_()
    with torch.autocast(device, enabled=False):  # scores differ by too little for bfloat16
        return functional.linear(rows[:count].float(), *last).flatten()


def by_action(legal_scores: Tensor, places: Tensor, shape: Sequence[int]) -> Tensor:
    """Scores by action, from those of the legal moves and their places in the flattened masks."""
    above_illegal = legal_scores.clamp(min=ILLEGAL_SCORE / 2)  # whatever the weights are
    flat = legal_scores.new_full((math.prod(shape),), ILLEGAL_SCORE)
    return flat.scatter_(0, places, above_illegal).view(shape)


def masked(scores: Tensor, illegal: Tensor) -> Tensor:
    """The scores with ILLEGAL_SCORE for each illegal move, and every legal one above that."""
    return scores.float().clamp(min=ILLEGAL_SCORE / 2).masked_fill(illegal, ILLEGAL_SCORE)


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

    def layers(self) -> Layers:
        return [(one.weight, one.bias) for one in self if isinstance(one, nn.Linear)]

    def forward(self, rows: Tensor) -> Tensor:
        return score_rows(rows, self.layers())


class MoveNetwork(nn.Module):
    """Scores every legal move with the same weights: logits for PPO, values for DMC."""

    def __init__(self, width: int, hidden: Sequence[int]) -> None:
        super().__init__()
        self.scorer = Scorer(width, hidden)

    def layers(self) -> Layers:
        return self.scorer.layers()

    def forward(self, rows: Tensor, masks: Tensor | None = None) -> Tensor:
        """A score for each row. Given the masks that the rows are for, a score for each action."""
        scores = score_rows(rows, self.layers())
        if masks is None:
            return scores
        return by_action(scores, masks.flatten().nonzero()[:, 0], masks.shape)


class AnyRulesNetwork(MoveNetwork):
    """A `MoveNetwork` whose parameters are the same at every table.

    Its first layer has the columns of all tables, and a table uses those at its `places`. The
    rules' `traits` scale and shift each hidden unit. Both fold into the weights, so at one table
    it is a plain perceptron.
    """

    places: Tensor
    traits: Tensor

    def __init__(self, width: int, hidden: Sequence[int], places: Tensor, traits: Tensor) -> None:
        super().__init__(width, hidden)
        self.hidden = tuple(hidden)
        self.register_buffer("places", places, persistent=False)
        self.register_buffer("traits", traits, persistent=False)
        effects = nn.Linear(RULE_FEATURES, 2 * sum(hidden), bias=False)
        nn.init.zeros_(effects.weight)
        self.by_rules = nn.Sequential(nn.Linear(len(traits), RULE_FEATURES), nn.Tanh(), effects)

    def layers(self) -> Layers:
        (first, bias), *others, last = self.scorer.layers()
        with torch.autocast(first.device.type, enabled=False):
            effects = self.by_rules(self.traits).view(2, -1).split(self.hidden, dim=1)
        shared = (first.index_select(1, self.places), bias), *others
        return [
            *(
                (weight * (1 + scale[:, None]), bias + shift)
                for (weight, bias), (scale, shift) in zip(shared, effects, strict=True)
            ),
            last,
        ]
