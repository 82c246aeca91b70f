"""The decorators that compile. They build on Numba's internals, hence the bound on its version.

Compiled code allocates nothing, so it counts no references, and no index in it may be negative.
"""

import contextlib
import functools
import sys
from collections.abc import Callable
from typing import Any, ClassVar, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import codegen, compiler, registry, types

from dominoes_env.engine.cache import Cache, is_ours
from dominoes_env.engine.signatures import Remembering, UnsignedIndices

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_rewrites": True}


@functools.cache
def _explain_the_pause() -> None:
    print("dominoes-rl: compiling kernels for this machine...", file=sys.stderr)


def _keep_loops_plain(module: Any) -> None:
    """The engine's loops have few turns, so to vectorise or partly unroll them only costs."""
    loop, one = module.add_metadata(["loop"]), ir.IntType(32)(1)
    hints = ["vectorize.width", one], ["interleave.count", one], ["unroll.runtime.disable"]
    loop.operands = loop, *(module.add_metadata([f"llvm.loop.{key}", *to]) for key, *to in hints)
    for block in (block for function in module.functions for block in function.blocks):
        block.terminator.set_metadata("llvm.loop", loop)


class _Whole(codegen.JITCodeLibrary):
    """A kernel whose helpers are its alone, so that calls to them need no check for errors."""

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        self._optimize_functions(self._final_module)  # they have had no such pass of their own
        super()._optimize_final_module()


class _Compiler(compiler.Compiler):
    """Numba's pipeline with our own typing, so that nobody else's functions are touched."""

    library: ClassVar[type] = _Whole

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        _explain_the_pause()
        state = self.state
        state.library = self.library(state.targetctx.codegen(), function.__module__)
        state.library.enable_object_caching()
        state.targetctx = state.targetctx.subtarget(typing_context=Remembering(state.typingctx))
        typing = UnsignedIndices if is_ours(function.__module__) else Remembering
        state.typingctx = typing(state.typingctx)
        return super().compile_extra(function)


class _LinkedOnly(codegen.JITCodeLibrary):
    """Code that is optimised and assembled only as a part of the kernels that call it."""

    def _skip(self, *arguments: Any) -> None:
        pass

    _optimize_functions = _optimize_final_module = set_env = _skip

    def add_ir_module(self, module: Any) -> None:
        if self.name.startswith("dominoes_env.engine."):
            _keep_loops_plain(module)
        super().add_ir_module(module)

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


class _HelperCompiler(_Compiler):
    library: ClassVar[type] = _LinkedOnly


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
    compiled = numba.njit(nogil=True, pipeline_class=_Compiler, **_OPTIONS)(function)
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
