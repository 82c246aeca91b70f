"""The Muon optimiser, which learns more from each decision here than Adam alone.

`torch.optim.Muon` needs torch 2.9 and works in bfloat16, which most CPUs must emulate at six times
the cost. This one takes the same steps in float32.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
# Keller Jordan's coefficients for a Newton-Schulz iteration that converges in five steps.
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.775, 2.0315


def _orthogonalise(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values brought near 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        odd_terms = gram.addmm(gram, gram, beta=_CUBIC, alpha=_QUINTIC)
        matrix = matrix.addmm(odd_terms, matrix, beta=_LINEAR)
    return matrix


class Muon(torch.optim.Optimizer):
    """Nesterov momentum with orthogonal steps, for matrices. Steps are as large as Adam's."""

    def __init__(self, matrices: Iterable[Tensor], lr: float) -> None:
        super().__init__(matrices, {"lr": lr})

    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        for matrix in (one for one in group["params"] if one.grad is not None):
            if not self.state[matrix]:
                self.state[matrix]["momentum"] = torch.zeros_like(matrix)
            momentum = self.state[matrix]["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM)
            direction = _orthogonalise(matrix.grad.lerp(momentum, _MOMENTUM))
            matrix.detach().sub_(direction, alpha=0.2 * group["lr"] * max(matrix.shape) ** 0.5)
