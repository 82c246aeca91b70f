"""Checks of a kernel's PTX that need no GPU."""

import re
import shutil
import subprocess

from dominoes_env.jit.cuda.ptx import ptx_of


def checked_ptx(kernel, signature):
    """The PTX, which needs nothing from outside and takes the block that Python packs."""
    text = ptx_of(kernel.function, signature).decode()
    assert f".param .align 8 .b8 rows_param_0[{signature.block.size}]" in text
    assert ".extern" not in text
    assert ".const" not in text  # threads that read different constants take turns
    assert "fma." not in text  # it would round otherwise than the CPU
    return text


def assemble(text, folder):
    """An H100 thread's registers, and its bytes of stack and of spills. None without `ptxas`."""
    if not shutil.which("ptxas"):
        return None
    (folder / "kernel.ptx").write_text(text)
    command = ["ptxas", "--verbose", "--gpu-name=sm_90", "kernel.ptx"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    units = {"registers": "registers", "stack": "bytes stack frame", "spills": "bytes spill stores"}
    return {
        name: max(map(int, re.findall(rf"(\d+) {unit}", done.stderr)))
        for name, unit in units.items()
    }
