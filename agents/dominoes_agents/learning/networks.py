"""The networks, which know only tensors, and `Policy`, which joins one to its encoder."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from dominoes_agents.learning.config import Code, Inputs
from dominoes_agents.learning.encoder import MoveEncoder, move_rows
from dominoes_agents.user_code import blamed, import_code, keywords_for, name_of
from dominoes_env import Array, DominoesError, Rules, VectorEnv
from dominoes_env.observation import History, layout_of

# Not -inf, which would turn the entropy's 0 * log(0) into NaN.
ILLEGAL_SCORE = -1e9
_DECISIONS_A_CALL = 2**15  # torch is deaf to Ctrl-C until a layer is done


class DivergedError(DominoesError):
    """The loss or the network is no longer finite, so nothing more may be saved."""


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
        self.scorer = Scorer(width, hidden)

    def forward(self, rows: Tensor, masks: Tensor) -> Tensor:
        """From a row for each true mask entry to (decisions, actions), else ILLEGAL_SCORE."""
        legal: Tensor = self.scorer(rows).clamp(min=ILLEGAL_SCORE / 2)  # whatever the weights
        return legal.new_full(masks.shape, ILLEGAL_SCORE).masked_scatter(masks, legal)


class Policy:
    """The built-in network with its encoder. It takes arrays that come straight from the engine."""

    history: History = False

    def __init__(self, rules: Rules, inputs: Inputs, hidden: Sequence[int]) -> None:
        self.rules, self.encoder = rules, MoveEncoder(rules, inputs)
        self.network: nn.Module = MoveNetwork(self.encoder.width, hidden)

    def encode(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        """The rows of the network's input, and how many of them each decision has."""
        return move_rows(self.encoder, observations, masks), masks.sum(axis=1, dtype=np.int64)

    def forward(self, network: nn.Module, rows: Tensor, masks: Tensor) -> Tensor:
        """Call `network`, which is ours or a wrapper of it. Illegal moves get ILLEGAL_SCORE."""
        scores: Tensor = network(rows, masks)
        return scores

    def scores_of_rows(self, rows: Array, masks: Array) -> Tensor:
        """For play and not for a loss, on the CPU."""
        device = next(self.network.parameters()).device
        if self.network.training:
            self.network.eval()
        with torch.no_grad():
            inputs = (torch.from_numpy(array).to(device) for array in (rows, masks != 0))
            return self.forward(self.network, *inputs).cpu()

    def scores(self, observations: Array, masks: Array) -> Array:
        """float32 (decisions, actions), with no gradient."""
        if len(masks) > _DECISIONS_A_CALL:
            halves = (slice(len(masks) // 2), slice(len(masks) // 2, None))
            return np.concatenate([self.scores(observations[one], masks[one]) for one in halves])
        return self.scores_of_rows(self.encode(observations, masks)[0], masks).numpy()


class OwnPolicy(Policy):
    """A user's network, which takes the observations themselves."""

    def __init__(self, rules: Rules, code: Code, options: dict[str, Any], history: History) -> None:
        self.rules, self.name, self.history = rules, name_of(code), history
        layout, kind = layout_of(rules, history), import_code(code, "a network")
        keywords = keywords_for(kind, self.name, options, rules=rules)
        with blamed(f"cannot make {self.name}(observation_size, num_actions)"):
            self.network = kind(layout.size, rules.num_actions, **keywords)
        if not isinstance(self.network, nn.Module) or not list(self.network.parameters()):
            raise DominoesError(f"{self.name} must be a torch.nn.Module with parameters")
        # A first call finds most faults before any work, and gives lazy modules their shapes.
        self.scores(*VectorEnv(rules, 3, seed=0, history=history).reset()[:2])

    def encode(self, observations: Array, masks: Array) -> tuple[Array, Array]:
        return observations.copy(), np.ones(len(masks), np.int64)

    def forward(self, network: nn.Module, rows: Tensor, masks: Tensor) -> Tensor:
        if not len(masks):
            return torch.zeros(masks.shape, device=masks.device)
        with blamed(f"{self.name} failed in forward(observations, masks)"):
            scores = network(rows.float(), masks.clone())
        if (
            not (isinstance(scores, Tensor) and scores.is_floating_point())
            or scores.shape != masks.shape
        ):
            got = (
                f"{scores.dtype} {tuple(scores.shape)}"
                if isinstance(scores, Tensor)
                else type(scores).__name__
            )
            raise DominoesError(
                f"{self.name} must return a float tensor of shape (decisions, actions) = "
                f"{tuple(masks.shape)}, but returned {got}"
            )
        if not scores[masks].isfinite().all():
            raise DivergedError(
                f"{self.name} must give legal moves finite scores, not NaN or infinity"
            )
        return scores.float().clamp(min=ILLEGAL_SCORE / 2).masked_fill(~masks, ILLEGAL_SCORE)
