"""Players: networks that score the moves of games whose tensors are on a device.

A player holds for as long as its network learns nothing, so a run makes new ones for each rollout.
"""

import contextlib
import copy
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dominoes_agents.networks.encoder import Encoder
from dominoes_agents.networks.policy import ILLEGAL_SCORE, PerceptronPolicy, Policy
from dominoes_agents.networks.pytorch.built_in_policy import BuiltInPolicy
from dominoes_agents.networks.pytorch.devices import TensorDevice, kernel_device
from dominoes_agents.networks.pytorch.modules import Layers, by_action, score_rows
from dominoes_agents.networks.pytorch.policies import TorchPolicy
from dominoes_env import Array
from dominoes_env.match.observation import History

Precision = Callable[[], contextlib.AbstractContextManager[Any]]
NO_GAME = -1
_SPARE_ROOM = 1.25
_DECISIONS_A_CALL = 2**18  # bounds the memory of the hidden layers


class Answer(NamedTuple):
    """The scores for some of a batch's games."""

    games: Tensor
    """int64 (n,): the game that each row of scores is for, or NO_GAME for a row to ignore."""
    scores: Tensor
    """float32 (n, actions)."""


class Player:
    history: History = False

    def __init__(self, kernels: TensorDevice) -> None:
        self._kernels = kernels

    def scores(self, observations: Tensor, masks: Tensor) -> Tensor:
        """float32 (n, actions), on the games' device. An illegal move has ILLEGAL_SCORE."""
        raise NotImplementedError

    def best(self, observations: Tensor, masks: Tensor) -> Tensor:
        return self.scores(observations, masks).argmax(dim=1)

    def answer(self, observations: Tensor, masks: Tensor, wanted: Tensor) -> Answer:
        """Score the `wanted` games. On a GPU no shape depends on them, so nobody waits for it."""
        if self._kernels.is_gpu:
            answered, scores = self._score_all(observations, masks, wanted)
            return Answer(self._kernels.arange(len(wanted)).where(answered, NO_GAME), scores)
        games = self._kernels.nonzero(wanted)
        if len(games) < len(wanted):
            observations, masks = observations.index_select(0, games), masks.index_select(0, games)
        return Answer(games, self.scores(observations, masks))

    def _score_all(
        self, observations: Tensor, masks: Tensor, wanted: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Which games were scored, and a row of scores for every game."""
        return wanted, self.scores(observations, masks)


class _CompiledPlayer(Player):
    """The built-in network in float32 on the CPU, where our own matrix product is quickest."""

    def __init__(self, policy: Policy, kernels: TensorDevice) -> None:
        super().__init__(kernels)
        self._policy = policy

    def scores(self, observations: Tensor, masks: Tensor) -> Tensor:
        return torch.from_numpy(self._policy.scores(observations.numpy(), masks.numpy()))

    def best(self, observations: Tensor, masks: Tensor) -> Tensor:
        return torch.from_numpy(self._policy.best(observations.numpy(), masks.numpy()))


class _MovePlayer(Player):
    """The built-in network in torch. It has a row of features for each legal move."""

    def __init__(
        self, encoder: Encoder, layers: Layers, kernels: TensorDevice, precision: Precision
    ) -> None:
        super().__init__(kernels)
        self._encoder, self._layers, self._precision = encoder, layers, precision
        self._room: int | None = None

    @torch.no_grad()
    def _score_moves(self, observations: Tensor, legal: Tensor) -> Tensor:
        rows = self._encoder.rows_at(observations, legal, self._kernels)
        with self._precision():
            scores = score_rows(rows.to(self._layers[0][0].device), self._layers)
        return scores.to(self._kernels.place)

    def scores(self, observations: Tensor, masks: Tensor) -> Tensor:
        parts = []
        for first in range(0, max(len(masks), 1), _DECISIONS_A_CALL):
            part = slice(first, first + _DECISIONS_A_CALL)
            legal = self._kernels.nonzero(masks[part])
            scores = self._score_moves(observations[part], legal)
            parts.append(by_action(scores, legal, masks[part].shape))
        return parts[0] if len(parts) == 1 else torch.cat(parts)

    def _score_all(
        self, observations: Tensor, masks: Tensor, wanted: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The first call measures how many moves a step has, and later ones have room for that.

        In the rare step that has more, the last games go unanswered, and are asked again next time.
        """
        moves_so_far = (masks.sum(dim=1) * wanted).cumsum(dim=0)
        if self._room is None:
            self._room = int(_SPARE_ROOM * moves_so_far[-1].item()) + masks.shape[1]
        answered = wanted & (moves_so_far <= self._room)
        flags, beyond = (masks * answered[:, None]).flatten(), masks.numel()
        legal = torch.nonzero_static(flags, size=self._room, fill_value=beyond)[:, 0]
        scores = self._score_moves(observations, legal.clamp(max=beyond - 1))
        return answered, by_action(scores, legal, (beyond + 1,))[:beyond].view(masks.shape)


class _ModulePlayer(Player):
    """A user's network."""

    def __init__(self, policy: TorchPolicy, kernels: TensorDevice, precision: Precision) -> None:
        super().__init__(kernels)
        self._policy, self._precision, self.history = policy, precision, policy.history

    def scores(self, observations: Tensor, masks: Tensor) -> Tensor:
        if not len(masks):
            return torch.full(masks.shape, ILLEGAL_SCORE, device=self._kernels.place)
        with self._precision():
            return self._policy.playing_scores(observations, masks).to(self._kernels.place)


def moved_to(policy: Policy, place: torch.device) -> Policy:
    """The policy, or a copy of a user's network that is on another device."""
    if not isinstance(policy, TorchPolicy) or isinstance(policy, BuiltInPolicy):
        return policy
    if policy.device != place:
        policy = copy.copy(policy)
        policy.network = copy.deepcopy(policy.network).to(place)
    return policy


def make_player(
    policy: Policy, kernels: TensorDevice, place: torch.device, bfloat16: bool = False
) -> Player:
    """A player that runs a policy on `place`, to which it must have been `moved_to`."""

    def precision() -> contextlib.AbstractContextManager[Any]:
        return torch.autocast(place.type, torch.bfloat16) if bfloat16 else contextlib.nullcontext()

    if not isinstance(policy, BuiltInPolicy | PerceptronPolicy):
        assert isinstance(policy, TorchPolicy)
        return _ModulePlayer(policy, kernels, precision)
    if place.type == "cpu" and not (kernels.is_gpu or bfloat16):
        frozen = policy.frozen() if isinstance(policy, BuiltInPolicy) else policy
        return _CompiledPlayer(frozen, kernels)
    with torch.no_grad():
        layers = (
            policy.network.layers()
            if isinstance(policy, BuiltInPolicy)
            else policy.perceptron.layers
        )
    on_place = [
        (torch.as_tensor(weight, device=place), torch.as_tensor(bias, device=place))
        for weight, bias in layers
    ]
    return _MovePlayer(policy.encoder, on_place, kernels, precision)


class PolicyOnDevice:
    """A policy whose forward pass runs on a torch device, for callers that have NumPy arrays."""

    def __init__(self, policy: Policy, place: torch.device) -> None:
        self.rules, self.history = policy.rules, policy.history
        self.policy = moved_to(policy, place)
        self._kernels = kernel_device(place)
        self._player = make_player(self.policy, self._kernels, place)

    def scores(self, observations: Array, masks: Array) -> Array:
        upload = self._kernels.upload
        scores = self._player.scores(upload(observations), upload(masks.view(np.int8))).cpu()
        if isinstance(self.policy, TorchPolicy) and len(scores):
            self.policy.require_finite(scores)
        return scores.numpy()

    def best(self, observations: Array, masks: Array) -> Array:
        return np.asarray(self.scores(observations, masks).argmax(axis=1))

    def named_weights(self) -> Iterable[tuple[str, Array]]:
        return self.policy.named_weights()
