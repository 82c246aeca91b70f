"""Machine instructions that Numba does not expose, written with its low-level extension API."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, cast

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


class _StridedRow(NamedTuple):
    """A row of bytes that need not lie side by side, such as one of a table stored by column."""

    address: Any
    stride: Any


def _array_operand(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    array = context.make_array(kind)(context, builder, value)
    if kind.dtype in (types.int8, types.uint8) and not kind.is_contig:
        return _StridedRow(array.data, builder.extract_value(array.strides, 0))
    return array.data


def instruction(emit: Callable[..., Any]) -> Callable[..., int]:
    """Let kernels call `emit(builder, *operands)`.

    Integers arrive as words and arrays as their addresses, but for a row of bytes whose type does
    not say that it is contiguous. That is a `_StridedRow`.
    """

    def typed(typing_context: Any, *given: Any) -> Any:
        kinds = [types.int64 if isinstance(kind, types.Integer) else kind for kind in given]

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = cgutils.unpack_tuple(builder, values[0])
            for index, kind in enumerate(kinds):
                if isinstance(kind, types.Array):
                    operands[index] = _array_operand(context, builder, kind, operands[index])
            return emit(builder, *operands) or _WORD(0)

        return types.int64(types.StarArgTuple.from_types(kinds)), lower

    return cast(Callable[..., int], intrinsic(typed))


def _address(builder: Any, row: Any, offset: Any, target: Any) -> Any:
    return builder.bitcast(builder.gep(row, [offset]), target.as_pointer())


def _load(builder: Any, row: Any, offset: Any, kind: Any) -> Any:
    return builder.load(_address(builder, row, offset, kind), align=1)


def _store(builder: Any, row: Any, offset: Any, value: Any) -> None:
    builder.store(value, _address(builder, row, offset, value.type), align=1)


def _byte_address(builder: Any, row: _StridedRow, offset: Any, index: Any) -> Any:
    return builder.gep(row.address, [builder.mul(builder.add(offset, index), row.stride)])


def _store_each(
    builder: Any, row: _StridedRow, offset: Any, count: Any, byte_at: Callable[[Any], Any]
) -> None:
    with cgutils.for_range(builder, count) as loop:
        builder.store(byte_at(loop.index), _byte_address(builder, row, offset, loop.index))


def _atomic(operation: str) -> Callable[..., int]:
    return instruction(lambda builder, *given: builder.atomic_rmw(operation, *given, "seq_cst"))


count_bits = instruction(lambda builder, word: builder.ctpop(word))
lowest_bit = instruction(lambda builder, word: builder.cttz(word, _ZERO_IS_ALLOWED))
highest_bit = instruction(
    lambda builder, word: builder.sub(_WORD(63), builder.ctlz(word, _ZERO_IS_ALLOWED))
)
# These change the first word of a row atomically, and return what it was.
fetch_add = _atomic("add")
swap = _atomic("xchg")
keep_lowest = _atomic("min")


@instruction
def is_strided(builder: Any, row: Any) -> Any:
    """Whether a row's bytes are read and written one by one. It is known when compiling."""
    return _WORD(int(isinstance(row, _StridedRow)))


@instruction
def load_word(builder: Any, row: Any, offset: Any) -> Any:
    """Read eight bytes, at any offset in a row of bytes."""
    if not isinstance(row, _StridedRow):
        return _load(builder, row, offset, _WORD)
    word = _WORD(0)
    for index in range(8):
        byte = builder.load(_byte_address(builder, row, offset, _WORD(index)))
        word = builder.or_(word, builder.shl(builder.zext(byte, _WORD), _WORD(8 * index)))
    return word


@instruction
def store_word(builder: Any, row: Any, offset: Any, word: Any, needed: Any = None) -> None:
    """Write a word's eight bytes. A strided row gets only as many as are `needed`, if given."""

    def byte_at(index: Any) -> Any:
        return builder.trunc(builder.lshr(word, builder.mul(index, _WORD(8))), _BYTE)

    if isinstance(row, _StridedRow):
        _store_each(builder, row, offset, needed or _WORD(8), byte_at)
    else:
        _store(builder, row, offset, word)


@instruction
def store_bits(builder: Any, row: Any, offset: Any, word: Any, needed: Any) -> None:
    """Write a word's low 32 bits as 32 bytes. A strided row gets only as many as are `needed`."""

    def bit_at(index: Any) -> Any:
        return builder.trunc(builder.and_(builder.lshr(word, index), _WORD(1)), _BYTE)

    if isinstance(row, _StridedRow):
        _store_each(builder, row, offset, needed, bit_at)
    else:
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
    is_set = builder.icmp_unsigned("==", builder.and_(picked, masks), masks)
    flags = builder.zext(is_set, _SIXTEEN_BYTES)
    if isinstance(row, _StridedRow):
        _store_each(builder, row, offset, _WORD(16), partial(builder.extract_element, flags))
    else:
        _store(builder, row, offset, flags)


@instruction
def prefetch(builder: Any, record: Any, offset: Any) -> None:
    """Start bringing the cache line at this offset closer, to be written. It need not exist."""
    if isinstance(record, _StridedRow):  # which has no lines of its own
        return
    line = builder.gep(builder.bitcast(record, _BYTE.as_pointer()), [offset])
    kind = ir.FunctionType(ir.VoidType(), [line.type, _LANE, _LANE, _LANE])
    fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(fetch, [line, _LANE(1), _LANE(3), _LANE(1)])


def _copy(builder: Any, record: Any, target: Any, source: Any) -> None:
    """Copy a record of this type. A GPU goes byte by byte unless it knows the alignment."""
    ends = [builder.bitcast(end, _BYTE.as_pointer()) for end in (target, source)]
    copy = builder.module.declare_intrinsic("llvm.memcpy", [ends[0].type, ends[1].type, _WORD])
    call = builder.call(copy, [*ends, _WORD(record.size), cgutils.false_bit])
    for end in (0, 1):
        call.arg_attributes[end] = ir.values.ArgumentAttributes()
        call.arg_attributes[end].align = record.dtype.alignment


def _copy_record(typing_context: Any, target: Any, source: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        _copy(builder, target, *values)

    return types.void(target, target), emit


def _local_copy(typing_context: Any, record: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        space = cgutils.alloca_once(builder, _WORD, size=record.size // 8 + 1)
        _copy(builder, record, space, values[0])
        return builder.bitcast(space, values[0].type)

    return record(record), emit


# Takes a target and a source. To assign a record, a GPU would hold each of its bytes in a register.
copy_record: Callable[[Any, Any], None] = intrinsic(_copy_record)
# A copy of a record on the stack, which lasts until the calling function returns.
local_copy: Callable[[Any], Any] = intrinsic(_local_copy)
