"""Single machine instructions that Numba does not expose."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_WORD = ir.IntType(64)
_ZERO_IS_ALLOWED = ir.Constant(ir.IntType(1), 0)

# Compiled, `int(x)` keeps a narrow type, and takes a compilation of its own.
widen = cast(Callable[[Any], int], np.int64)


def _word_instruction(emit: Callable[[Any, Any], Any]) -> Callable[[int], int]:
    def instruction(typing_context: Any, word: Any) -> Any:
        return types.int64(types.int64), lambda _, builder, __, values: emit(builder, values[0])

    compiled: Callable[[int], int] = intrinsic(instruction)
    return compiled


count_bits = _word_instruction(lambda builder, word: builder.ctpop(word))
lowest_bit = _word_instruction(lambda builder, word: builder.cttz(word, _ZERO_IS_ALLOWED))
highest_bit = _word_instruction(
    lambda builder, word: builder.sub(_WORD(63), builder.ctlz(word, _ZERO_IS_ALLOWED))
)


def _address(context: Any, builder: Any, signature: Any, values: Any, target: Any) -> Any:
    row = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(row.data, [values[1]]), target.as_pointer())


def _load_word(typing_context: Any, row: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values, _WORD), align=1)

    return types.int64(row, types.int64), emit


def _store_word(typing_context: Any, row: Any, offset: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values, _WORD), align=1)
        return context.get_dummy_value()

    return types.void(row, types.int64, types.int64), emit


def _store_bits(typing_context: Any, row: Any, offset: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        low_half = builder.trunc(values[2], ir.IntType(32))
        flags = builder.bitcast(low_half, ir.VectorType(ir.IntType(1), 32))
        spread = builder.zext(flags, ir.VectorType(ir.IntType(8), 32))
        builder.store(spread, _address(context, builder, signature, values, spread.type), align=1)
        return context.get_dummy_value()

    return types.void(row, types.int64, types.int64), emit


def _local_copy(typing_context: Any, record: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        space = cgutils.alloca_once(builder, _WORD, size=record.size // 8 + 1)
        cgutils.raw_memcpy(builder, space, values[0], _WORD(record.size), 1)
        return builder.bitcast(space, values[0].type)

    return record(record), emit


def _fetch_add(typing_context: Any, row: Any, index: Any, amount: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        counter = _address(context, builder, signature, values, _WORD)
        return builder.atomic_rmw("add", counter, values[2], "seq_cst")

    return types.int64(row, types.int64, types.int64), emit


# A copy of a record on the stack, which lasts until the calling function returns.
local_copy: Callable[[Any], Any] = intrinsic(_local_copy)

# Adds to an element of an int64 row atomically, and returns what it was.
fetch_add: Callable[[Any, int, int], int] = intrinsic(_fetch_add)

# Each takes a contiguous int8 row and any offset in it. The first two move eight bytes at once;
# the third writes a word's low 32 bits as 32 bytes.
load_word: Callable[[Any, int], int] = intrinsic(_load_word)
store_word: Callable[[Any, int, int], None] = intrinsic(_store_word)
store_bits: Callable[[Any, int, int], None] = intrinsic(_store_bits)
