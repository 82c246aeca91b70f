"""How the learner draws its moves while it collects."""

import inspect
import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from dominoes_agents.core.answers import sample_actions
from dominoes_agents.networks.policy import ILLEGAL_SCORE
from dominoes_env import Array, DominoesError
from dominoes_env.jit import kernel

Behaviour = Callable[..., Tensor]
"""From the network's scores and the masks, on the CPU, to each action's probability."""


def by_softmax(scores: Tensor, masks: Tensor) -> Tensor:
    return scores.softmax(dim=1)


@kernel
def _draw_by_softmax(
    scores: Array, dice: Array, legal: Array, behaviour: Array, actions: Array, chances: Array
) -> None:
    """Write each softmax over zeros, and draw from it. `legal` is room for one row's moves."""
    for row in range(len(scores)):
        own, out, count, best, total, left = scores[row], behaviour[row], 0, -np.inf, 0.0, dice[row]
        for action in range(len(own)):  # few are legal, so a branch here would be mispredicted
            legal[count] = action
            count += own[action] != ILLEGAL_SCORE
        for action in legal[:count]:
            best = max(best, own[action])
        for action in legal[:count]:
            out[action] = math.exp(np.float32(own[action] - best))
            total += out[action]
        for action in legal[:count]:
            out[action] /= total
            if out[action] != 0 and not left < 0:  # also after a NaN, so that the move is legal
                actions[row], chances[row], left = action, out[action], left - out[action]


class Exploration:
    """Draws the learner's moves by a behaviour, which gets the columns it has parameters for."""

    def __init__(self, behaviour: Behaviour, num_envs: int, random: np.random.Generator) -> None:
        self._behaviour, self._random = behaviour, random
        self._num_envs = num_envs
        self._wanted = list(inspect.signature(behaviour).parameters)[2:]

    def __call__(
        self, scores: Array, masks: Array, observations: Array, seats: Array, episodes: Array
    ) -> dict[str, Array]:
        """The columns `behaviour`, `actions` and `chances`."""
        count = len(masks)
        if self._behaviour is by_softmax or not count:
            actions, chances = np.empty(count, np.int64), np.empty(count, np.float32)
            behaviour, legal = np.zeros_like(scores), np.empty(masks.shape[1], np.int64)
            _draw_by_softmax(scores, self._random.random(count), legal, behaviour, actions, chances)
        else:
            behaviour = self._ask(scores, masks, observations, seats, episodes)
            actions = sample_actions(behaviour, self._random)
            chances = behaviour[np.arange(count), actions]
        return {"behaviour": behaviour, "actions": actions, "chances": chances}

    def _ask(
        self, scores: Array, masks: Array, observations: Array, seats: Array, episodes: Array
    ) -> Array:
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
