"""The matrix product of a dense layer, in vector instructions.

A library's product would bring threads that spin on a busy machine, and sums whose order depends on
the batch. Here every sum runs in one order, so a row's result depends on that row alone.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from dominoes_env import Array
from dominoes_env.engine.api import helper

# A tile's sums fill the vector registers of AVX2 and of NEON, and no more.
TILE_ROWS, TILE_COLUMNS = 6, 16
_LANES = ir.VectorType(ir.FloatType(), TILE_COLUMNS)


def _emit_tile(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    first_row, last_row, column, depth, floor = values[3:]

    def address(matrix: int, row: Any, column: Any, of: Any = _LANES) -> Any:
        kind = signature.args[matrix]
        array = context.make_array(kind)(context, builder, values[matrix])
        start = cgutils.get_item_pointer(context, builder, kind, array, [row, column])
        return builder.bitcast(start, of.as_pointer())

    def spread(number: Any) -> Any:
        first_lane = builder.insert_element(_LANES(None), number, ir.IntType(32)(0))
        everywhere = ir.VectorType(ir.IntType(32), TILE_COLUMNS)(None)
        return builder.shuffle_vector(first_lane, first_lane, everywhere)

    inputs, weights, outputs = range(3)
    # A tile that overhangs the last row works that one out again.
    rows = [builder.add(first_row, first_row.type(offset)) for offset in range(TILE_ROWS)]
    rows = [builder.select(builder.icmp_signed("<", one, last_row), one, last_row) for one in rows]
    bias = builder.load(address(weights, depth, column), align=4)
    sums = [cgutils.alloca_once_value(builder, bias) for _ in rows]
    with cgutils.for_range(builder, depth) as loop:
        factors = builder.load(address(weights, loop.index, column), align=4)
        for row, total in zip(rows, sums, strict=True):
            unit = builder.load(address(inputs, row, loop.index, of=ir.FloatType()))
            term = builder.fmul(spread(unit), factors, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
    for row, total in zip(rows, map(builder.load, sums), strict=True):
        floored = builder.select(
            builder.fcmp_ordered("<", total, spread(floor)), spread(floor), total
        )
        builder.store(floored, address(outputs, row, column), align=4)
    return context.get_dummy_value()


def _type_tile(
    typing_context: Any,
    inputs: Any,
    weights: Any,
    outputs: Any,
    first_row: Any,
    last_row: Any,
    column: Any,
    depth: Any,
    floor: Any,
) -> Any:
    return types.void(inputs, weights, outputs, *[types.intp] * 4, types.float32), _emit_tile


_write_tile: Callable[..., None] = intrinsic(_type_tile)


@helper
def dense(inputs: Array, weights: Array, outputs: Array, width: int, floor: float) -> None:
    """`outputs[:, :width] = max(inputs @ weights[:-1] + weights[-1], floor)`, in float32.

    `weights` and `outputs` must have room for whole tiles of columns.
    """
    for column in range(0, width, TILE_COLUMNS):
        for row in range(0, len(inputs), TILE_ROWS):
            last_row, depth = len(inputs) - 1, len(weights) - 1
            _write_tile(inputs, weights, outputs, row, last_row, column, depth, floor)
