"""The built-in critic, which values a position for the seat on turn."""

from collections.abc import Sequence

from torch import Tensor

from dominoes_agents.learning.config import Config
from dominoes_agents.networks.critic import CriticEncoder
from dominoes_agents.networks.pytorch.backprop import compiled_scores, is_small
from dominoes_agents.networks.pytorch.modules import Scorer
from dominoes_env import Rules

_POINTS_A_UNIT = 10.0  # brings a round's points near a spread of 1, as the other rewards have


class Critic(Scorer):
    """If it is small and `may_compile`, it runs on kernels, and otherwise in torch."""

    def __init__(
        self, rules: Rules, config: Config, traits: Sequence[str], threads: int, may_compile: bool
    ) -> None:
        self._inputs, self._threads = (config.critic, config.is_mixed, traits), threads
        super().__init__(self.encoder(rules).width, config.critic_hidden)
        self._is_compiled = may_compile and is_small(self.parameters())
        self.unit = _POINTS_A_UNIT if config.reward == "points" else 1.0

    def encoder(self, rules: Rules) -> CriticEncoder:
        return CriticEncoder(rules, *self._inputs, self._threads)

    def forward(self, rows: Tensor) -> Tensor:
        if self._is_compiled and rows.ndim == 2 and not rows.requires_grad:
            return compiled_scores(rows.contiguous(), self.layers(), self._threads) * self.unit
        return super().forward(rows) * self.unit
