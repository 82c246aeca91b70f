"""The Muon optimiser, which learns more from each decision here than Adam alone.

`torch.optim.Muon` needs torch 2.9 and works in bfloat16, which most CPUs must emulate at six times
the cost. This one takes the same steps in float32.
"""

from collections import defaultdict

import numpy as np
import torch
from torch import Tensor

from dominoes_agents.policies.products import add_product
from dominoes_env import Array
from dominoes_env.engine.api import for_each_row, helper

_MOMENTUM = 0.95
# Keller Jordan's coefficients for a Newton-Schulz iteration that converges in five steps.
_LINEAR, _CUBIC, _QUINTIC, _STEPS = 3.4445, -4.775, 2.0315, 5
_NARROW = 64  # up to this size, torch takes longer to call a product than to work it out
_ZEROS = np.zeros((1, _NARROW), np.float32)


def _orthogonalise(matrices: list[Tensor]) -> list[Tensor]:
    """The matrices with all their singular values brought near 1.

    The iteration runs on their Gram matrices, which are square and smaller. These go in one batch,
    and zeros pad them exactly.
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
    for _ in range(_STEPS - 1):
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


@helper
def _multiply(left: Array, right: Array, zeros: Array, outputs: Array) -> None:
    add_product(left, right, zeros, outputs, _NARROW, -np.inf)


@for_each_row
def _turn(index: int, tall: Array, lengths: Array, zeros: Array, room: Array, out: Array) -> None:
    matrix, squared_norm = tall[index, : lengths[index]], 1e-24
    gram, factor, product, spare = room[index, 0], room[index, 1], room[index, 2], room[index, 3]
    _multiply(matrix.T, matrix, zeros, gram)
    for row in range(_NARROW):
        squared_norm += gram[row, row]
    for row in range(_NARROW):
        for column in range(_NARROW):
            gram[row, column] *= np.float32(1 / squared_norm)
        product[row, row] = squared_norm**-0.5
    for step in range(_STEPS):
        if step:
            _multiply(factor, gram, zeros, spare)
            _multiply(spare, factor, zeros, gram)
        _multiply(gram, gram, zeros, factor)
        for row in range(_NARROW):
            for column in range(_NARROW):
                factor[row, column] = _QUINTIC * factor[row, column] + _CUBIC * gram[row, column]
            factor[row, row] += _LINEAR
        _multiply(factor, product, zeros, spare)
        product, spare = spare, product
    _multiply(matrix, product, zeros, out[index, : len(matrix)])


def _orthogonalise_narrow(matrices: list[Tensor], threads: int) -> list[Tensor]:
    """The same on kernels, where each thread takes a matrix."""
    lengths = np.array([max(one.shape) for one in matrices])
    tall, out = np.zeros((2, len(matrices), lengths.max(), _NARROW), np.float32)

    def within(place: Array, matrix: Tensor) -> Array:
        rows, columns = matrix.shape
        return (place if rows > columns else place.T)[:rows, :columns]

    for place, one in zip(tall, matrices, strict=True):
        within(place, one)[:] = one.numpy()
    room = np.zeros((len(matrices), 4, _NARROW, _NARROW), np.float32)
    _turn(len(matrices), threads, tall, lengths, _ZEROS, room, out)
    return [torch.from_numpy(one) for one in map(within, out, matrices)]


def muon(
    matrices: list[Tensor], slopes: list[Tensor], momenta: list[Tensor], rate: float, threads: int
) -> None:
    """One step of Nesterov momentum, made orthogonal and as large as Adam's. Needs `no_grad`."""
    batches: dict[int, dict[Tensor, Tensor]] = defaultdict(dict)
    for matrix, gradient, momentum in zip(matrices, slopes, momenta, strict=True):
        momentum.lerp_(gradient, 1 - _MOMENTUM)
        batches[max(min(matrix.shape), _NARROW)][matrix] = gradient.lerp(momentum, _MOMENTUM)
    for size, batch in batches.items():
        given = list(batch.values())
        if size == _NARROW and all(one.is_cpu and one.dtype == torch.float32 for one in given):
            directions = _orthogonalise_narrow(given, threads)
        else:
            directions = _orthogonalise(given)
        for matrix, direction in zip(batch, directions, strict=True):
            matrix.sub_(direction, alpha=0.2 * rate * max(matrix.shape) ** 0.5)
