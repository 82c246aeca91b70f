"""Provides a matrix product that is written in vector instructions.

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
from dominoes_env.jit import helper

# A tile's sums fill the vector registers of AVX2 and of NEON, and no more.
TILE_ROWS, TILE_COLUMNS = 6, 16
_LANES = ir.VectorType(ir.FloatType(), TILE_COLUMNS)


def _emit_tile(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Emit the LLVM code for one tile of the product, whose sums stay in registers."""
    left, right, starts, outputs = (
        (kind, context.make_array(kind)(context, builder, value))
        for kind, value in zip(signature.args[:4], values, strict=False)
    )
    first_row, column, floor = values[4:]

    def height(matrix: Any) -> Any:
        return builder.extract_value(matrix[1].shape, 0)

    def address(matrix: Any, row: Any, column: Any, of: Any = _LANES) -> Any:
        start = cgutils.get_item_pointer(context, builder, *matrix, [row, column])
        return builder.bitcast(start, of.as_pointer())

    def within(matrix: Any, row: Any) -> Any:
        last = builder.sub(height(matrix), row.type(1))
        return builder.select(builder.icmp_signed("<", row, last), row, last)

    def spread(number: Any) -> Any:
        first_lane = builder.insert_element(_LANES(None), number, ir.IntType(32)(0))
        everywhere = ir.VectorType(ir.IntType(32), TILE_COLUMNS)(None)
        return builder.shuffle_vector(first_lane, first_lane, everywhere)

    # A tile that overhangs the last row works that one out again.
    offsets = map(first_row.type, range(TILE_ROWS))
    rows = [within(outputs, builder.add(first_row, offset)) for offset in offsets]
    firsts = (builder.load(address(starts, within(starts, row), column), align=4) for row in rows)
    sums = [cgutils.alloca_once_value(builder, first) for first in firsts]
    with cgutils.for_range(builder, height(right)) as loop:
        factors = builder.load(address(right, loop.index, column), align=4)
        for row, total in zip(rows, sums, strict=True):
            unit = builder.load(address(left, row, loop.index, of=ir.FloatType()))
            term = builder.fmul(spread(unit), factors, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
    for row, total in zip(rows, map(builder.load, sums), strict=True):
        is_low = builder.fcmp_ordered("<", total, spread(floor))
        floored = builder.select(is_low, spread(floor), total)
        builder.store(floored, address(outputs, row, column), align=4)
    return context.get_dummy_value()


def _type_tile(
    _: Any, left: Any, right: Any, starts: Any, outputs: Any, row: Any, column: Any, floor: Any
) -> Any:
    signature = types.void(left, right, starts, outputs, types.intp, types.intp, types.float32)
    return signature, _emit_tile


_write_tile: Callable[..., None] = intrinsic(_type_tile)


@helper
def add_product(
    left: Array, right: Array, starts: Array, outputs: Array, width: int, floor: float
) -> None:
    """Compute `outputs = max(left @ right + starts, floor)` for `width` columns, in float32.

    `starts` may be one row for all, or `outputs` itself. `left` may be too large, and the others
    must have room for whole tiles of columns.
    """
    for column in range(0, width, TILE_COLUMNS):
        for row in range(0, len(outputs), TILE_ROWS):
            _write_tile(left, right, starts, outputs, row, column, floor)
