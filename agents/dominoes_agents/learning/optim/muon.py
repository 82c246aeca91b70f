"""The Muon optimiser, which learns more from each decision here than Adam alone.

`torch.optim.Muon` needs torch 2.9 and works in bfloat16, which most CPUs must emulate at six times
the cost. This one takes the same steps in float32.
"""

import torch
from torch import Tensor

_MOMENTUM = 0.95
# Keller Jordan's coefficients for a Newton-Schulz iteration that converges in five steps.
_LINEAR, _CUBIC, _QUINTIC, _STEPS = 3.4445, -4.775, 2.0315, 5


def _orthogonalise(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values brought near 1."""
    rows, columns = matrix.shape
    if rows > columns:
        return _orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    if columns < 1.5 * rows:
        for _ in range(_STEPS):
            matrix = matrix.addmm(_higher_terms(matrix @ matrix.T), matrix, beta=_LINEAR)
        return matrix
    # For a long one, the same steps cost less on its Gram matrix alone.
    product = factor = _newton_schulz_factor(gram := matrix @ matrix.T)
    for _ in range(_STEPS - 1):
        factor = _newton_schulz_factor(gram := factor @ gram @ factor)
        product = factor @ product
    return product @ matrix


def _higher_terms(gram: Tensor) -> Tensor:
    return gram.addmm(gram, gram, beta=_CUBIC, alpha=_QUINTIC)


def _newton_schulz_factor(gram: Tensor) -> Tensor:
    factor = _higher_terms(gram)
    factor.diagonal().add_(_LINEAR)
    return factor


@torch.inference_mode()
def muon(
    matrices: list[Tensor], gradients: list[Tensor], momenta: list[Tensor], rate: float
) -> None:
    """One step of Nesterov momentum, made orthogonal and as large as Adam's."""
    for matrix, gradient, momentum in zip(matrices, gradients, momenta, strict=True):
        momentum.lerp_(gradient, 1 - _MOMENTUM)
        step = _orthogonalise(gradient.lerp(momentum, _MOMENTUM))
        matrix.sub_(step, alpha=0.2 * rate * max(matrix.shape) ** 0.5)
