"""All the modules that a run trains, with their optimiser's state, under their stored names."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from dominoes_agents.learning.optim import cluster
from dominoes_agents.learning.optim.optimiser import OPTIMISERS, Optimiser
from dominoes_agents.learning.optim.own_optimiser import OWN
from dominoes_agents.networks.pytorch.weights import prefixed, section, weights_of
from dominoes_env import DominoesError

_OPTIMISERS = tuple(f"{name}." for name in (*OPTIMISERS, OWN))


class TrainedModules:
    """Each module goes by a prefix: `policy`, `critic`, or `module.NAME` for an algorithm's own."""

    def __init__(self, device: torch.device, optimiser: Optimiser) -> None:
        self._device, self._optimiser = device, optimiser
        self._modules: dict[str, nn.Module] = {}
        self._unclaimed: dict[str, Tensor] = {}  # a checkpoint's, for modules yet to be added

    def __contains__(self, prefix: str) -> bool:
        return prefix in self._modules

    def add(self, prefix: str, module: nn.Module, learning_rate: float | None) -> None:
        """Move a module to the device and train it. It gets any weights that were kept for it."""
        self._modules[prefix] = module.to(self._device)
        cluster.copy_from_first(module)
        self._optimiser.add(prefix, module, learning_rate)
        if section(prefix, self._unclaimed):
            self.load(prefix, self._unclaimed, "the checkpoint")

    def _tensors_of(self, prefix: str) -> dict[str, Tensor]:
        starts = tuple(f"{optimiser}{prefix}." for optimiser in _OPTIMISERS)
        state = self._optimiser.state().items()
        moments = {name: tensor for name, tensor in state if name.startswith(starts)}
        return prefixed(prefix, weights_of(self._modules[prefix])) | moments

    def tensors(self) -> dict[str, Tensor]:
        """Everything that `restore` needs."""
        tensors = dict(self._unclaimed)
        for prefix in self._modules:
            tensors |= self._tensors_of(prefix)
        return tensors

    def restore(self, stored: Mapping[str, Tensor], source: object) -> None:
        """Fill the modules so far, and keep the tensors of those that an algorithm adds later."""
        left = dict(stored)
        for prefix in self._modules:
            self.load(prefix, left, source)
        self._unclaimed = {
            name: tensor for name, tensor in left.items() if "module" in name.split(".")[:2]
        }

    @torch.no_grad()
    def load(self, prefix: str, stored: dict[str, Tensor], source: object) -> None:
        """Fill a module and its optimiser from `stored`, and take those tensors out of it."""
        own = self._tensors_of(prefix)
        for name in dict.fromkeys([*own, *prefixed(prefix, section(prefix, stored))]):
            if name not in stored and name.startswith(_OPTIMISERS):
                continue  # it starts afresh
            had, has = _describe(stored.get(name)), _describe(own.get(name))
            if had != has:
                raise DominoesError(
                    f"{source} does not fit the run's modules: it has {had} for {name}, and they "
                    f"have {has}. Was the code changed, or its layers reordered?"
                )
            own[name].copy_(stored.pop(name))
        self._optimiser.claim_own_state(stored)


def _describe(tensor: Tensor | None) -> str:
    return "nothing" if tensor is None else f"the shape {tuple(tensor.shape)}"
