"""Single machine instructions that Numba does not expose."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_BYTE, _LANE, _WORD = ir.IntType(8), ir.IntType(32), ir.IntType(64)
_SIXTEEN = ir.VectorType(_BYTE, 16)
_PACKED = ir.FunctionType(ir.VoidType(), [_WORD.as_pointer(), _WORD, _WORD])
_ZERO_IS_ALLOWED = ir.Constant(ir.IntType(1), 0)

# Compiled, `int(x)` keeps a narrow type, and takes a compilation of its own.
widen = cast(Callable[[Any], int], np.int64)


def _instruction(emit: Callable[..., Any]) -> Callable[..., int]:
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
    return _instruction(lambda builder, *given: builder.atomic_rmw(operation, *given, "seq_cst"))


count_bits = _instruction(lambda builder, word: builder.ctpop(word))
lowest_bit = _instruction(lambda builder, word: builder.cttz(word, _ZERO_IS_ALLOWED))
highest_bit = _instruction(
    lambda builder, word: builder.sub(_WORD(63), builder.ctlz(word, _ZERO_IS_ALLOWED))
)
# These move eight bytes at once, at any offset in a contiguous int8 row.
load_word = _instruction(lambda builder, row, offset: _load(builder, row, offset, _WORD))
store_word = _instruction(_store)
# These change the first word of a row atomically, and return what it was.
fetch_add, swap, keep_lowest = map(_atomic, ("add", "xchg", "min"))


@_instruction
def store_bits(builder: Any, row: Any, offset: Any, word: Any) -> None:
    """Write a word's low 32 bits as 32 bytes."""
    flags = builder.bitcast(builder.trunc(word, _LANE), ir.VectorType(ir.IntType(1), 32))
    _store(builder, row, offset, builder.zext(flags, ir.VectorType(_BYTE, 32)))


@_instruction
def pick_bits(builder: Any, row: Any, offset: Any, low: Any, high: Any, picks: Any) -> None:
    """Write any 16 bits of two words as bytes. `picks` has their 16 bytes' places, then masks."""
    pair = builder.insert_element(ir.VectorType(_WORD, 2)(None), low, _LANE(0))
    source = picked = builder.bitcast(builder.insert_element(pair, high, _LANE(1)), _SIXTEEN)
    places, masks = (_load(builder, picks, _WORD(start), _SIXTEEN) for start in (0, 16))
    for lane in map(_LANE, range(16)):  # which becomes one shuffle
        byte = builder.extract_element(source, builder.extract_element(places, lane))
        picked = builder.insert_element(picked, byte, lane)
    flags = builder.icmp_unsigned("==", builder.and_(picked, masks), masks)
    _store(builder, row, offset, builder.zext(flags, _SIXTEEN))


@_instruction
def prefetch(builder: Any, record: Any, offset: Any) -> None:
    """Start bringing the cache line at this offset closer, to be written. It need not exist."""
    line = builder.gep(builder.bitcast(record, _BYTE.as_pointer()), [offset])
    kind = ir.FunctionType(ir.VoidType(), [line.type, _LANE, _LANE, _LANE])
    fetch = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(fetch, [line, _LANE(1), _LANE(3), _LANE(1)])


@_instruction
def call_packed(builder: Any, space: Any, first: Any, second: Any) -> None:
    """Call what `pack_call` wrote, from any thread, as `helper(first, second, arguments)`."""
    builder.call(
        builder.inttoptr(builder.load(space), _PACKED.as_pointer()), [space, first, second]
    )


def _pack_call(typing_context: Any, space: Any, helper: Any, arguments: Any) -> Any:
    call = helper.get_call_type(typing_context, (types.int64, types.int64, arguments), {})
    compiled = helper.dispatcher.overloads[call.args]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        entry = ir.Function(builder.module, _PACKED, "unpack")
        entry.linkage, inside = "internal", ir.IRBuilder(entry.append_basic_block())
        packed = cgutils.make_anonymous_struct(builder, [builder.ptrtoint(entry, _WORD), values[2]])
        if context.get_abi_sizeof(packed.type) > 8 * space.nitems:
            raise ValueError("too many arguments for a kernel that runs on threads")
        _store(
            builder, context.make_array(space)(context, builder, values[0]).data, _WORD(0), packed
        )
        found = _load(inside, entry.args[0], _WORD(0), packed.type)
        context.add_linking_libs([compiled.library])
        given = [*entry.args[1:], inside.extract_value(found, 1)]
        context.call_internal_no_propagate(inside, compiled.fndesc, call, given)
        inside.ret_void()

    return types.void(space, helper, arguments), emit


def _local_copy(typing_context: Any, record: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        space = cgutils.alloca_once(builder, _WORD, size=record.size // 8 + 1)
        cgutils.raw_memcpy(builder, space, values[0], _WORD(record.size), 1)
        return builder.bitcast(space, values[0].type)

    return record(record), emit


# Writes a helper's address and its last argument into an int64 field of a record.
pack_call: Callable[[Any, Any, Any], None] = intrinsic(_pack_call)
# A copy of a record on the stack, which lasts until the calling function returns.
local_copy: Callable[[Any], Any] = intrinsic(_local_copy)
