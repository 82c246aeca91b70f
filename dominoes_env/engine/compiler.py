"""The decorators that compile. They build on Numba's internals, hence the bound on its version.

Compiled code allocates nothing, so it counts no references, and no index in it may be negative.
"""

import contextlib
import gc
import sys
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast

import numba
from numba.core import codegen, compiler, event, registry, types
from numba.np import arrayobj

from dominoes_env.engine.cache import PACKAGES, Cache

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_rewrites": True}


def _index_as_given(context: Any, builder: Any, kind: Any, index: Any, size: Any) -> Any:
    return context.cast(builder, index, kind, types.intp)


class _Compilation(event.Listener):
    """Sets Numba up for our own functions alone, and explains the pause of a first run, once."""

    explained = False
    before: ClassVar[list[tuple[bool, Any]]] = []
    usual_index = staticmethod(arrayobj.fix_integer_index)

    def on_start(self, event: Any) -> None:
        self.before.append((gc.isenabled(), arrayobj.fix_integer_index))
        ours = event.data["dispatcher"].__module__.startswith(PACKAGES)
        # Checking each index for counting from the end would cost a seventh of the engine's speed.
        arrayobj.fix_integer_index = _index_as_given if ours else self.usual_index
        gc.disable()
        if ours and not self.explained:
            self.explained = True
            print("dominoes-rl: compiling kernels for this machine...", file=sys.stderr)

    def on_end(self, event: Any) -> None:
        collecting, arrayobj.fix_integer_index = self.before.pop()
        if collecting:
            gc.enable()


event.register("numba:compile", _Compilation())


class _LinkedOnly(codegen.JITCodeLibrary):
    """Code that is optimised and assembled only as a part of the kernels that call it."""

    def _skip(self, *arguments: Any) -> None:
        pass

    _optimize_functions = _optimize_final_module = set_env = _skip

    def _finalize_final_module(self) -> None:
        # With no machine code there is no address to find or to write to.
        self._finalized, self._codegen = True, self

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _KeptApart(_LinkedOnly):
    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if not function.is_declaration:
                function.attributes.add("noinline")
        super().add_ir_module(module)


class _HelperCompiler(compiler.Compiler):
    library: ClassVar[type] = _LinkedOnly

    def __init__(self, typing: Any, target: Any, library: Any, *rest: Any) -> None:
        super().__init__(typing, target, self.library(target.codegen(), "helper"), *rest)


class _ApartCompiler(_HelperCompiler):
    library = _KeptApart


class _Helper(registry.CPUDispatcher):
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        # Or it would be compiled again for each narrow type, and for each constant.
        wide = [
            types.int64 if isinstance(kind, types.Integer) and kind != types.uint64 else kind
            for kind in map(types.unliteral, arguments)
        ]
        return super().get_call_template(wide, keywords)

    def __call__(self, *arguments: Any) -> None:
        raise TypeError(f"only compiled code can call {self.__name__}")


def kernel(function: Function, source: Callable[..., Any] | None = None) -> Function:
    """Compile a function that Python calls. It is cached on disk, under the name of `source`."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    # Numba raises where no folder is writable; each process then compiles for itself.
    with contextlib.suppress(RuntimeError, OSError):
        compiled._cache = Cache(source or function)
    return cast(Function, compiled)


def helper(function: Function, forceinline: bool = False, by: type = _HelperCompiler) -> Function:
    """Mark a function that only compiled code calls, which takes far less time to compile."""
    options = _OPTIONS | {"nopython": True, "no_cpython_wrapper": True, "forceinline": forceinline}
    return cast(Function, _Helper(function, {}, options, by))


def inline(function: Function) -> Function:
    """A `helper` that is always merged into its callers."""
    return helper(function, forceinline=True)


def apart(function: Function) -> Function:
    """A `helper` that is never merged into its callers, so it slows no game that skips it."""
    return helper(function, by=_ApartCompiler)
