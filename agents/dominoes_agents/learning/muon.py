"""The Muon optimiser, which learns more from each decision here than Adam alone.

`torch.optim.Muon` needs torch 2.9 and works in bfloat16, which most CPUs must emulate at six times
the cost. This one takes the same steps in float32.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
# Keller Jordan's coefficients for a Newton-Schulz iteration that converges in five steps.
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.775, 2.0315


def _orthogonalise(matrices: list[Tensor]) -> list[Tensor]:
    """The matrices with all their singular values brought near 1.

    They go in one batch, since small ones take less time than a call does. Zeros pad them exactly.
    """
    wide = [one if len(one) <= one.shape[1] else one.T for one in matrices]
    batch = wide[0].new_zeros(len(wide), *(max(one.shape[axis] for one in wide) for axis in (0, 1)))
    for place, one in zip(batch, wide, strict=True):
        place[: len(one), : one.shape[1]] = one
    batch /= torch.linalg.matrix_norm(batch, keepdim=True) + 1e-12
    for _ in range(5):
        gram = batch @ batch.mT
        batch = batch.baddbmm(
            gram.baddbmm(gram, gram, beta=_CUBIC, alpha=_QUINTIC), batch, beta=_LINEAR
        )
    cut = (place[: len(one), : one.shape[1]] for place, one in zip(batch, wide, strict=True))
    return [
        new if new.shape == one.shape else new.T for new, one in zip(cut, matrices, strict=True)
    ]


class Muon(torch.optim.Optimizer):
    """Nesterov momentum with orthogonal steps, for matrices. Steps are as large as Adam's."""

    def __init__(self, matrices: Iterable[Tensor], lr: float) -> None:
        super().__init__(matrices, {"lr": lr})

    def step(self, closure: Any = None) -> Any:
        group = self.param_groups[0]
        batches: dict[tuple[int, int], dict[Tensor, Tensor]] = defaultdict(dict)
        for matrix in (one for one in group["params"] if one.grad is not None):
            if not self.state[matrix]:
                self.state[matrix]["momentum"] = torch.zeros_like(matrix)
            momentum = self.state[matrix]["momentum"].lerp_(matrix.grad, 1 - _MOMENTUM)
            size = max(min(matrix.shape), 64), max(*matrix.shape, 256)
            batches[size][matrix] = matrix.grad.lerp(momentum, _MOMENTUM)
        for batch in batches.values():
            for matrix, direction in zip(batch, _orthogonalise(list(batch.values())), strict=True):
                matrix.detach().sub_(direction, alpha=0.2 * group["lr"] * max(matrix.shape) ** 0.5)
