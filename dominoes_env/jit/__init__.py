"""Compiles, caches and launches kernels. Nothing here knows about dominoes.

A kernel is a function that Numba compiles. It allocates nothing, checks no bounds and takes no
negative index. There are two backends, `tuned` and `plain`, and `backend` chooses between them.
`cuda` runs the same kernels on a GPU.
"""

from dominoes_env.jit.arrays import Array, copy_records, join_records, take_records
from dominoes_env.jit.compiler import awaits_caching, helper, inline, kernel, never_inline
from dominoes_env.jit.intrinsics import count_bits, fetch_add, local_copy, lowest_bit, widen
from dominoes_env.jit.rows import RowKernel, for_each_row, resolve_threads
from dominoes_env.jit.sources import declare_short_loops

__all__ = [
    "Array",
    "RowKernel",
    "awaits_caching",
    "copy_records",
    "count_bits",
    "declare_short_loops",
    "fetch_add",
    "for_each_row",
    "helper",
    "inline",
    "join_records",
    "kernel",
    "local_copy",
    "lowest_bit",
    "never_inline",
    "resolve_threads",
    "take_records",
    "widen",
]
