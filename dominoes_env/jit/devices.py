"""`Device`: where arrays live and row kernels run, so that code around a kernel is written once.

`Cores` is the device of NumPy arrays. The agents add those of torch tensors, on a CPU and a GPU.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from dominoes_env.jit.arrays import Array, take_records
from dominoes_env.jit.recycling import array_source

Buffer: TypeAlias = Any
"""An array on some device. Every kind takes slices and integer arrays as indices, as NumPy does."""
Shape = int | tuple[int, ...]


class Device:
    """Makes buffers, and launches `for_each_row` kernels on them."""

    is_gpu = False
    """On a GPU each row of a kernel has its own thread, and reading a result means waiting."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads

    def empty(self, shape: Shape, dtype: DTypeLike, by_column: bool = False) -> Buffer:
        """`by_column` is for a wide table of which each row of a kernel writes one row.

        A GPU stores it column by column, so that neighbouring threads write neighbouring bytes.
        """
        raise NotImplementedError

    def zeros(self, shape: Shape, dtype: DTypeLike, by_column: bool = False) -> Buffer:
        raise NotImplementedError

    def source(
        self, shape: Shape, dtype: DTypeLike, by_column: bool = False
    ) -> Callable[[], Buffer]:
        """A function that is `empty`, but may be quicker when it is called at every step."""
        return functools.partial(self.empty, shape, dtype, by_column)

    def arange(self, count: int) -> Buffer:
        raise NotImplementedError

    def upload(self, array: Array) -> Buffer:
        """A buffer with an array's values. On the CPU the two share their memory."""
        raise NotImplementedError

    def constant(self, array: Array) -> Buffer:
        """`upload` for a small array that is used again and again, and never written."""
        return self.upload(array)

    def download(self, buffer: Buffer) -> Array:
        raise NotImplementedError

    def nonzero(self, flags: Buffer) -> Buffer:
        """The int64 places of the true entries, in the flattened `flags` of one byte each."""
        raise NotImplementedError

    def take(self, records: Buffer, rows: Buffer) -> Buffer:
        """A copy of some records."""
        raise NotImplementedError

    def launcher(
        self, kernel: Callable[..., None], count: int, rows_a_thread: int = 1
    ) -> Callable[..., None]:
        """A function that runs `count` rows of a kernel on the arguments that it is given.

        NumPy arrays among those are constants. A thread of the CPU gets at least `rows_a_thread`
        rows, since with fewer it would cost more to wake than it saves.
        """
        raise NotImplementedError

    def run(
        self, kernel: Callable[..., None], count: int, *arguments: Any, rows_a_thread: int = 1
    ) -> None:
        self.launcher(kernel, count, rows_a_thread)(*arguments)

    def block_size(self, on_cpu: int) -> int:
        """For a kernel whose row is a block of several items: how many those are here."""
        return 1 if self.is_gpu else on_cpu


class Cores(Device):
    """NumPy arrays, and the CPU's threads."""

    def empty(self, shape: Shape, dtype: DTypeLike, by_column: bool = False) -> Buffer:
        return np.empty(shape, dtype)

    def zeros(self, shape: Shape, dtype: DTypeLike, by_column: bool = False) -> Buffer:
        return np.zeros(shape, dtype)

    def source(
        self, shape: Shape, dtype: DTypeLike, by_column: bool = False
    ) -> Callable[[], Buffer]:
        return array_source((shape,) if isinstance(shape, int) else shape, dtype)

    def arange(self, count: int) -> Buffer:
        return np.arange(count)

    def upload(self, array: Array) -> Buffer:
        return array

    def download(self, buffer: Buffer) -> Array:
        return np.asarray(buffer)

    def nonzero(self, flags: Buffer) -> Buffer:
        return np.flatnonzero(flags.view(np.bool_))

    def take(self, records: Buffer, rows: Buffer) -> Buffer:
        return take_records(records, rows)

    def launcher(
        self, kernel: Callable[..., None], count: int, rows_a_thread: int = 1
    ) -> Callable[..., None]:
        return functools.partial(kernel, count, min(self.threads, count // rows_a_thread))
