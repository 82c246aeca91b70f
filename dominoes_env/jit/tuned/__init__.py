"""The faster backend, with a compiler pipeline, a disk cache and a thread pool of its own.

It builds on Numba's internals. To admit a new release of Numba, pin it in constraints.txt, raise
the bound in `jit/backend.py` and run the tests.
"""

from dominoes_env.jit.tuned.pipeline import (
    awaits_caching,
    compile_helper,
    compile_kernel,
    llvm_code,
)
from dominoes_env.jit.tuned.threads import compile_loop

__all__ = ["awaits_caching", "compile_helper", "compile_kernel", "compile_loop", "llvm_code"]
