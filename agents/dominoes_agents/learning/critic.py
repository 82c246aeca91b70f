"""The built-in critic, which values a position for the seat on turn."""

from collections.abc import Sequence

from torch import Tensor

from dominoes_agents.learning.config import Config
from dominoes_agents.learning.modules import Scorer
from dominoes_agents.policies.critic import CriticEncoder
from dominoes_agents.policies.perceptron import Perceptron
from dominoes_env import Array, Rules

_POINTS_A_UNIT = 10.0  # brings a round's points near a spread of 1, as the other rewards have


class Critic(Scorer):
    def __init__(self, rules: Rules, config: Config, added_traits: Sequence[str]) -> None:
        self._inputs = config.critic, config.is_mixed, added_traits
        super().__init__(self.encoder(rules).width, config.critic_hidden)
        self.unit = _POINTS_A_UNIT if config.reward == "points" else 1.0

    def encoder(self, rules: Rules) -> CriticEncoder:
        return CriticEncoder(rules, *self._inputs)

    def forward(self, rows: Tensor) -> Tensor:
        return super().forward(rows) * self.unit

    def compiled_values(self, rows: Array, threads: int) -> Array:
        """`forward` on the CPU, with no gradient."""
        layers = [(one.numpy(force=True), bias.numpy(force=True)) for one, bias in self.layers()]
        return Perceptron(layers, threads)(rows)[:, 0] * self.unit
