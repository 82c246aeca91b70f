"""Lets one thread store a call to a helper, with its arguments, for other threads to make."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from dominoes_env.jit.intrinsics import instruction

_WORD = ir.IntType(64)
_ENTRY = ir.FunctionType(ir.VoidType(), [_WORD.as_pointer(), _WORD, _WORD])


@instruction
def call_packed(builder: Any, space: Any, first: Any, second: Any) -> None:
    """Call what `pack_call` wrote, from any thread, as `helper(first, second, arguments)`."""
    entry = builder.inttoptr(builder.load(space), _ENTRY.as_pointer())
    builder.call(entry, [space, first, second])


def _pack_call(typing_context: Any, space: Any, helper: Any, arguments: Any) -> Any:
    call = helper.get_call_type(typing_context, (types.int64, types.int64, arguments), {})
    compiled = helper.dispatcher.overloads[call.args]

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        # The caller stores the address of a new function, `entry`, and then the arguments.
        entry = ir.Function(builder.module, _ENTRY, "unpack")
        entry.linkage = "internal"
        packed = cgutils.make_anonymous_struct(builder, [builder.ptrtoint(entry, _WORD), values[2]])
        if context.get_abi_sizeof(packed.type) > 8 * space.nitems:
            raise ValueError("too many arguments for a kernel that runs on threads")
        address = context.make_array(space)(context, builder, values[0]).data
        builder.store(packed, builder.bitcast(address, packed.type.as_pointer()), align=1)

        # `entry` loads those arguments, and calls the helper with them.
        inside = ir.IRBuilder(entry.append_basic_block())
        found = inside.load(inside.bitcast(entry.args[0], packed.type.as_pointer()), align=1)
        context.add_linking_libs([compiled.library])
        given = [*entry.args[1:], inside.extract_value(found, 1)]
        context.call_internal_no_propagate(inside, compiled.fndesc, call, given)
        inside.ret_void()

    return types.void(space, helper, arguments), emit


# Writes a helper's address and its last argument into an int64 field of a record.
pack_call: Callable[[Any, Any, Any], None] = intrinsic(_pack_call)
