"""The two networks of a run: the policy that plays, and the critic that values positions."""

import contextlib
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from dominoes_agents.networks.critic import CriticEncoder, CriticSight
from dominoes_agents.networks.policy import Policy
from dominoes_agents.networks.pytorch.backprop import compiled_scores, is_small
from dominoes_agents.networks.pytorch.devices import Records, TensorDevice
from dominoes_agents.networks.pytorch.modules import Scorer
from dominoes_agents.networks.pytorch.players import Player, make_player
from dominoes_agents.networks.pytorch.policies import DivergedError, TorchPolicy
from dominoes_env import Rules

_POSITIONS_A_CALL = {False: 8192, True: 2**18}  # on the CPU they stay in the cache


class Critic(Scorer):
    """Values a position for the seat on turn, in multiples of `unit`.

    `added_traits` are those of a mix, or None at one table. If it is given `kernel_threads` and is
    small, it runs on our kernels, and otherwise in torch.
    """

    def __init__(
        self,
        rules: Rules,
        sight: CriticSight,
        hidden: Sequence[int],
        added_traits: Sequence[str] | None,
        unit: float,
        kernel_threads: int | None,
    ) -> None:
        self._sight, self._added_traits = sight, added_traits
        super().__init__(self.encoder(rules).width, hidden)
        self._kernel_threads = kernel_threads if is_small(self.parameters()) else None
        self.unit = unit

    def encoder(self, rules: Rules) -> CriticEncoder:
        is_mixed = self._added_traits is not None
        return CriticEncoder(rules, self._sight, is_mixed, self._added_traits or ())

    def forward(self, rows: Tensor) -> Tensor:
        if self._kernel_threads and rows.ndim == 2 and not rows.requires_grad:
            values = compiled_scores(rows.contiguous(), self.layers(), self._kernel_threads)
        else:
            values = super().forward(rows)
        return values * self.unit


class ActorCritic:
    """The networks on the torch device `place`, with the `kernels` that feed them."""

    def __init__(
        self,
        policy: TorchPolicy,
        critic: Critic,
        place: torch.device,
        kernels: TensorDevice,
        bfloat16: bool,
    ) -> None:
        self.policy, self.critic = policy, critic
        self.place, self.kernels, self._bfloat16 = place, kernels, bfloat16

    def precision(self) -> contextlib.AbstractContextManager[Any]:
        """What the networks run under, in rollouts and in learning alike."""
        if not self._bfloat16:
            return contextlib.nullcontext()
        return torch.autocast(self.place.type, torch.bfloat16)

    def player(self, policy: Policy) -> Player:
        """For the learner's policy at one of its tables, or for one that stands in for it."""
        return make_player(policy, self.kernels, self.place, self._bfloat16)

    @torch.no_grad()
    def values(self, encoder: CriticEncoder, games: Records, rows: Tensor) -> Tensor:
        """The critic's value for the seat on turn in each of `games[rows]`."""
        parts = []
        for part in rows.split(_POSITIONS_A_CALL[self.kernels.is_gpu]):
            inputs = encoder(games, part, self.kernels).to(self.place)
            with self.precision():
                parts.append(self.critic(inputs))
        values = torch.cat(parts).to(self.kernels.place)
        if not values.sum().isfinite():  # NaN would pass for a return that is not yet known
            raise DivergedError("the critic is not finite, and a lower learning_rate may help")
        return values
