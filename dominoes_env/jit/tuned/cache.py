"""The tuned backend's disk cache of compiled kernels."""

import contextlib
import hashlib
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from numba.core import caching, serialize

from dominoes_env.files import write_file
from dominoes_env.jit.sources import fingerprint

_CHECKSUM_BYTES = 32


class Cache(caching.FunctionCache):
    """One file for each signature, replaced whole, under a checksum that covers its source too.

    Numba's own cache writes its index and its data separately, and watches only the file that
    defines the function. A kernel that cannot be read or saved here compiles again.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._stem = f"{function.__module__}.{function.__name__}.{sys.implementation.cache_tag}"
        self._fingerprint = fingerprint(function.__module__).encode()

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = hashlib.sha256(str((signature, codegen.magic_tuple())).encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._stem}.{key}.nbc")

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(self._fingerprint + code).digest()

    def _read(self, path: Path) -> bytes:
        """Return the code in a file, or nothing if the file is missing, damaged or stale."""
        with contextlib.suppress(OSError):
            content = path.read_bytes()
            checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if checksum == self._checksum(code):
                return code
        return b""

    def is_empty(self) -> bool:
        return not any(map(self._read, Path(self.cache_path).glob(f"{self._stem}.*.nbc")))

    def load_overload(self, signature: Any, context: Any) -> Any:
        code = self._read(self._path(signature, context.codegen()))
        return self._impl.rebuild(context, pickle.loads(code)) if code else None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if self._impl.check_cachable(compiled):
            code = serialize.dumps(self._impl.reduce(compiled))
            with contextlib.suppress(OSError):
                self._impl.locator.ensure_cache_path()
                write_file(self._path(signature, compiled.codegen), self._checksum(code) + code)
