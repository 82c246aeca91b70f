"""Provides the compiled multilayer perceptron with which the built-in networks play."""

import itertools
import math
from collections.abc import Mapping, Sequence

import numpy as np

from dominoes_agents.networks.products import TILE_COLUMNS, TILE_ROWS, add_product
from dominoes_env import Array
from dominoes_env.jit import for_each_row, resolve_threads

Layers = list[tuple[Array, Array]]
"""Each layer's weights, shaped (outputs, inputs), and its biases."""
BLOCK = 8 * TILE_ROWS  # rows that go through all layers together, and stay in the cache
_SHARES_A_THREAD = 8
_PRODUCTS_A_THREAD = 2**21  # with fewer, a thread costs more to wake than it saves
# A layer's place among the rows of the packed weights, where its biases follow its weights.
_LAYER = np.dtype([(name, np.int64) for name in ("start", "stop", "inputs", "outputs")])


@for_each_row
def _forward(
    share: int, rows: Array, weights: Array, layers: Array, units: Array, results: Array
) -> None:
    stop = len(rows) * (share + 1) // len(units)
    for first in range(len(rows) * share // len(units), stop, BLOCK):
        inputs = rows[first : min(first + BLOCK, stop)]
        for index in range(len(layers)):
            layer, outputs = layers[index], units[share, index % units.shape[1], : len(inputs)]
            floor = 0.0 if index < len(layers) - 1 else -np.inf
            factors, biases = weights[layer.start : layer.stop - 1], weights[layer.stop - 1 :][:1]
            add_product(inputs, factors, biases, outputs, layer.outputs, floor)
            inputs = outputs
        for row in range(len(inputs)):
            for column in range(results.shape[1]):
                results[first + row, column] = inputs[row, column]


class Perceptron:
    """Dense layers with a ReLU between them. No result depends on the batch or the threads."""

    def __init__(self, layers: Layers, threads: int | None = 1) -> None:
        self.layers = layers
        self._threads = resolve_threads(threads)
        self.places = np.zeros(len(layers), _LAYER)
        """Where each layer lies in the packed weights."""
        height = 0
        for index, (weight, _) in enumerate(layers):
            outputs, inputs = weight.shape
            self.places[index] = height, height + inputs + 1, inputs, outputs
            height += inputs + 1
        # An odd number of tiles, or the rows of a wide layer would share a few lines of the cache.
        tiles = math.ceil(self.places["outputs"].max() / TILE_COLUMNS) | 1
        self._packed = _aligned_zeros(height, tiles * TILE_COLUMNS)
        for (weight, bias), place in zip(layers, self.places.tolist(), strict=True):
            start, stop, _, outputs = place
            self._packed[start : stop - 1, :outputs] = weight.T
            self._packed[stop - 1, :outputs] = bias
        self._products = sum(weight.size for weight, _ in layers)

    def threads_for(self, rows: int) -> int:
        """Return how many threads are worth using on this many rows."""
        return min(self._threads, rows * self._products // _PRODUCTS_A_THREAD)

    def __call__(self, rows: Array) -> Array:
        """Return the outputs for some rows of inputs, as float32 of shape (rows, outputs)."""
        threads = self.threads_for(len(rows))
        shares = threads * _SHARES_A_THREAD if threads > 1 else 1
        return self._run(rows, shares, layers_kept=2)[0]

    def with_units(self, rows: Array) -> tuple[Array, Array]:
        """With every layer's outputs too: (blocks, layers, rows, units), in even blocks."""
        return self._run(rows, -(-len(rows) // BLOCK), len(self.layers))

    def _run(self, rows: Array, shares: int, layers_kept: int) -> tuple[Array, Array]:
        rows = np.require(rows, np.float32, ("C", "W")).reshape(len(rows), self.places["inputs"][0])
        results = np.empty((len(rows), len(self.layers[-1][1])), np.float32)
        units = np.empty((shares, layers_kept, BLOCK, self._packed.shape[1]), np.float32)
        _forward(
            shares, self.threads_for(len(rows)), rows, self._packed, self.places, units, results
        )
        return results, units


def _aligned_zeros(rows: int, columns: int) -> Array:
    """Return zeros that start on a cache line, so that no tile of them lies across two."""
    zeros = np.zeros(rows * columns + TILE_COLUMNS, np.float32)
    skipped = -zeros.ctypes.data // zeros.itemsize % TILE_COLUMNS
    return zeros[skipped : skipped + rows * columns].reshape(rows, columns)


def layer_shapes(width: int, hidden: Sequence[int], prefix: str = "") -> dict[str, tuple[int, ...]]:
    """Return the names and shapes of the arrays of a stored perceptron with one output."""
    shapes: dict[str, tuple[int, ...]] = {}
    for index, (inputs, outputs) in enumerate(itertools.pairwise((width, *hidden, 1))):
        shapes[f"{prefix}{2 * index}.weight"] = outputs, inputs
        shapes[f"{prefix}{2 * index}.bias"] = (outputs,)
    return shapes


def read_layers(arrays: Mapping[str, Array], prefix: str = "") -> Layers:
    """Collect the layers from arrays that are named as in `layer_shapes`."""
    layers: Layers = []
    # Torch numbers the ReLUs too, so the dense layers are 0, 2, 4 and so on.
    for index in itertools.count(step=2):
        if f"{prefix}{index}.weight" not in arrays:
            break
        layers.append((arrays[f"{prefix}{index}.weight"], arrays[f"{prefix}{index}.bias"]))
    return layers
