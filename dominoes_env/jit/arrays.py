"""The arrays that kernels take, and quick copies of arrays of records."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
"""The type annotation for a NumPy array of any dtype."""


def take_records(records: Array, rows: Any) -> Array:
    """Copy `records[rows]` by bytes. NumPy goes field by field, which is far slower."""
    raw = records.view(np.uint8).reshape(len(records), records.itemsize)
    taken: Array = np.require(raw[rows], None, ("C", "O")).reshape(-1).view(records.dtype)
    return taken


def join_records(parts: Sequence[Array]) -> Array:
    """Concatenate arrays of records, by bytes."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def copy_records(records: Array) -> Array:
    """Copy an array of records, by bytes."""
    return np.frombuffer(bytearray(records.tobytes()), records.dtype)
