"""The Muon optimiser, which learns more from each decision here than Adam alone.

`torch.optim.Muon` needs torch 2.9 and works in bfloat16, which most CPUs must emulate at six times
the cost. This one takes the same steps in float32.
"""

from collections import defaultdict

from torch import Tensor

_MOMENTUM = 0.95
# Keller Jordan's coefficients for a Newton-Schulz iteration that converges in five steps.
_LINEAR, _CUBIC, _QUINTIC = 3.4445, -4.775, 2.0315


def _orthogonalise(matrices: list[Tensor]) -> list[Tensor]:
    """The matrices with all their singular values brought near 1.

    The iteration runs on their Gram matrices, which are square and smaller. These go in one batch,
    since small ones take less time than a call does. Zeros pad them exactly.
    """
    wide = [one if len(one) <= one.shape[1] else one.T for one in matrices]
    size = max(map(len, wide))
    gram = wide[0].new_zeros(len(wide), size, size)
    for place, one in zip(gram, wide, strict=True):
        place[: len(one), : len(one)] = one @ one.T
    squared_norms = gram.diagonal(dim1=1, dim2=2).sum(dim=1)[:, None, None] + 1e-24
    gram /= squared_norms
    factor = _newton_schulz_factor(gram)
    product = factor * squared_norms.rsqrt()
    for _ in range(4):
        gram = factor.bmm(gram).bmm(factor)
        factor = _newton_schulz_factor(gram)
        product = factor.bmm(product)
    turns = (place[: len(one), : len(one)] for place, one in zip(product, wide, strict=True))
    return [
        turn @ one if len(turn) == len(one) else one @ turn.T
        for turn, one in zip(turns, matrices, strict=True)
    ]


def _newton_schulz_factor(gram: Tensor) -> Tensor:
    factor = gram.baddbmm(gram, gram, beta=_CUBIC, alpha=_QUINTIC)
    factor.diagonal(dim1=1, dim2=2).add_(_LINEAR)
    return factor


def muon(
    matrices: list[Tensor], gradients: list[Tensor], momenta: list[Tensor], learning_rate: float
) -> None:
    """One step of Nesterov momentum, made orthogonal and as large as Adam's. Needs `no_grad`."""
    batches: dict[int, dict[Tensor, Tensor]] = defaultdict(dict)
    for matrix, gradient, momentum in zip(matrices, gradients, momenta, strict=True):
        momentum.lerp_(gradient, 1 - _MOMENTUM)
        batches[max(min(matrix.shape), 64)][matrix] = gradient.lerp(momentum, _MOMENTUM)
    for batch in batches.values():
        for matrix, direction in zip(batch, _orthogonalise(list(batch.values())), strict=True):
            matrix.sub_(direction, alpha=0.2 * learning_rate * max(matrix.shape) ** 0.5)
