"""Makes the LLVM code that each thread of a GPU runs: find its row, and call the kernel on it."""

import re
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from numba import types

from dominoes_env.jit.backend import backend
from dominoes_env.jit.cuda.parameters import Signature, unpacker

ENTRY = "rows"
"""The name of the function that a launch calls. Its one parameter is the block of arguments."""
THREADS_A_BLOCK = 64

_ENTRY_CODE = """
define ptx_kernel void @{entry}([{words} x i64] %given) {{
  %block = alloca [{words} x i64], align 8
  %unused = alloca ptr, align 8
  %count = extractvalue [{words} x i64] %given, 0
  %block_index = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %thread_index = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %wide_block_index = zext i32 %block_index to i64
  %wide_thread_index = zext i32 %thread_index to i64
  %first_row = mul i64 %wide_block_index, {threads}
  %row = add i64 %first_row, %wide_thread_index
  %has_row = icmp slt i64 %row, %count
  br i1 %has_row, label %work, label %done
work:
  store [{words} x i64] %given, ptr %block, align 8
  ; Numba's functions first take the places for a result and for an exception.
  call i32 @"{do_row}"(ptr %unused, ptr %unused, i64 %row, ptr %block) alwaysinline
  br label %done
done:
  ret void
}}
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @copy_by_words(ptr, ptr, i64)
"""
_RUNTIME = """
; The plain backend counts references, but nothing in a kernel owns its memory.
define void @NRT_incref(ptr %owner) { ret void }
define void @NRT_decref(ptr %owner) { ret void }

; For eight bytes or more, between aligned addresses.
define void @copy_by_words(ptr %target, ptr %source, i64 %bytes) alwaysinline {
start:
  %in_words = and i64 %bytes, -8
  br label %loop
loop:
  %offset = phi i64 [0, %start], [%next, %loop]
  %from = getelementptr i8, ptr %source, i64 %offset
  %to = getelementptr i8, ptr %target, i64 %offset
  %word = load i64, ptr %from, align 8
  store i64 %word, ptr %to, align 8
  %next = add i64 %offset, 8
  %has_more = icmp ult i64 %next, %in_words
  br i1 %has_more, label %loop, label %rest
rest:
  %rest_from = getelementptr i8, ptr %source, i64 %in_words
  %rest_to = getelementptr i8, ptr %target, i64 %in_words
  %rest_bytes = and i64 %bytes, 7
  call void @llvm.memcpy.p0.p0.i64(ptr %rest_to, ptr %rest_from, i64 %rest_bytes, i1 false)
  ret void
}
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
"""
# What is only for a CPU, and what takes its place.
_REWRITES = {
    r"^target .*$": "",
    r"^.*call void @llvm\.prefetch.*$": "",
    r"\bnoinline\b": "alwaysinline",
    # Numba aligns a table of records to one byte, and a GPU faults on a field that is not aligned.
    r"^(@.* constant .*), align [124]$": r"\1, align 8",
    # LLVM would make a long copy one byte at a time, however it is aligned.
    r"@llvm\.memcpy\S*(\(.* align 8 .* align 8 .*, i64 \d{3,}), i1 false\)": r"@copy_by_words\1)",
    # These hold addresses in this process. Left undefined, they show if the kernel needs one.
    r"^(@numba\.dynamic\.globals\S*) = .*$": r"\1 = external global ptr",
}


def _row_code(function: Callable[..., None], signature: Signature) -> tuple[str, str]:
    """Return the LLVM code of `do_row(row, block)`, and that function's name in it."""
    for_row, unpack = backend.compile_helper(function, inline=True), unpacker(signature)

    def do_row(row: int, block: Any) -> None:
        for_row(row, *unpack(block))

    return backend.llvm_code(do_row, (types.int64, types.CPointer(types.int64)))


def entry_code(function: Callable[..., None], signature: Signature) -> str:
    """Return a whole LLVM module, for no target yet, whose `ENTRY` runs one row of a kernel."""
    code, do_row = _row_code(function, signature)
    for pattern, replacement in _REWRITES.items():
        code = re.sub(pattern, replacement, code, flags=re.MULTILINE)
    code += _ENTRY_CODE.format(
        entry=ENTRY, words=signature.words, threads=THREADS_A_BLOCK, do_row=do_row
    )
    context = llvm.create_context()
    module = llvm.parse_assembly(code, context)
    module.link_in(llvm.parse_assembly(_RUNTIME, context))
    for member in (*module.functions, *module.global_variables):
        if member.name != ENTRY and not member.is_declaration:
            member.linkage = "internal"  # so that what is unused is dropped
    module.verify()
    return str(module)
