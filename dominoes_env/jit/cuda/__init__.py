"""Runs `for_each_row` kernels on a CUDA GPU, with one thread for each row.

`parameters` packs a call's arguments, `entry` wraps the kernel's LLVM code in a function that
unpacks them, `ptx` compiles that for the GPU, `cache` stores it, and `driver` loads and launches
it. Only that last step needs a GPU.
"""

from dominoes_env.jit.cuda.driver import launch
from dominoes_env.jit.cuda.parameters import DeviceArray

__all__ = ["DeviceArray", "launch"]
