"""Keeps a kernel's compiled code on disk, in the folder where Numba keeps the CPU's."""

import contextlib
import hashlib
from collections.abc import Callable
from pathlib import Path

import llvmlite
import numba

from dominoes_env.files import write_file
from dominoes_env.jit.backend import backend
from dominoes_env.jit.compiler import require_jit
from dominoes_env.jit.cuda.parameters import Signature
from dominoes_env.jit.sources import fingerprint

_CHECKSUM_BYTES = 32


def cached(
    function: Callable[..., None], signature: Signature, target: str, build: Callable[[], bytes]
) -> bytes:
    """Return the code that `build` made for this `target`, or call it if there is no such code.

    A file starts with a checksum of its code and its source, so a stale or damaged one is replaced.
    """
    require_jit()
    try:
        folder = numba.njit(function, cache=True).stats.cache_path
    except RuntimeError:  # no folder is writable, so each process compiles for itself
        return build()
    variant = f"{signature.numba_type} {backend.__name__} {llvmlite.__version__}"
    key = hashlib.sha256(variant.encode()).hexdigest()[:16]
    path = Path(folder, f"{function.__module__}.{function.__name__}.{key}.{target}")

    def checksum(code: bytes) -> bytes:
        return hashlib.sha256(fingerprint(function.__module__).encode() + code).digest()

    with contextlib.suppress(OSError):
        content = path.read_bytes()
        if content[:_CHECKSUM_BYTES] == checksum(content[_CHECKSUM_BYTES:]):
            return content[_CHECKSUM_BYTES:]
    code = build()
    with contextlib.suppress(OSError):
        write_file(path, checksum(code) + code)
    return code
