"""The devices on which kernels work on torch tensors: the CPU's cores, and a CUDA GPU."""

import functools
import os
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import DTypeLike
from torch import Tensor

from dominoes_env import Array, DominoesError
from dominoes_env.jit import cuda, take_records
from dominoes_env.jit.devices import Buffer, Cores, Device, Shape

_TORCH_TYPES: dict[np.dtype[Any], torch.dtype] = {
    np.dtype(name): getattr(torch, name)
    for name in ("bool", "uint8", "int8", "int16", "int32", "int64", "float32", "float64")
}
_NUMPY_TYPES = {kind: dtype for dtype, kind in _TORCH_TYPES.items()}
_NUMBERS = int, float, np.number, np.bool_
_CONSTANTS_KEPT = 4096


class Records:
    """An array of NumPy records in a tensor of bytes, shaped (records, bytes of each).

    As in NumPy, a field's name gives a view of that field. It is a tensor, or `Records` again.
    """

    def __init__(self, raw: Tensor, dtype: np.dtype[Any], offset: int = 0) -> None:
        self.raw, self.dtype, self._offset = raw, dtype, offset

    def __reduce__(self) -> tuple[Any, ...]:
        return Records, (self.raw, self.dtype, self._offset)  # a copy's `array` must be its own

    def __len__(self) -> int:
        return self.raw.shape[0]

    @functools.cached_property
    def array(self) -> Array:
        """The same memory as NumPy's records. They must be on the CPU."""
        return self.raw.numpy().reshape(-1).view(self.dtype)

    def __getitem__(self, key: str | slice) -> Any:
        if isinstance(key, slice):
            return Records(self.raw[key], self.dtype, self._offset)
        fields: Any = self.dtype.fields
        field, offset = fields[key][:2]
        if field.names:
            return Records(self.raw, field, self._offset + offset)
        words = self.raw.view(_TORCH_TYPES[field.base])
        first = (self._offset + offset) // field.base.itemsize
        return words[:, first : first + field.shape[0]] if field.shape else words[:, first]

    def __setitem__(self, field: str, values: Any) -> None:
        self[field][...] = values


class TensorDevice(Device):
    """A device whose buffers are tensors and `Records` on the torch device `place`."""

    def __init__(self, place: torch.device, threads: int = 1) -> None:
        super().__init__(threads)
        self.place = place

    def with_threads(self, threads: int) -> "TensorDevice":
        return type(self)(self.place, threads)

    def arange(self, count: int) -> Buffer:
        return torch.arange(count, device=self.place)

    def _wrap(self, array: Array) -> Buffer:
        """The same memory as a tensor or as `Records`, on the CPU."""
        if array.dtype.names:
            raw = array.view(np.uint8).reshape(len(array), array.itemsize)
            return Records(torch.from_numpy(raw), array.dtype)
        return torch.from_numpy(array)

    def download(self, buffer: Buffer) -> Array:
        if isinstance(buffer, Records):
            return Records(buffer.raw.cpu(), buffer.dtype).array
        return np.ascontiguousarray(buffer.numpy(force=True))


def _as_numpy(argument: Any) -> Any:
    """A kernel's argument for the CPU. A rollout has some forty at each step, so it is quick."""
    if type(argument) is Records:
        return argument.array
    if isinstance(argument, tuple):
        return tuple.__new__(type(argument), map(_as_numpy, argument))
    if isinstance(argument, Tensor):
        return argument.contiguous().numpy()  # only an input can need a copy
    return argument


class CpuTensors(TensorDevice):
    """Tensors that share their memory with NumPy, which is quicker than torch at small jobs."""

    def empty(self, shape: Shape, dtype: DTypeLike, by_column: bool = False) -> Buffer:
        return self._wrap(np.empty(shape, dtype))

    def zeros(self, shape: Shape, dtype: DTypeLike, by_column: bool = False) -> Buffer:
        return self._wrap(np.zeros(shape, dtype))

    def source(
        self, shape: Shape, dtype: DTypeLike, by_column: bool = False
    ) -> Callable[[], Buffer]:
        return functools.partial(self._wrap_next, Cores().source(shape, dtype))

    def _wrap_next(self, arrays: Callable[[], Array]) -> Buffer:
        return self._wrap(arrays())

    def upload(self, array: Array) -> Buffer:
        return self._wrap(np.require(array, requirements=("C", "W")))

    def nonzero(self, flags: Buffer) -> Buffer:
        return torch.from_numpy(flags.numpy().view(np.bool_).ravel().nonzero()[0])

    def take(self, records: Buffer, rows: Buffer) -> Buffer:
        return self._wrap(take_records(records.array, rows.numpy()))

    def launcher(
        self, kernel: Callable[..., None], count: int, rows_a_thread: int = 1
    ) -> Callable[..., None]:
        threads = min(self.threads, count // rows_a_thread)
        return functools.partial(self._launch, kernel, count, threads)

    def _launch(
        self, kernel: Callable[..., None], count: int, threads: int, *arguments: Any
    ) -> None:
        kernel(count, threads, *map(_as_numpy, arguments))


class GpuTensors(TensorDevice):
    """Tensors on a GPU, where kernels join the queue of torch's current stream."""

    is_gpu = True

    def empty(self, shape: Shape, dtype: DTypeLike, by_column: bool = False) -> Buffer:
        return self._allocate(torch.empty, shape, np.dtype(dtype), by_column)

    def zeros(self, shape: Shape, dtype: DTypeLike, by_column: bool = False) -> Buffer:
        return self._allocate(torch.zeros, shape, np.dtype(dtype), by_column)

    def _allocate(
        self, make: Callable[..., Tensor], shape: Shape, dtype: np.dtype[Any], by_column: bool
    ) -> Buffer:
        sizes = (shape,) if isinstance(shape, int) else shape
        if dtype.names:
            raw = make((*sizes, dtype.itemsize), dtype=torch.uint8, device=self.place)
            return Records(raw, dtype)
        if by_column:
            return make(sizes[::-1], dtype=_TORCH_TYPES[dtype], device=self.place).t()
        return make(sizes, dtype=_TORCH_TYPES[dtype], device=self.place)

    def upload(self, array: Array) -> Buffer:
        wrapped = self._wrap(np.require(array, requirements=("C", "W")))
        if isinstance(wrapped, Records):
            return Records(wrapped.raw.to(self.place, copy=True), wrapped.dtype)
        return wrapped.to(self.place, copy=True)

    def constant(self, array: Array) -> Buffer:
        kind: Any = type(self)
        return _uploaded(kind, self.place, array.tobytes(), array.dtype, array.shape)

    def nonzero(self, flags: Buffer) -> Buffer:
        return flags.flatten().nonzero()[:, 0]

    def take(self, records: Buffer, rows: Buffer) -> Buffer:
        words = records.raw.view(torch.int64).index_select(0, rows)  # quicker than by bytes
        return Records(words.view(torch.uint8), records.dtype)

    def launcher(
        self, kernel: Callable[..., None], count: int, rows_a_thread: int = 1
    ) -> Callable[..., None]:
        return functools.partial(self._launch, kernel, count)

    def _launch(self, kernel: Callable[..., None], count: int, *arguments: Any) -> None:
        self._enqueue(kernel, count, self._as_parameter(arguments))

    def _as_parameter(self, argument: Any) -> Any:
        if isinstance(argument, tuple):
            return tuple.__new__(type(argument), map(self._as_parameter, argument))
        return argument if isinstance(argument, _NUMBERS) else self._describe(argument)

    def _enqueue(self, kernel: Any, count: int, arguments: tuple[Any, ...]) -> None:
        stream = torch.cuda.current_stream(self.place).cuda_stream
        cuda.launch(kernel, count, arguments, self.place.index, stream)

    def _describe(self, buffer: Buffer) -> cuda.DeviceArray:
        if type(buffer) is np.ndarray:
            buffer = self.constant(buffer)
        if type(buffer) is Records:
            tensor, dtype = buffer.raw, buffer.dtype
            shape, strides = (tensor.shape[0],), (tensor.stride(0) // dtype.itemsize,)
        else:
            tensor, dtype = buffer, _NUMPY_TYPES[buffer.dtype]
            shape, strides = tensor.shape, tensor.stride()
        if tensor.device != self.place:  # a kernel would follow its address all the same
            raise DominoesError(f"a tensor is on {tensor.device}, and the games on {self.place}")
        # `DeviceArray(...)` takes twice as long.
        return tuple.__new__(cuda.DeviceArray, (tensor.data_ptr(), shape, strides, dtype))


@functools.lru_cache(_CONSTANTS_KEPT)
def _uploaded(
    kind: Any, place: torch.device, content: bytes, dtype: Any, shape: tuple[int, ...]
) -> Buffer:
    return kind(place).upload(np.frombuffer(bytearray(content), dtype).reshape(shape))


KERNEL_DEVICES: dict[str, type[TensorDevice]] = {"cuda": GpuTensors}
"""By the type of a torch device: what runs kernels there. All other types leave them to the CPU."""


def kernel_device(place: torch.device, threads: int = 1) -> TensorDevice:
    """Where the games and features are made for a network on `place`."""
    if place.type in KERNEL_DEVICES:
        return KERNEL_DEVICES[place.type](place, threads)
    return CpuTensors(torch.device("cpu"), threads)


def resolve_device(name: str | torch.device) -> torch.device:
    """The device, tried out. Plain `cuda` is the current one, or under `torchrun` this rank's."""
    if name == "cuda" and "LOCAL_RANK" in os.environ:
        name = f"cuda:{os.environ['LOCAL_RANK']}"
    try:
        zero = torch.zeros(1, device=name)
        zero.item()
    except (RuntimeError, AssertionError, ImportError, TypeError) as error:
        raise DominoesError(f"cannot use device {name!r}: {str(error).splitlines()[0]}") from None
    return zero.device
