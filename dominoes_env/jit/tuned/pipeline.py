"""A Numba pipeline that compiles our kernels sooner, and into faster code, than the default one.

Compiled code allocates nothing, so it counts no references, and no index in it may be negative.
All of this is done in subclasses, so that nobody else's functions are touched.
"""

import contextlib
import functools
import operator
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import codegen, compiler, registry, targetconfig, types
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import models, register_model

from dominoes_env.jit.intrinsics import is_narrow
from dominoes_env.jit.sources import announce_compiling, has_short_loops, is_ours
from dominoes_env.jit.tuned.cache import Cache

_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True, "no_rewrites": True}
# For what our kernels do without: `with`, inner functions, `literally`, and references to release.
_UNUSED_PASSES = ("with_lifting", "inline_closure", "literal", "annotate", "ir_legalization")


class _CachedOperator(types.Function):
    """An operator that tries its many overloads once for each kind of arguments."""

    def get_call_type(self, context: Any, arguments: Any, keywords: Any) -> Any:
        return self._resolve(getattr(context, "shared", context), *arguments, **keywords)

    @functools.cache  # noqa: B019 (each of these lasts as long as the process)
    def _resolve(self, context: Any, /, *arguments: Any, **keywords: Any) -> Any:
        return super().get_call_type(context, arguments, keywords)


register_model(_CachedOperator)(models.OpaqueModel)


class _TypingContext:
    """Wraps Numba's `shared` typing context. Its cached operators take a quarter off compiling."""

    def __init__(self, shared: Any) -> None:
        self.shared = shared

    def __getattr__(self, name: str) -> Any:
        return getattr(self.shared, name)

    def resolve_value_type(self, value: Any) -> Any:
        kind = self.shared._lookup_global(value)
        if type(kind) is types.Function:
            return _CachedOperator(kind.templates)
        return self.shared.resolve_value_type(value)


def _unsigned(index: Any) -> Any:
    if isinstance(index, types.BaseTuple):
        return types.BaseTuple.from_types([_unsigned(one) for one in index])
    return types.uintp if isinstance(index, types.Integer) else index


class _UnsignedIndices(_TypingContext):
    """Types array indices as unsigned. Checking for negative ones costs a seventh of the speed."""

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        if function in (operator.getitem, operator.setitem):
            function = self.resolve_value_type(function)
            target, index, *value = arguments
            if isinstance(target, types.Array):
                arguments = target, _unsigned(index), *value
        return self.shared.resolve_function_type(function, arguments, keywords)

    def resolve_setitem(self, *arguments: Any) -> Any:
        return self.resolve_function_type(operator.setitem, arguments, {})


class _KernelLibrary(codegen.JITCodeLibrary):
    """Code that is optimised once, when whole. Numba's earlier passes serve reference counts."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"  # so that calls to a helper need no check for errors
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


def _keep_loops_plain(function: Any) -> None:
    """Tell LLVM not to vectorise or partly unroll a function's loops, which slows short ones."""
    add_metadata = function.module.add_metadata
    one = ir.IntType(32)(1)
    hints = [
        add_metadata(["llvm.loop.vectorize.width", one]),
        add_metadata(["llvm.loop.interleave.count", one]),
        add_metadata(["llvm.loop.unroll.runtime.disable"]),
    ]
    loop = add_metadata([function.name])
    loop.operands = loop, *hints  # LLVM wants a loop's metadata to begin with itself
    for block in function.blocks:
        block.terminator.set_metadata("llvm.loop", loop)


class _HelperLibrary(_KernelLibrary):
    """Code that is linked, optimised and assembled only as a part of the kernels that call it."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.is_declaration:
                continue
            if has_short_loops(self.source.__module__):
                _keep_loops_plain(function)
            if hasattr(self.source, "is_never_inlined"):
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def set_env(self, *arguments: Any) -> None:
        pass

    def get_pointer_to_function(self, name: str) -> int:
        # With no machine code there is no address to find or to write to.
        self._finalized = True
        self._codegen = self
        return 0

    def _get_module_for_linking(self) -> Any:
        own_module = codegen.JITCodeLibrary._get_module_for_linking
        whole = own_module(self).clone()
        called = list(dict.fromkeys(self._linking_libraries))
        for library in called:
            whole.link_in(own_module(library), preserve=True)
            called += [one for one in library._linking_libraries if one not in called]
        return whole


class _Compiler(compiler.Compiler):
    """Compiles with the libraries and typing contexts above."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        announce_compiling()
        state = self.state
        self._is_ours = is_ours(function.__module__)
        library = _HelperLibrary if state.flags.no_cpython_wrapper else _KernelLibrary
        state.library = library(state.targetctx.codegen(), function.__name__)
        state.library.source = function
        state.library.enable_object_caching()
        state.targetctx = state.targetctx.subtarget(typing_context=_TypingContext(state.typingctx))
        typing_context = _UnsignedIndices if self._is_ours else _TypingContext
        state.typingctx = typing_context(state.typingctx)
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
    """A function that is compiled only into its callers."""

    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        # Or it would be compiled again for each narrow type, and for each constant.
        wide = [
            types.int64 if is_narrow(kind) else kind for kind in map(types.unliteral, arguments)
        ]
        return super().get_call_template(wide, keywords)

    def __call__(self, *arguments: Any) -> None:
        raise TypeError(f"only compiled code can call {self.__name__}")


def compile_kernel(function: Callable[..., Any], source: Callable[..., Any] | None = None) -> Any:
    """Return a function that Python can call. It is cached under the name of `source`, if given."""
    compiled = numba.njit(nogil=True, pipeline_class=_Compiler, **_OPTIONS)(function)
    # Numba raises where no folder is writable; each process then compiles for itself.
    with contextlib.suppress(RuntimeError, OSError):
        compiled._cache = Cache(source or function)
    return compiled


def awaits_caching(compiled: Any) -> bool:
    """Whether a kernel has a cache on disk, and is not in it yet."""
    cache = getattr(compiled, "_cache", None)
    return isinstance(cache, Cache) and cache.is_empty()


def compile_helper(function: Callable[..., Any], inline: bool | None) -> Any:
    """Return a function that compiled code can call. With `inline=None`, LLVM decides on that."""
    if inline is False:
        vars(function)["is_never_inlined"] = True
    options = {"nopython": True, "no_cpython_wrapper": True, "forceinline": bool(inline)}
    return _Helper(function, {}, _OPTIONS | options, _Compiler)


def llvm_code(function: Callable[..., Any], kinds: tuple[Any, ...]) -> tuple[str, str]:
    """Return a function with all that it calls as LLVM code, and its name there.

    The code is not optimised yet, so nothing in it is particular to this CPU.
    """
    compiled = compile_helper(function, inline=True)
    with global_compiler_lock:
        compiled.compile(kinds)
        result = compiled.overloads[kinds]
        return str(result.library._get_module_for_linking()), result.fndesc.llvm_func_name
