"""Machine instructions that Numba does not expose, written with its low-level extension API."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_BYTE = ir.IntType(8)
_LANE = ir.IntType(32)
_WORD = ir.IntType(64)
_SIXTEEN_BYTES = ir.VectorType(_BYTE, 16)
_ZERO_IS_ALLOWED = ir.Constant(ir.IntType(1), 0)

# Compiled, `int(x)` keeps a narrow type, and takes a compilation of its own.
widen = cast(Callable[[Any], int], np.int64)


def is_narrow(kind: Any) -> bool:
    """Whether a Numba type is an integer of under 64 bits, which helpers receive as an int64."""
    return isinstance(kind, types.Integer) and kind.bitwidth < 64


def instruction(emit: Callable[..., Any]) -> Callable[..., int]:
    """Let kernels call `emit(builder, *operands)`: integers as words, arrays as their addresses."""

    def typed(typing_context: Any, *given: Any) -> Any:
        kinds = [types.int64 if isinstance(kind, types.Integer) else kind for kind in given]

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = cgutils.unpack_tuple(builder, values[0])
            for index, kind in enumerate(kinds):
                if isinstance(kind, types.Array):
                    array = context.make_array(kind)(context, builder, operands[index])
                    operands[index] = array.data
            return emit(builder, *operands) or _WORD(0)

        return types.int64(types.StarArgTuple.from_types(kinds)), lower

    return cast(Callable[..., int], intrinsic(typed))


def _address(builder: Any, row: Any, offset: Any, target: Any) -> Any:
    return builder.bitcast(builder.gep(row, [offset]), target.as_pointer())


def _load(builder: Any, row: Any, offset: Any, kind: Any) -> Any:
    return builder.load(_address(builder, row, offset, kind), align=1)


def _store(builder: Any, row: Any, offset: Any, value: Any) -> None:
    builder.store(value, _address(builder, row, offset, value.type), align=1)


def _atomic(operation: str) -> Callable[..., int]:
    return instruction(lambda builder, *given: builder.atomic_rmw(operation, *given, "seq_cst"))


count_bits = instruction(lambda builder, word: builder.ctpop(word))
lowest_bit = instruction(lambda builder, word: builder.cttz(word, _ZERO_IS_ALLOWED))
highest_bit = instruction(
    lambda builder, word: builder.sub(_WORD(63), builder.ctlz(word, _ZERO_IS_ALLOWED))
)
# These move eight bytes at once, at any offset in a contiguous int8 row.
load_word = instruction(lambda builder, row, offset: _load(builder, row, offset, _WORD))
store_word = instruction(_store)
# These change the first word of a row atomically, and return what it was.
fetch_add = _atomic("add")
swap = _atomic("xchg")
keep_lowest = _atomic("min")


@instruction
def store_bits(builder: Any, row: Any, offset: Any, word: Any) -> None:
    """Write a word's low 32 bits as 32 bytes."""
    flags = builder.bitcast(builder.trunc(word, _LANE), ir.VectorType(ir.IntType(1), 32))
    _store(builder, row, offset, builder.zext(flags, ir.VectorType(_BYTE, 32)))


@instruction
def pick_bits(builder: Any, row: Any, offset: Any, low: Any, high: Any, picks: Any) -> None:
    """Write any 16 bits of two words as bytes. `picks` has their 16 bytes' places, then masks."""
    pair = builder.insert_element(ir.VectorType(_WORD, 2)(None), low, _LANE(0))
    source = picked = builder.bitcast(builder.insert_element(pair, high, _LANE(1)), _SIXTEEN_BYTES)
    places, masks = (_load(builder, picks, _WORD(start), _SIXTEEN_BYTES) for start in (0, 16))
    for lane in map(_LANE, range(16)):  # which becomes one shuffle
        byte = builder.extract_element(source, builder.extract_element(places, lane))
        picked = builder.insert_element(picked, byte, lane)
    flags = builder.icmp_unsigned("==", builder.and_(picked, masks), masks)
    _store(builder, row, offset, builder.zext(flags, _SIXTEEN_BYTES))


@instruction
def prefetch(builder: Any, record: Any, offset: Any) -> None:
    """Start bringing the cache line at this offset closer, to be written. It need not exist."""
    line = builder.gep(builder.bitcast(record, _BYTE.as_pointer()), [offset])
    kind = ir.FunctionType(ir.VoidType(), [line.type, _LANE, _LANE, _LANE])
    fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(fetch, [line, _LANE(1), _LANE(3), _LANE(1)])


def _local_copy(typing_context: Any, record: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        space = cgutils.alloca_once(builder, _WORD, size=record.size // 8 + 1)
        cgutils.raw_memcpy(builder, space, values[0], _WORD(record.size), 1)
        return builder.bitcast(space, values[0].type)

    return record(record), emit


# A copy of a record on the stack, which lasts until the calling function returns.
local_copy: Callable[[Any], Any] = intrinsic(_local_copy)
