"""Single machine instructions that Numba does not expose."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_WORD = ir.IntType(64)
_ZERO_IS_ALLOWED = ir.Constant(ir.IntType(1), 0)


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


def _word_address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    row = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(row.data, [values[1]]), _WORD.as_pointer())


def _load_word(typing_context: Any, row: Any, offset: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_word_address(context, builder, signature, values), align=1)

    return types.int64(row, types.int64), emit


def _store_word(typing_context: Any, row: Any, offset: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _word_address(context, builder, signature, values), align=1)
        return context.get_dummy_value()

    return types.void(row, types.int64, types.int64), emit


# Eight bytes of a contiguous int8 row at once, at any offset.
load_word: Callable[[Any, int], int] = intrinsic(_load_word)
store_word: Callable[[Any, int, int], None] = intrinsic(_store_word)
