"""The decorators that compile. They build on Numba's internals, hence the bound on its version.

Compiled code allocates nothing, so it counts no references, and no index in it may be negative.
All is done in a pipeline of our own, so that nobody else's functions are touched.
"""

import contextlib
import functools
import operator
import sys
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import codegen, compiler, registry, targetconfig, types
from numba.extending import models, register_model

from dominoes_env.errors import SetupError
from dominoes_env.jit.cache import Cache, is_ours

Function = TypeVar("Function", bound=Callable[..., Any])
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_rewrites": True}
# For what our kernels do without: `with`, inner functions, `literally`, and references to release.
_UNUSED_PASSES = ("with_lifting", "inline_closure", "literal", "annotate", "ir_legalization")


class _Builtin(types.Function):
    """An operator that tries its many overloads once for each kind of arguments."""

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        return self._resolve(getattr(context, "shared", context), *arguments, **keywords)

    @functools.cache  # noqa: B019 (each of these lasts as long as the process)
    def _resolve(self, context: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return super().get_call_type(context, arguments, keywords)


register_model(_Builtin)(models.OpaqueModel)


class _Typing:
    """Numba's `shared` typing context, with `_Builtin`s, which take a quarter off compiling."""

    def __init__(self, shared: Any) -> None:
        self.shared = shared

    def __getattr__(self, name: str) -> Any:
        return getattr(self.shared, name)

    def resolve_value_type(self, value: Any) -> Any:
        if type(kind := self.shared._lookup_global(value)) is types.Function:
            return _Builtin(kind.templates)
        return self.shared.resolve_value_type(value)


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_unsigned(one) for one in index])
    return types.uintp if isinstance(index, types.Integer) else index


class _UnsignedIndices(_Typing):
    """Checking each index for counting from the end would cost a seventh of the engine's speed."""

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if function in (operator.getitem, operator.setitem):
            function, (target, index, *value) = self.resolve_value_type(function), arguments
            if isinstance(target, types.Array):
                arguments = target, _unsigned(index), *value
        return self.shared.resolve_function_type(function, arguments, keywords)

    def resolve_setitem(self, *arguments: Any) -> Any:
        return self.resolve_function_type(operator.setitem, arguments, {})


class _Code(codegen.JITCodeLibrary):
    """Optimised once, when it is whole. Numba's earlier passes serve its reference counts."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"  # so that calls to a helper need no check for errors
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


def _keep_loops_plain(function: Any) -> None:
    """The engine's loops have few turns, so to vectorise or partly unroll them only costs."""
    note, one = function.module.add_metadata, ir.IntType(32)(1)
    hints = ["vectorize.width", one], ["interleave.count", one], ["unroll.runtime.disable"]
    loop = note([function.name])
    loop.operands = loop, *(note([f"llvm.loop.{key}", *value]) for key, *value in hints)
    for block in function.blocks:
        block.terminator.set_metadata("llvm.loop", loop)


class _HelperCode(_Code):
    """Code that is linked, optimised and assembled only as a part of the kernels that call it."""

    def add_ir_module(self, module: Any) -> None:
        for function in (function for function in module.functions if not function.is_declaration):
            if self.source.__module__.startswith("dominoes_env.engine."):
                _keep_loops_plain(function)
            if hasattr(self.source, "is_never_inlined"):
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def set_env(self, *arguments: Any) -> None:
        pass

    def get_pointer_to_function(self, name: str) -> int:
        # With no machine code there is no address to find or to write to.
        self._finalized, self._codegen = True, self
        return 0

    def _get_module_for_linking(self) -> Any:
        own_module = codegen.JITCodeLibrary._get_module_for_linking
        whole, called = own_module(self).clone(), list(dict.fromkeys(self._linking_libraries))
        for library in called:
            whole.link_in(own_module(library), preserve=True)
            called += [one for one in library._linking_libraries if one not in called]
        return whole


@functools.cache
def _explain_the_pause() -> None:
    print("dominoes-rl: compiling kernels for this machine...", file=sys.stderr)


class _Compiler(compiler.Compiler):
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        _explain_the_pause()
        state, self._is_ours = self.state, is_ours(function.__module__)
        code = _HelperCode if state.flags.no_cpython_wrapper else _Code
        state.library = code(state.targetctx.codegen(), function.__name__)
        state.library.source = function
        state.library.enable_object_caching()
        state.targetctx = state.targetctx.subtarget(typing_context=_Typing(state.typingctx))
        state.typingctx = (_UnsignedIndices if self._is_ours else _Typing)(state.typingctx)
        return super().compile_extra(function)

    def _compile_core(self) -> Any:
        if not self._is_ours:
            return super()._compile_core()
        with targetconfig.ConfigStack().enter(self.state.flags.copy()):
            for step, _ in self.define_pipelines()[0].passes:  # without Numba's slow bookkeeping
                if not step.name().lower().startswith(_UNUSED_PASSES):
                    step().run_pass(self.state)
        return self.state.cr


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


class _Disabled:
    """A kernel under NUMBA_DISABLE_JIT. It fails on use, where a command can report the error."""

    _cache = None

    def __call__(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise SetupError(
            "NUMBA_DISABLE_JIT is set, but the dominoes engine runs only as compiled code. "
            "Unset it, or set it to 0"
        )

    compile = __call__


def kernel(function: Function, source: Callable[..., Any] | None = None) -> Function:
    """Compile a function that Python calls. It is cached on disk, under the name of `source`."""
    if numba.config.DISABLE_JIT:
        return cast(Function, _Disabled())
    compiled = numba.njit(nogil=True, pipeline_class=_Compiler, **_OPTIONS)(function)
    # Numba raises where no folder is writable; each process then compiles for itself.
    with contextlib.suppress(RuntimeError, OSError):
        compiled._cache = Cache(source or function)
    return cast(Function, compiled)


def awaits_caching(compiled: Any) -> bool:
    """Whether a `kernel` has a cache on disk, and is not in it yet."""
    return isinstance(compiled._cache, Cache) and compiled._cache.is_empty()


def helper(function: Function, forceinline: bool = False) -> Function:
    """Mark a function that only compiled code calls, which takes far less time to compile."""
    options = _OPTIONS | {"nopython": True, "no_cpython_wrapper": True, "forceinline": forceinline}
    return cast(Function, _Helper(function, {}, options, _Compiler))


def inline(function: Function) -> Function:
    """A `helper` that is always merged into its callers."""
    return helper(function, forceinline=True)


def never_inline(function: Function) -> Function:
    """A `helper` that is never merged into its callers, so it slows no game that skips it."""
    vars(function)["is_never_inlined"] = True
    return helper(function)
