"""The built-in network while it learns: an encoder of moves, and a perceptron that scores them."""

import functools
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from dominoes_agents.networks.any_rules import all_columns, layers_at_table, places, traits
from dominoes_agents.networks.encoder import Encoder, Inputs, column_namer
from dominoes_agents.networks.perceptron import Perceptron, read_layers
from dominoes_agents.networks.policy import PerceptronPolicy
from dominoes_agents.networks.pytorch.backprop import compiled_scores, is_small
from dominoes_agents.networks.pytorch.devices import TensorDevice
from dominoes_agents.networks.pytorch.modules import AnyRulesNetwork, MoveNetwork, by_action
from dominoes_agents.networks.pytorch.move_encoder import checked_tensors
from dominoes_agents.networks.pytorch.policies import TorchPolicy
from dominoes_env import Array, Rules
from dominoes_env.match.observation import layout_of


@dataclass(frozen=True)
class Architecture:
    inputs: Inputs
    hidden: tuple[int, ...]
    added_traits: tuple[str, ...] | None = None
    """Those of a network for a mix of tables. None for a network that knows one table."""


class BuiltInPolicy(TorchPolicy):
    """Its encoder runs on `kernels`. If it is small and `may_compile`, its layers do too."""

    name = "the built-in network"
    network: MoveNetwork

    def __init__(
        self, architecture: Architecture, kernels: TensorDevice, may_compile: bool, rules: Rules
    ) -> None:
        self.remake = functools.partial(BuiltInPolicy, architecture, kernels, may_compile)
        self.rules, self._kernels = rules, kernels
        self.encoder = Encoder(rules, architecture.inputs, kernels.threads)
        self._table_inputs: tuple[Array, Array] | None = None
        if architecture.added_traits is None:
            self.encoder_version = self.encoder.version
            self.network = MoveNetwork(self.encoder.width, architecture.hidden)
        else:
            self.encoder_version, namer = 2, column_namer(architecture.inputs)
            self._table_inputs = places(namer, rules), traits(rules, architecture.added_traits)
            buffers = map(torch.from_numpy, self._table_inputs)
            self.network = AnyRulesNetwork(len(all_columns(namer)), architecture.hidden, *buffers)
        self.is_compiled = may_compile and is_small(self.network.parameters())

    def forward(
        self, network: nn.Module, observations: Tensor, masks: Tensor
    ) -> tuple[Tensor, ...]:
        kernels = self._kernels
        legal = kernels.nonzero(masks.to(kernels.place))
        rows = self.encoder.rows_at(observations.to(kernels.place), legal, kernels)
        if self.is_compiled and isinstance(network, MoveNetwork):
            scores = compiled_scores(rows, network.layers(), kernels.threads)
        else:
            scores = network(rows.to(self.device))
        return (by_action(scores, legal.to(scores.device), masks.shape),)

    def checked(self, observations: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
        return checked_tensors(layout_of(self.rules), observations, masks, self._kernels)

    def scores(self, observations: Array, masks: Array) -> Array:
        return self.frozen().scores(observations, masks)

    def frozen(self) -> PerceptronPolicy:
        weights = self.network.state_dict()
        arrays = {name: tensor.numpy(force=True).copy() for name, tensor in weights.items()}
        layers = read_layers(arrays, "scorer.")
        if self._table_inputs:
            layers = layers_at_table(layers, arrays, *self._table_inputs)
        return PerceptronPolicy(self.encoder, Perceptron(layers, self._kernels.threads))
