"""Gathers the metrics of a rollout's minibatches. Nothing is worked out until the rollout ends."""

import statistics
from collections.abc import Mapping

import torch
from torch import Tensor

from dominoes_env import DominoesError


def _variance(amounts: Tensor, shares: Tensor) -> Tensor:
    return (shares * (amounts - (shares * amounts).sum()).square()).sum()


def _explained_variance(errors: Tensor, returns: Tensor, weights: Tensor) -> float:
    """1 for a critic that knows every return, and 0 for one that knows no more than their mean."""
    shares = weights / weights.sum()
    return 1 - (_variance(errors, shares) / _variance(returns, shares).clamp(min=1e-8)).item()


def _mean(numbers: list[Tensor | float]) -> float:
    if all(isinstance(one, Tensor) for one in numbers):  # so that a GPU is waited for only once
        return (
            torch.stack([torch.as_tensor(one).reshape(()) for one in numbers]).float().mean().item()
        )
    return statistics.fmean(map(float, numbers))


class RecordedMetrics:
    def __init__(self) -> None:
        self._numbers: dict[str, list[Tensor | float]] = {}
        self._critic_errors: list[tuple[Tensor, Tensor, Tensor]] = []

    def add(self, metrics: Mapping[str, Tensor | float]) -> None:
        for name, value in metrics.items():
            if not isinstance(value, float):
                value = torch.as_tensor(value).detach()
                if value.numel() != 1:
                    raise DominoesError(
                        f"record takes single numbers, but {name} has {value.numel()}"
                    )
            self._numbers.setdefault(name, []).append(value)

    def add_critic_errors(self, errors: Tensor, returns: Tensor, weights: Tensor) -> None:
        self._critic_errors.append((errors.detach(), returns.detach(), weights.detach()))

    def take(self) -> dict[str, float]:
        """The means of what was added since the last call, and the critic's explained variance."""
        means = {name: _mean(numbers) for name, numbers in self._numbers.items()}
        if self._critic_errors:
            columns = map(torch.cat, zip(*self._critic_errors, strict=True))
            means.setdefault("explained_variance", _explained_variance(*columns))
        self._numbers, self._critic_errors = {}, []
        return means
