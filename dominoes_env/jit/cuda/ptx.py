"""Compiles a kernel to PTX, the assembly language that NVIDIA's driver takes. It needs no GPU."""

import functools
import re
from collections.abc import Callable

import llvmlite.binding as llvm

from dominoes_env.errors import DominoesError
from dominoes_env.jit.cuda.cache import cached
from dominoes_env.jit.cuda.entry import entry_code
from dominoes_env.jit.cuda.parameters import Signature

_TRIPLE = "nvptx64-nvidia-cuda"
_OLDEST_GPU = "sm_70"  # the driver compiles its PTX for any later one
# LLVM leaves these to the C library, and ends the process where a target has none.
_LIBRARY_MATH = re.compile(r"llvm\.(a?(sin|cos|tan)|exp(?!ect|erimental)|log|pow|ldexp|frexp|modf)")


def _require_self_contained(module: llvm.ModuleRef, kernel: str) -> None:
    if any(variable.is_declaration for variable in module.global_variables):
        raise DominoesError(
            f"the kernel {kernel} cannot run on a GPU, since it reads a global array that is not "
            "contiguous, or has over a million bytes. Pass that as an argument"
        )
    called = [function.name for function in module.functions if function.is_declaration]
    missing = [name for name in called if _LIBRARY_MATH.match(name) or not name.startswith("llvm.")]
    if missing:
        raise DominoesError(
            f"the kernel {kernel} cannot run on a GPU, which has no {', '.join(missing)}. "
            "Work that out in torch, and pass the result as an argument"
        )


def _compile(function: Callable[..., None], signature: Signature) -> bytes:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(_TRIPLE).create_target_machine(_OLDEST_GPU, opt=3)
    module = llvm.parse_assembly(entry_code(function, signature), llvm.create_context())
    module.triple, module.data_layout = _TRIPLE, str(machine.target_data)
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(3))
    builder.getModulePassManager().run(module, builder)
    _require_self_contained(module, function.__name__)
    return str(machine.emit_assembly(module)).encode()


def ptx_of(function: Callable[..., None], signature: Signature) -> bytes:
    """Return the PTX that runs `function(row, *arguments)` on one thread for each row."""
    return cached(function, signature, "ptx", functools.partial(_compile, function, signature))
