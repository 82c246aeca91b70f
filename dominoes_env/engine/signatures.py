"""How our compiler picks the signatures of operators, in place of Numba's shared typing context."""

import functools
import operator
from typing import Any

from numba.core import types
from numba.extending import models, register_model


class _Builtin(types.Function):  # type: ignore[misc]
    """Tries its many overloads once for each kind of arguments, and not at every use."""

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        return _signature(self, getattr(context, "shared", context), *arguments, **keywords)


register_model(_Builtin)(models.OpaqueModel)
_builtin = functools.cache(lambda function: _Builtin(function.templates))


@functools.cache
def _signature(function: _Builtin, context: Any, /, *arguments: Any, **keywords: Any) -> Any:
    return types.Function.get_call_type(function, context, arguments, keywords)


class Remembering:
    """The `shared` context, which takes a quarter less time to compile with."""

    def __init__(self, shared: Any) -> None:
        self.shared = shared

    def __getattr__(self, name: str) -> Any:
        return getattr(self.shared, name)

    def resolve_value_type(self, value: Any) -> Any:
        kind = self.shared.resolve_value_type(value)
        return _builtin(kind) if type(kind) is types.Function else kind


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_unsigned(one) for one in index])
    return types.uintp if isinstance(index, types.Integer) else index


class UnsignedIndices(Remembering):
    """Checking each index for counting from the end would cost a seventh of the engine's speed."""

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if function in (operator.getitem, operator.setitem):
            function, (target, index, *value) = self.resolve_value_type(function), arguments
            if isinstance(target, types.Array):
                arguments = target, _unsigned(index), *value
        return self.shared.resolve_function_type(function, arguments, keywords)

    def resolve_setitem(self, *arguments: Any) -> Any:
        return self.resolve_function_type(operator.setitem, arguments, {})
