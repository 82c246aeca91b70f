"""The small counts of eight suits as the bytes of one word, which spares a loop over them."""

import numpy as np

from dominoes_env.engine.bits import widen
from dominoes_env.engine.compiler import inline

_ONES = 0x01_01_01_01_01_01_01_01
_BITS_AS_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8), bitorder="little").view(np.int64)


@inline
def as_bytes(members: int) -> int:
    """A byte of 1 for each of the low eight bits that is set."""
    return widen(_BITS_AS_BYTES[members & 255])


@inline
def as_bits(ones: int) -> int:
    """The reverse of `as_bytes`. The product moves each byte's bit into the top byte."""
    return ones * 0x01_02_04_08_10_20_40_80 >> 56 & 255


@inline
def above_zero(counts: int) -> int:
    """A byte of 1 for each count from 1 to 127: adding 127 carries into its top bit."""
    return counts + 127 * _ONES >> 7 & _ONES
