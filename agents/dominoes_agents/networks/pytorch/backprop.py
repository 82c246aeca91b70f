"""Trains a small perceptron on the kernels that play it, and so on all free cores.

On two cores that makes default training 11% to 23% quicker than torch's backward pass does.
Torch's own threads gain little on layers this small, and its sums would depend on their number.
Here the rows fall into shares by their number alone, and each adds up a gradient of its own.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dominoes_agents.networks.perceptron import BLOCK, Perceptron
from dominoes_agents.networks.products import add_product
from dominoes_agents.networks.pytorch.modules import Layers, Scorer, score_rows
from dominoes_env import Array
from dominoes_env.jit import for_each_row

_BLOCKS_A_SHARE, _MOST_SHARES = 16, 32
_MOST_PARAMETERS = 60_000


def is_small(parameters: Iterable[Tensor]) -> bool:
    """Whether torch does best on one thread, leaving the others to these kernels."""
    return sum(parameter.numel() for parameter in parameters) <= _MOST_PARAMETERS


@for_each_row
def _backward(
    share: int,
    rows: Array,
    units: Array,
    score_slopes: Array,
    layers: Array,
    transposed: Array,
    slopes: Array,
    gradients: Array,
) -> None:
    """`gradients[share]` is laid out as the packed weights are."""
    blocks, shares = len(units), len(gradients)
    for block in range(blocks * share // shares, blocks * (share + 1) // shares):
        first, stop = len(rows) * block // blocks, len(rows) * (block + 1) // blocks
        for row in range(stop - first):
            slopes[share, (len(layers) - 1) % 2, row, 0] = score_slopes[first + row]
        for index in range(len(layers) - 1, -1, -1):
            layer, above = layers[index], slopes[share, index % 2, : stop - first]
            inputs = units[block, index - 1, : len(above)] if index else rows[first:stop]
            gradient, width = gradients[share, layer.start : layer.stop], layer.inputs
            add_product(inputs.T, above, gradient[:width], gradient[:width], layer.outputs, -np.inf)
            for row in range(len(above)):
                for column in range(layer.outputs):
                    gradient[width, column] += above[row, column]
            if index:
                below = slopes[share, (index - 1) % 2, : len(above)]
                factors, zeros = transposed[index, : layer.outputs], transposed[0, :1]
                add_product(above, factors, zeros, below, width, -np.inf)
                for row in range(len(below)):
                    for column in range(width):
                        below[row, column] *= inputs[row, column] > 0


class _CompiledScores(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rows: Tensor, threads: int, *weights: Tensor) -> Tensor:
        arrays = [one.detach().numpy() for one in weights]
        context.perceptron = Perceptron(list(zip(arrays[::2], arrays[1::2], strict=True)), threads)
        scores, context.units = context.perceptron.with_units(rows.numpy())
        context.save_for_backward(rows, *weights)
        return torch.from_numpy(scores[:, 0])

    @staticmethod
    def backward(context: Any, score_slopes: Tensor) -> tuple[Tensor | None, ...]:
        rows, *weights = context.saved_tensors
        if torch.is_grad_enabled():  # for a second derivative, which only torch can take
            scores = score_rows(rows, list(zip(weights[::2], weights[1::2], strict=True)))
            trained = [weight for weight in weights if weight.requires_grad]
            found = iter(torch.autograd.grad(scores, trained, score_slopes, create_graph=True))
            return None, None, *(next(found) if one.requires_grad else None for one in weights)
        perceptron, units = context.perceptron, context.units
        places, widest = perceptron.places, units.shape[-1]
        transposed = np.zeros((len(places), widest, widest), np.float32)
        for index, (weight, _) in list(enumerate(perceptron.layers))[1:]:
            transposed[index, : len(weight), : weight.shape[1]] = weight
        # A power of two, which the usual numbers of threads divide.
        shares = min(2 << (len(units) // (2 * _BLOCKS_A_SHARE)).bit_length(), _MOST_SHARES)
        slopes = np.zeros((shares, 2, BLOCK, widest), np.float32)
        gradients = np.zeros((shares, places["stop"][-1], widest), np.float32)
        given = rows.numpy(), units, score_slopes.contiguous().numpy(), places, transposed
        _backward(shares, perceptron.threads_for(len(rows)), *given, slopes, gradients)
        total, by_weight = gradients.sum(axis=0), list[Array]()
        for start, stop, _, outputs in places.tolist():
            by_weight += total[start : stop - 1, :outputs].T, total[stop - 1, :outputs]
        return None, None, *(torch.from_numpy(one.copy()) for one in by_weight)


def compiled_scores(rows: Tensor, layers: Layers, threads: int) -> Tensor:
    """`score_rows`, for float32 on the CPU."""
    if not torch.is_grad_enabled():
        arrays = [(weight.detach().numpy(), bias.detach().numpy()) for weight, bias in layers]
        return torch.from_numpy(Perceptron(arrays, threads)(rows.numpy())[:, 0])
    apply: Callable[..., Tensor] = _CompiledScores.apply
    return apply(rows, threads, *(one for layer in layers for one in layer))


def compile_kernels() -> None:
    """Run a tiny forward and backward pass, which puts their kernels in the cache."""
    compiled_scores(torch.ones(2, 2), Scorer(2, [2]).layers(), 1).sum().backward()
