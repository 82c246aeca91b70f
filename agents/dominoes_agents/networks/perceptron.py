"""The one forward pass with which built-in networks play."""

import itertools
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
        self.layers, self._threads = layers, resolve_threads(threads)
        shapes = [weight.shape for weight, _ in layers]
        starts = np.cumsum([0, *(inputs + 1 for _, inputs in shapes)]).tolist()
        places = zip(starts, starts[1:], shapes, strict=False)
        self.places = np.array([(*rows, *shape[::-1]) for *rows, shape in places], _LAYER)
        # An odd number of tiles, or the rows of a wide layer would share a few lines of the cache.
        tiles = -(-max(shapes)[0] // TILE_COLUMNS) | 1
        self._packed = _aligned_zeros(starts[-1], tiles * TILE_COLUMNS)
        for (weight, bias), (start, stop, _, width) in zip(
            layers, self.places.tolist(), strict=True
        ):
            self._packed[start : stop - 1, :width], self._packed[stop - 1, :width] = weight.T, bias
        self._products = sum(weight.size for weight, _ in layers)

    def threads_for(self, rows: int) -> int:
        return min(self._threads, rows * self._products // _PRODUCTS_A_THREAD)

    def __call__(self, rows: Array) -> Array:
        """float32 (rows, outputs)."""
        threads = self.threads_for(len(rows))
        return self._run(rows, threads * _SHARES_A_THREAD if threads > 1 else 1, 2)[0]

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
    """They start on a line of the cache, so that no tile of them lies across two."""
    zeros = np.zeros(rows * columns + TILE_COLUMNS, np.float32)
    skipped = -zeros.ctypes.data // zeros.itemsize % TILE_COLUMNS
    return zeros[skipped : skipped + rows * columns].reshape(rows, columns)


def layer_shapes(width: int, hidden: Sequence[int], prefix: str = "") -> dict[str, tuple[int, ...]]:
    """The arrays of a stored perceptron that gives each row one number, by name."""
    shapes: dict[str, tuple[int, ...]] = {}
    for index, (inputs, outputs) in enumerate(itertools.pairwise((width, *hidden, 1))):
        shapes[f"{prefix}{2 * index}.weight"] = outputs, inputs
        shapes[f"{prefix}{2 * index}.bias"] = (outputs,)
    return shapes


def read_layers(arrays: Mapping[str, Array], prefix: str = "") -> Layers:
    """From arrays that are named as in `layer_shapes`."""
    names = (f"{prefix}{2 * index}" for index in itertools.count())
    stored = itertools.takewhile(lambda name: f"{name}.weight" in arrays, names)
    return [(arrays[f"{name}.weight"], arrays[f"{name}.bias"]) for name in stored]
