"""The arrays that kernels take, and quick copies of arrays of records."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
"""A NumPy array of any type."""


def take_records(records: Array, rows: Any) -> Array:
    """`records[rows]` as a copy. NumPy goes field by field, which is far slower than by bytes."""
    raw = records.view(np.uint8).reshape(len(records), records.itemsize)
    taken: Array = np.require(raw[rows], None, ("C", "O")).reshape(-1).view(records.dtype)
    return taken


def join_records(parts: Sequence[Array]) -> Array:
    """`np.concatenate`, by bytes."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def copy_records(records: Array) -> Array:
    return np.frombuffer(bytearray(records.tobytes()), records.dtype)
