"""The block of bytes in which a kernel gets its arguments: Python packs it, and the GPU reads it.

Every value starts a word of eight bytes. The first is the number of rows. A number takes one word,
an array its address, shape and strides, and a tuple the words of its members.
"""

import functools
import itertools
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_WORD = ir.IntType(64)
_GLOBAL_MEMORY = 1  # the address space, whose loads are quicker than those from any address


class DeviceArray(NamedTuple):
    """An array in a GPU's memory, which somebody else keeps alive."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In items, as torch counts them."""
    dtype: np.dtype[Any]


Kind: TypeAlias = Any
"""What a kernel is compiled for: a number's class, `(dtype, dimensions)` or `(class, kinds)`.

It leaves out an array's layout. That cannot be told from the strides of one row or of none, and a
GPU gains little by knowing it, so one compilation serves arrays by row, by column and in slices.
"""


def _flatten(values: tuple[Any, ...], words: list[Any]) -> tuple[Kind, ...]:
    """Add the values' words to `words`, and return their kinds."""
    kinds: list[Kind] = []
    for value in values:
        if type(value) is DeviceArray:
            address, shape, strides, dtype = value
            words.append(address)
            words.extend(shape)
            words.extend(strides)
            kinds.append((dtype, len(shape)))
        elif isinstance(value, tuple):
            kinds.append((type(value), _flatten(value, words)))
        else:
            words.append(value)
            kinds.append(type(value))
    return tuple(kinds)


def _numba_type(kind: Kind) -> Any:
    if isinstance(kind, type):
        return numba.from_dtype(np.dtype(kind))
    if isinstance(kind[0], np.dtype):
        return types.Array(numba.from_dtype(kind[0]), kind[1], "A")
    return types.BaseTuple.from_types([_numba_type(member) for member in kind[1]], kind[0])


def _word_codes(numba_type: Any) -> list[str]:
    """Return the `struct` code of each of a value's words."""
    if isinstance(numba_type, types.Array):
        return ["Q"] + ["q"] * (2 * numba_type.ndim)
    if isinstance(numba_type, types.BaseTuple):
        return [code for member in numba_type for code in _word_codes(member)]
    return [np.dtype(str(numba_type)).char]


class Signature:
    """The types of a kernel's arguments, and the block that holds values of them."""

    def __init__(self, kinds: tuple[Kind, ...]) -> None:
        self.numba_type = _numba_type((tuple, kinds))
        codes = ["q", *_word_codes(self.numba_type)]
        self.words = len(codes)
        self.block = struct.Struct("".join(f"{code}0q" for code in codes))  # 0q pads to a word


_signature_of = functools.cache(Signature)


def pack(count: int, arguments: tuple[Any, ...]) -> tuple[Signature, bytes]:
    """Return a call's signature, which is the same object for the same types, and its block."""
    words = [count]
    signature = _signature_of(_flatten(arguments, words))
    return signature, signature.block.pack(*words)


def _read_array(context: Any, builder: Any, numba_type: Any, words: Iterator[Any]) -> Any:
    def read(count: int) -> list[Any]:
        return [builder.load(word) for word in itertools.islice(words, count)]

    (address,), shape, strides = read(1), read(numba_type.ndim), read(numba_type.ndim)
    item = context.get_data_type(numba_type.dtype)
    item_bytes = _WORD(context.get_abi_sizeof(item))
    array = context.make_array(numba_type)(context, builder)
    in_global_memory = builder.inttoptr(address, item.as_pointer(_GLOBAL_MEMORY))
    array.data = builder.addrspacecast(in_global_memory, item.as_pointer())
    array.itemsize = item_bytes
    array.nitems = functools.reduce(builder.mul, shape, _WORD(1))
    array.shape = cgutils.pack_array(builder, shape, _WORD)
    byte_strides = [builder.mul(stride, item_bytes) for stride in strides]
    array.strides = cgutils.pack_array(builder, byte_strides, _WORD)
    return array._getvalue()


def _read(context: Any, builder: Any, numba_type: Any, words: Iterator[Any]) -> Any:
    """Emit the code that makes a value from the next of `words`, which are addresses."""
    if isinstance(numba_type, types.Array):
        return _read_array(context, builder, numba_type, words)
    if isinstance(numba_type, types.BaseTuple):
        members = [_read(context, builder, member, words) for member in numba_type]
        return context.make_tuple(builder, numba_type, members)
    number = builder.bitcast(next(words), context.get_data_type(numba_type).as_pointer())
    return context.unpack_value(builder, numba_type, number)


def unpacker(signature: Signature) -> Any:
    """Return a function with which compiled code gets the arguments from a block's address."""

    def unpack(typing_context: Any, block: Any) -> Any:
        def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
            words = (builder.gep(values[0], [_WORD(index)]) for index in itertools.count(1))
            return _read(context, builder, signature.numba_type, words)

        return signature.numba_type(block), emit

    return intrinsic(unpack)
