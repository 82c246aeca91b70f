"""How the learner draws its moves while it collects."""

import inspect
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from dominoes_env import Array, DominoesError

Behaviour = Callable[..., Tensor]
"""From the network's scores and the masks, on the CPU, to each action's probability."""


def by_softmax(scores: Tensor, masks: Tensor) -> Tensor:
    return scores.softmax(dim=1)


class Exploration:
    """Asks a behaviour, with whichever further columns it has parameters for."""

    def __init__(self, behaviour: Behaviour, num_envs: int) -> None:
        self._behaviour, self._num_envs = behaviour, num_envs
        self._wanted = list(inspect.signature(behaviour).parameters)[2:]

    def __call__(
        self, scores: Array, masks: Array, observations: Array, seats: Array, episodes: Array
    ) -> Array:
        if self._behaviour is by_softmax or not len(masks):
            return torch.from_numpy(scores).softmax(dim=1).numpy()
        offered = {
            "observations": (observations, torch.float32),
            "seats": (seats, torch.int64),
            "games": (episodes % self._num_envs, torch.int64),
            "episodes": (episodes, torch.int64),
        }
        further = {
            name: torch.tensor(array, dtype=kind)
            for name, (array, kind) in offered.items()
            if name in self._wanted
        }
        with torch.no_grad():
            answer = self._behaviour(torch.from_numpy(scores), torch.tensor(masks), **further)
        given = np.asarray(answer.numpy(force=True), np.float32)
        if given.shape != masks.shape or not (
            (given >= 0).all() and (abs(np.einsum("ij,ij->i", given, masks) - 1) < 0.01).all()
        ):
            raise DominoesError(
                f"a behaviour must give probabilities of shape {masks.shape} that add up to 1, "
                "with 0 for illegal moves and no NaN"
            )
        return np.asarray(given * masks)
