"""The Muon optimiser, which learns more from each decision here than Adam alone.

`torch.optim.Muon` needs torch 2.9 and works in bfloat16, which most CPUs must emulate at six times
the cost. This one takes the same steps in float32.
"""

import numpy as np
import torch
from torch import Tensor

from dominoes_agents.networks.products import add_product
from dominoes_env import Array
from dominoes_env.jit import for_each_row, helper

_MOMENTUM = 0.95
# Keller Jordan's coefficients for a Newton-Schulz iteration that converges in five steps.
_LINEAR, _CUBIC, _QUINTIC, _STEPS = 3.4445, -4.775, 2.0315, 5
_NARROW = 64  # up to this size, torch takes longer to call a product than to work it out
_ZEROS = np.zeros((1, _NARROW), np.float32)


def _orthogonalise(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values brought near 1."""
    rows, columns = matrix.shape
    if rows > columns:
        return _orthogonalise(matrix.T).T
    matrix = matrix / (matrix.norm() + 1e-12)
    if columns < 1.5 * rows:
        for _ in range(_STEPS):
            matrix = _newton_schulz_factor(matrix @ matrix.T) @ matrix
        return matrix
    # For a long one, the same steps cost less on its Gram matrix alone.
    product = factor = _newton_schulz_factor(gram := matrix @ matrix.T)
    for _ in range(_STEPS - 1):
        factor = _newton_schulz_factor(gram := factor @ gram @ factor)
        product = factor @ product
    return product @ matrix


def _newton_schulz_factor(gram: Tensor) -> Tensor:
    factor = gram.addmm(gram, gram, beta=_CUBIC, alpha=_QUINTIC)
    factor.diagonal().add_(_LINEAR)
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
    steps, narrow = {}, {}
    for matrix, slope, momentum in zip(matrices, slopes, momenta, strict=True):
        ahead = slope.lerp(momentum.lerp_(slope, 1 - _MOMENTUM), _MOMENTUM)
        if min(matrix.shape) <= _NARROW and matrix.is_cpu and matrix.dtype == torch.float32:
            narrow[matrix] = ahead
        else:
            steps[matrix] = _orthogonalise(ahead)
    if narrow:
        steps |= zip(narrow, _orthogonalise_narrow(list(narrow.values()), threads), strict=True)
    for matrix, step in steps.items():
        matrix.sub_(step, alpha=0.2 * rate * max(matrix.shape) ** 0.5)
