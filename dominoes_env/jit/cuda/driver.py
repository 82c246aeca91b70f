"""Loads kernels onto a GPU and launches them, through NVIDIA's driver."""

import ctypes
import functools
from typing import Any

from dominoes_env.errors import SetupError
from dominoes_env.jit.cuda.entry import ENTRY, THREADS_A_BLOCK
from dominoes_env.jit.cuda.parameters import Signature, pack
from dominoes_env.jit.cuda.ptx import ptx_of
from dominoes_env.jit.rows import RowKernel


class _Gpu:
    """One GPU, and the kernels that have been loaded onto it."""

    def __init__(self, index: int) -> None:
        try:
            from cuda.bindings import driver
        except ImportError as error:
            raise SetupError(
                f"games on a GPU need the package cuda-bindings ({error}). "
                "Install it with: pip install cuda-bindings"
            ) from None
        self._index, self._driver = index, driver
        self._functions: dict[tuple[RowKernel, Signature], Any] = {}
        try:
            started = driver.cuInit(0)
        except (RuntimeError, OSError) as error:
            raise SetupError(
                f"cannot load NVIDIA's driver ({str(error).splitlines()[0]}). "
                "Install it, or use the device cpu"
            ) from None
        self._check("start", started)
        device = self._check("start", driver.cuDeviceGet(index))
        # The primary context is the one that torch's memory and streams belong to.
        self._context = self._check("start", driver.cuDevicePrimaryCtxRetain(device))

    def _check(self, action: str, answer: tuple[Any, ...]) -> Any:
        """Return the value in one of the driver's answers, each of which starts with a status."""
        if answer[0]:
            raise SetupError(
                f"cuda:{self._index} could not {action}: {answer[0].name}. "
                "Check the GPU and its driver with nvidia-smi, or use the device cpu"
            )
        return answer[-1]

    def _load(self, kernel: RowKernel, signature: Signature) -> Any:
        action = f"load the kernel {kernel.function.__name__}"
        text = ptx_of(kernel.function, signature) + b"\0"
        module = self._check(action, self._driver.cuModuleLoadData(text))
        function = self._check(action, self._driver.cuModuleGetFunction(module, ENTRY.encode()))
        self._functions[kernel, signature] = function
        return function

    def launch(
        self, kernel: RowKernel, count: int, arguments: tuple[Any, ...], stream: int
    ) -> None:
        driver, (signature, block) = self._driver, pack(count, arguments)
        # The driver takes the address of a list of the parameters' addresses, and copies them.
        parameters = ctypes.c_char_p(block)
        # This thread may have another GPU's context, or none, and gets back whichever it had.
        self._check("be selected", driver.cuCtxPushCurrent(self._context))
        try:
            function = self._functions.get((kernel, signature))
            if function is None:
                function = self._load(kernel, signature)
            sizes = -(-count // THREADS_A_BLOCK), 1, 1, THREADS_A_BLOCK, 1, 1
            answer = driver.cuLaunchKernel(
                function, *sizes, 0, stream, ctypes.addressof(parameters), 0
            )
        finally:
            driver.cuCtxPopCurrent()
        self._check(f"launch the kernel {kernel.function.__name__}", answer)


_gpu = functools.cache(_Gpu)


def launch(
    kernel: RowKernel, count: int, arguments: tuple[Any, ...], device: int, stream: int
) -> None:
    """Queue `count` rows of a kernel on a stream of the GPU with this index, and do not wait.

    The arguments are `DeviceArray`s, numbers and tuples of those. The first launch with their types
    loads the kernel. Later ones only queue it, so a CUDA graph can capture them.
    """
    if count:
        _gpu(device).launch(kernel, count, arguments, stream)
