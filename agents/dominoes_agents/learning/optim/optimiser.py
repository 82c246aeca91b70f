"""Takes gradient steps with Muon, with Adam, or with an optimiser of the user's."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from dominoes_agents.learning.optim import cluster
from dominoes_agents.learning.optim.muon import muon
from dominoes_agents.learning.optim.own_optimiser import OWN, MakeOptimiser, OwnOptimiser
from dominoes_agents.networks.pytorch.weights import plain_name

OPTIMISERS = "muon", "adam"
_ADAM: dict[str, Any] = {"fused": True, "amsgrad": False, "maximize": False}
_ADAM |= {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}
_ADAM_STATE = "exp_avg", "exp_avg_sq", "step"


def _is_matrix(parameter: Tensor) -> bool:
    return parameter.ndim == 2 and len(parameter) > 1


@dataclass
class _Trained:
    """A parameter, with what its optimiser remembers."""

    parameter: Tensor
    optimiser: str
    state: dict[str, Tensor]
    learning_rate: float


def _adam_state(parameter: Tensor) -> dict[str, Tensor]:
    step = torch.zeros((), device=parameter.device)
    blanks = torch.zeros_like(parameter), torch.zeros_like(parameter), step
    return dict(zip(_ADAM_STATE, blanks, strict=True))


def _named_parameters(prefix: str, module: nn.Module) -> dict[str, nn.Parameter]:
    """A tied parameter has several names, and goes by the first in the alphabet."""
    names: dict[nn.Parameter, list[str]] = {}
    for name, parameter in module.named_parameters(prefix, remove_duplicate=False):
        names.setdefault(parameter, []).append(plain_name(name))
    return {min(own_names): parameter for parameter, own_names in names.items()}


class Optimiser:
    """Its state goes by the names of the parameters, so their order in a module may change.

    The `kind` "muon" takes Muon for weight matrices, and Adam for the other parameters.
    """

    def __init__(self, kind: str | MakeOptimiser, max_grad_norm: float) -> None:
        self._kind, self._max_grad_norm = kind, max_grad_norm
        self._trained: dict[str, _Trained] = {}
        self._own: list[OwnOptimiser] = []

    @property
    def parameters(self) -> list[Tensor]:
        return [one.parameter for one in self._trained.values()]

    @property
    def learning_rate(self) -> float:
        """That of the first module, before any schedule."""
        return next(iter(self._trained.values())).learning_rate

    def add(self, prefix: str, module: nn.Module, learning_rate: float | None) -> None:
        """Only an optimiser of the user's has a `learning_rate` of its own to fall back on."""
        known = set(self.parameters)
        new = {n: one for n, one in _named_parameters(prefix, module).items() if one not in known}
        if new and callable(self._kind):
            self._own.append(OwnOptimiser(self._kind, new, learning_rate))
            learning_rate = self._own[-1].learning_rates[0]
        # A step of Muon would move every row of an embedding, and not just those that were used.
        embeddings = (nn.Embedding, nn.EmbeddingBag)
        tables = {one.weight for one in module.modules() if isinstance(one, embeddings)}
        for name, parameter in new.items():
            state: dict[str, Tensor]
            if callable(self._kind):
                optimiser, state = OWN, {}
            elif self._kind == "muon" and _is_matrix(parameter) and parameter not in tables:
                optimiser, state = "muon", {"momentum": torch.zeros_like(parameter)}
            else:
                optimiser, state = "adam", _adam_state(parameter)
            assert learning_rate is not None
            self._trained[name] = _Trained(parameter, optimiser, state, learning_rate)

    def state(self) -> dict[str, Tensor]:
        """The tensors themselves, as a checkpoint names them."""
        built_in = {
            f"{one.optimiser}.{name}.{part}": tensor
            for name, one in self._trained.items()
            for part, tensor in one.state.items()
        }
        return built_in | {
            name: tensor for one in self._own for name, tensor in one.state().items()
        }

    def claim_own_state(self, stored: dict[str, Tensor]) -> None:
        """A user's optimiser makes its state in its first step, so there is none yet to fill."""
        for one in self._own:
            one.claim(stored)

    def name_positions(self, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """The state in a checkpoint of format 1 or 2, which goes by the parameters' order."""
        named = {}
        for optimiser, has_matrices in (("muon", True), ("adam", False)):
            own = (
                n for n, one in self._trained.items() if _is_matrix(one.parameter) == has_matrices
            )
            for number, name in enumerate(own):
                for part in ("momentum", *_ADAM_STATE):
                    if (stored := f"{optimiser}.{number}.{part}") in tensors:
                        named[f"{optimiser}.{name}.{part}"] = tensors[stored]
        return named

    def forget_gradients(self) -> None:
        for one in self._trained.values():
            one.parameter.grad = None

    @torch.no_grad()
    def step(self, factor: float) -> Tensor | None:
        """Follow the gradients' mean over the processes, and return its length before clipping.

        Each parameter takes `factor` times its own learning rate. Nothing here waits for a GPU.
        """
        cluster.average_gradients(self.parameters)
        groups: dict[tuple[str, float], list[tuple[Tensor, ...]]] = {}
        gradients = []
        for one in self._trained.values():
            if one.parameter.grad is not None:
                one.parameter.grad = one.parameter.grad.to_dense()
                gradients.append(one.parameter.grad)
                group = groups.setdefault((one.optimiser, one.learning_rate * factor), [])
                group.append((one.parameter, gradients[-1], *one.state.values()))
        if not gradients:
            return None
        length: Tensor = torch.cat([one.flatten() for one in gradients]).norm()
        torch._foreach_mul_(gradients, (self._max_grad_norm / length).clamp(max=1))
        for (optimiser, rate), group in groups.items():
            parameters, own_gradients, *state = map(list, zip(*group, strict=True))
            if optimiser == "muon":
                muon(parameters, own_gradients, state[0], rate)
            elif optimiser == "adam":
                means, squares, steps = state
                adam(parameters, own_gradients, means, squares, [], steps, lr=rate, **_ADAM)
        for own in self._own:
            own.step(factor)
        return length
