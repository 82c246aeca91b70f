"""A torch optimiser of the user's, with its state kept under the names of the parameters."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from dominoes_agents.networks.pytorch.weights import section
from dominoes_agents.support.user_code import name_of
from dominoes_agents.support.user_errors import blamed
from dominoes_env import DominoesError

MakeOptimiser = Callable[[list[nn.Parameter]], Any]
OWN = "own"
"""How the names of its state begin in a checkpoint."""
_NUMBER = ":number"  # ends the name of a part of the state that is a plain number


class OwnOptimiser:
    """Trains one module's `parameters`. A `learning_rate` replaces the optimiser's own."""

    def __init__(
        self,
        make: MakeOptimiser,
        parameters: Mapping[str, nn.Parameter],
        learning_rate: float | None,
    ) -> None:
        self._name, self._parameters = name_of(make), parameters
        with blamed(f"{self._name}(parameters) failed"):
            self._optimiser = make(list(parameters.values()))
        if not isinstance(self._optimiser, torch.optim.Optimizer):
            got = type(self._optimiser).__name__
            raise DominoesError(f"{self._name} must return a torch optimiser, not {got}")
        self.learning_rates = [float(group["lr"]) for group in self._optimiser.param_groups]
        if learning_rate is not None:  # it is the first group's, and the others keep their ratios
            first = self.learning_rates[0]
            ratios = [rate / first if first else 1.0 for rate in self.learning_rates]
            self.learning_rates = [learning_rate * ratio for ratio in ratios]

    def step(self, factor: float) -> None:
        for group, rate in zip(self._optimiser.param_groups, self.learning_rates, strict=True):
            group["lr"] = rate * factor
        with blamed(f"a step of {self._name} failed"):
            self._optimiser.step()

    def state(self) -> dict[str, Tensor]:
        tensors = {}
        for name, parameter in self._parameters.items():
            for part, value in self._optimiser.state.get(parameter, {}).items():
                if isinstance(value, Tensor):
                    tensors[f"{OWN}.{name}.{part}"] = value.to_dense()
                elif isinstance(value, int | float):
                    kind = torch.float64 if isinstance(value, float) else torch.int64
                    tensors[f"{OWN}.{name}.{part}{_NUMBER}"] = torch.tensor(value, dtype=kind)
        return tensors

    def claim(self, stored: dict[str, Tensor]) -> None:
        """Take its state out of a checkpoint's tensors, if they have it."""
        names = {parameter: name for name, parameter in self._parameters.items()}
        in_order = [one for group in self._optimiser.param_groups for one in group["params"]]
        whole = self._optimiser.state_dict()
        for index, parameter in enumerate(in_order):
            prefix = f"{OWN}.{names.get(parameter)}"
            for part in section(prefix, stored):
                tensor = stored.pop(f"{prefix}.{part}")
                value = tensor.item() if part.endswith(_NUMBER) else tensor
                whole["state"].setdefault(index, {})[part.removesuffix(_NUMBER)] = value
        with blamed(f"the run's stored state does not fit the optimiser from {self._name}"):
            self._optimiser.load_state_dict(whole)
