"""Draws the learner's moves while it collects, from the probabilities of a behaviour policy."""

import inspect
import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from dominoes_agents.networks.policy import ILLEGAL_SCORE
from dominoes_agents.networks.pytorch.devices import TensorDevice
from dominoes_agents.networks.pytorch.players import NO_GAME, Answer
from dominoes_agents.networks.pytorch.policies import DivergedError
from dominoes_env import Array, Batch, DominoesError
from dominoes_env.engine import MOST_SUITS
from dominoes_env.jit import fetch_add, for_each_row, local_copy

Behaviour = Callable[..., Tensor]
"""From the network's scores and the masks to each action's probability."""
_LEGAL_ACTIONS = np.zeros(1, [("actions", np.uint8, 2 * MOST_SUITS**2 + 8)])  # room on the stack
_GAMES_A_THREAD = 256


def by_softmax(scores: Tensor, masks: Tensor) -> Tensor:
    return scores.softmax(dim=1)


@for_each_row
def _draw_by_softmax(
    row: int, games: Array, scores: Array, dice: Array, probabilities: Array, actions: Array
) -> None:
    """`by_softmax` and `_draw` in one, which the CPU does quicker by skipping the illegal moves."""
    game, own, legal = games[row], scores[row], local_copy(_LEGAL_ACTIONS[0]).actions
    out, count, best, total, left = probabilities[game], 0, -np.inf, 0.0, 1.0 * dice[row]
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
            actions[game], left = action, left - out[action]


@for_each_row
def _draw(
    row: int,
    games: Array,
    given: Array,
    masks: Array,
    dice: Array,
    probabilities: Array,
    actions: Array,
    faults: Array,
) -> None:
    """Draw a legal action by the `given` probabilities. If they are none, count a fault instead."""
    game = games[row]
    if game == NO_GAME:
        return
    total, is_sound = 0.0, True
    for action in range(given.shape[1]):
        total += given[row, action] * masks[game, action]
        is_sound &= given[row, action] >= 0
    if not (is_sound and abs(total - 1) < 0.01):
        fetch_add(faults, 1)
        return
    left = dice[row] * total
    for action in range(given.shape[1]):
        if masks[game, action] and given[row, action] > 0:
            probabilities[game, action] = given[row, action]
            if left >= 0:
                actions[game], left = action, left - given[row, action]


class Exploration:
    """Draws moves by a behaviour, which also gets the columns that it has parameters for."""

    def __init__(
        self, behaviour: Behaviour, kernels: TensorDevice, generator: torch.Generator, num_envs: int
    ) -> None:
        self._behaviour, self._kernels, self._generator = behaviour, kernels, generator
        self._num_envs = num_envs
        self._wanted = list(inspect.signature(behaviour).parameters)[2:]
        self._faults = kernels.zeros(1, np.int64)

    def draw(
        self, answer: Answer, batch: Batch, episodes: Tensor, probabilities: Tensor, actions: Tensor
    ) -> None:
        """For each answered game, write its action, and its probabilities over a row of zeros."""
        kernels, count = self._kernels, len(answer.games)
        if not count:
            return
        dice = torch.rand(count, generator=self._generator, device=kernels.place)
        if self._behaviour is by_softmax and not kernels.is_gpu:
            launch = kernels.launcher(_draw_by_softmax, count, _GAMES_A_THREAD)
            launch(answer.games, answer.scores, dice, probabilities, actions)
            return
        given = self._ask(answer, batch, episodes)
        launch = kernels.launcher(_draw, count, _GAMES_A_THREAD)
        launch(answer.games, given, batch.action_mask, dice, probabilities, actions, self._faults)

    @torch.no_grad()
    def _ask(self, answer: Answer, batch: Batch, episodes: Tensor) -> Tensor:
        if self._behaviour is by_softmax:
            return answer.scores.softmax(dim=1)
        games = answer.games.clamp(min=0)

        def column(of_all_games: Tensor, kind: torch.dtype) -> Tensor:
            return of_all_games.index_select(0, games).to(kind).contiguous()

        offered: dict[str, Callable[[], Tensor]] = {
            "observations": lambda: column(batch.observation, torch.float32),
            "seats": lambda: column(batch.player, torch.int64),
            "games": lambda: column(episodes, torch.int64) % self._num_envs,
            "episodes": lambda: column(episodes, torch.int64),
        }
        further = {name: make() for name, make in offered.items() if name in self._wanted}
        given = self._behaviour(answer.scores, column(batch.action_mask, torch.bool), **further)
        if not isinstance(given, Tensor) or given.shape != answer.scores.shape:
            raise self._misbehaved(f"of shape {tuple(answer.scores.shape)} ")
        return given.to(self._kernels.place, torch.float32).contiguous()

    def require_sound(self) -> None:
        """Raise for any fault so far. This waits for the device, so call it once a rollout."""
        if not self._faults.item():
            return
        if self._behaviour is by_softmax:
            raise DivergedError("the network is not finite, and a lower learning_rate may help")
        raise self._misbehaved()

    @staticmethod
    def _misbehaved(shape: str = "") -> DominoesError:
        return DominoesError(
            f"a behaviour must give probabilities {shape}that add up to 1, "
            "with 0 for illegal moves and no NaN"
        )
