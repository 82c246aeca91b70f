"""Launches `for_each_row` kernels on a CUDA GPU, with one thread for each row."""

from typing import Any, NamedTuple

import numpy as np

from dominoes_env.errors import DominoesError


class DeviceArray(NamedTuple):
    """An array in a GPU's memory, which somebody else keeps alive."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In bytes."""
    dtype: np.dtype[Any]


def launch(kernel: Any, count: int, arguments: tuple[Any, ...], device: int, stream: int) -> None:
    raise DominoesError("kernels cannot run on a GPU yet")
