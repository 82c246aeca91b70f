"""Provides the arrays that a step returns, reusing their memory once nobody refers to it.

The allocator gives large blocks back to the system, and touching fresh pages takes longer than the
step that fills them.
"""

import functools
import math
import sys
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

# The allocator itself reuses smaller blocks, and sooner than we could.
_FEWEST_BYTES = 2**16
# A loop holds one step's arrays while the next are written, and often those before them too.
_MOST_KEPT = 3


class _Recycler:
    """Hands out views of its blocks. Any slice, tensor or buffer of one refers to the block too."""

    def __init__(self, shape: tuple[int, ...], dtype: DTypeLike) -> None:
        self._shape, self._dtype = shape, dtype
        self._blocks: deque[NDArray[Any]] = deque(maxlen=_MOST_KEPT)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Recycler, (self._shape, self._dtype)

    def __call__(self) -> NDArray[Any]:
        for block in self._blocks:
            if sys.getrefcount(block) == _REFERENCES_WHEN_FREE:
                return block.view()
        self._blocks.append(np.empty(self._shape, self._dtype))
        return self._blocks[-1].view()


# Counted in a loop like the one above, since the number depends on the version of Python.
_REFERENCES_WHEN_FREE = next(sys.getrefcount(block) for block in deque([np.empty(0)]))


def array_source(shape: tuple[int, ...], dtype: DTypeLike) -> Callable[[], NDArray[Any]]:
    """Return a function that acts as `np.empty(shape, dtype)`, but is quick at any size."""
    if math.prod(shape) * np.dtype(dtype).itemsize < _FEWEST_BYTES:
        return functools.partial(np.empty, shape, np.dtype(dtype))
    return _Recycler(shape, dtype)
