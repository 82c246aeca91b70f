"""Compiles, caches and launches kernels. Nothing here knows about dominoes."""

from dominoes_env.jit.arrays import Array, copy_records, join_records, take_records
from dominoes_env.jit.compiler import awaits_caching, helper, inline, kernel, never_inline
from dominoes_env.jit.intrinsics import count_bits, local_copy, lowest_bit, widen
from dominoes_env.jit.threads import for_each_row, resolve_threads

__all__ = [
    "Array",
    "awaits_caching",
    "copy_records",
    "count_bits",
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
