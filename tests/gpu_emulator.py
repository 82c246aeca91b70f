"""A GPU's kernels on the CPU: the same entry code and block of arguments, one thread at a time.

It copies two ways in which a GPU differs: a long shift does not wrap around, and an access that is
not aligned as it claims is a fault. The threads run last first, so no test relies on their order.
"""

import ctypes
import functools
import hashlib
import re
from pathlib import Path

import llvmlite.binding as llvm
import torch

from dominoes_agents.networks.pytorch.devices import GpuTensors, Records
from dominoes_env.jit.cuda.cache import cached
from dominoes_env.jit.cuda.entry import ENTRY, THREADS_A_BLOCK, entry_code
from dominoes_env.jit.cuda.parameters import pack

LITTER = 0x5A
"""What each byte of an `empty` buffer holds."""

GRID = """
@block_index = internal global i32 0
@thread_index = internal global i32 0
@misaligned_bits = global i64 0

define i64 @run_grid(ptr %block, i32 %blocks, i32 %threads) {{
start:
  %given = load [{words} x i64], ptr %block, align 1
  %all = mul i32 %blocks, %threads
  store volatile i64 0, ptr @misaligned_bits
  br label %loop
loop:
  %left = phi i32 [%all, %start], [%index, %loop]
  %index = sub i32 %left, 1
  %block_index = udiv i32 %index, %threads
  %thread_index = urem i32 %index, %threads
  store i32 %block_index, ptr @block_index
  store i32 %thread_index, ptr @thread_index
  call void @{entry}([{words} x i64] %given)
  %is_last = icmp eq i32 %index, 0
  br i1 %is_last, label %done, label %loop
done:
  %faults = load volatile i64, ptr @misaligned_bits
  ret i64 %faults
}}
"""
# Each takes the amount's low 32 bits, and shifts everything out if that is over 63.
SHIFT = """
define internal i64 @ptx_{name}(i64 %word, i64 %amount) alwaysinline {{
  %low = and i64 %amount, 4294967295
  %is_long = icmp ugt i64 %low, 63
  %first = select i1 %is_long, i64 63, i64 %low
  %second = zext i1 %is_long to i64
  %partly = {name} i64 %word, %first
  %shifted = {name} i64 %partly, %second
  ret i64 %shifted
}}
"""
ALIGNMENT_CHECK = """
define void @check_alignment(ptr %pointer, i64 %alignment) {
  %address = ptrtoint ptr %pointer to i64
  %stray = urem i64 %address, %alignment
  %before = load i64, ptr @misaligned_bits
  %after = or i64 %before, %stray
  store i64 %after, ptr @misaligned_bits
  ret void
}
"""
ACCESS = re.compile(r"^  (?:\S+ = load|store) .*, ptr (%[^\s,]+), align ([248])\b", re.MULTILINE)


def host_machine():
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(opt=1, jit=True)


def with_threads_of_a_gpu(code, signature):
    """The entry code, and `run_grid`, which calls it for each thread."""
    code = code.replace("ptx_kernel ", "internal ").replace(" addrspace(1)", "")
    code = code.replace("= addrspacecast", "= bitcast")
    code = re.sub(r"(?m)^declare .*@llvm\.nvvm.*$", "", code)
    for register, variable in (("ctaid", "block_index"), ("tid", "thread_index")):
        read = f"call i32 @llvm.nvvm.read.ptx.sreg.{register}.x()"
        code = code.replace(read, f"load i32, ptr @{variable}")
    shift = r"= (shl|lshr|ashr)(?: nuw| nsw| exact)* i64 (\S+), (%[^\s,]+)"
    code = re.sub(shift, r"= call i64 @ptx_\1(i64 \2, i64 \3)", code)
    shifts = "".join(SHIFT.format(name=name) for name in ("shl", "lshr", "ashr"))
    return code + shifts + GRID.format(entry=ENTRY, words=signature.words)


def compile_for_host(function, signature):
    machine = host_machine()
    code = with_threads_of_a_gpu(entry_code(function, signature), signature)
    module = llvm.parse_assembly(code, llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(1))
    builder.getModulePassManager().run(module, builder)
    checked = ACCESS.sub(r"  call void @check_alignment(ptr \1, i64 \2)\n\g<0>", str(module))
    # What the optimiser found out about each function's effects does not hold for the checks.
    checked = re.sub(r"\bmemory\([^)]*\)", "", checked)
    return machine.emit_object(
        llvm.parse_assembly(checked + ALIGNMENT_CHECK, llvm.create_context())
    )


@functools.cache
def load(function, signature):
    """Return `run_grid`. It holds the GIL, since a thread's indices are global variables."""
    version = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]
    target = f"{llvm.get_process_triple()}-{version}.o"
    code = cached(function, signature, target, lambda: compile_for_host(function, signature))
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), host_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    kind = ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_char_p, ctypes.c_int32, ctypes.c_int32)
    run_grid = kind(engine.get_function_address("run_grid"))
    run_grid.engine = engine  # which owns the code
    return run_grid


def run_grid(function, signature, block, blocks, threads):
    if load(function, signature)(block, blocks, threads):
        raise RuntimeError(f"{function.__name__} used a misaligned address, which a GPU refuses")


class EmulatedGpu(GpuTensors):
    launched: set = set()  # noqa: RUF012 (each kernel, with each signature that it ran with)

    def empty(self, shape, dtype, by_column=False):
        buffer = super().empty(shape, dtype, by_column)
        tensor = buffer.raw if isinstance(buffer, Records) else buffer
        torch.empty(0, dtype=torch.uint8).set_(tensor.untyped_storage()).fill_(LITTER)
        return buffer

    def _enqueue(self, kernel, count, arguments):
        if count:
            signature, block = pack(count, arguments)
            self.launched.add((kernel, signature))
            blocks = -(-count // THREADS_A_BLOCK)
            run_grid(kernel.function, signature, block, blocks, THREADS_A_BLOCK)
