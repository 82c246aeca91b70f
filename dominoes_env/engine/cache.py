"""The kernels' disk cache. It builds on Numba's internals, hence the bound on Numba's version."""

import ast
import contextlib
import functools
import hashlib
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

from dominoes_env.files import write_file

_PACKAGES = ("dominoes_env", "dominoes_agents")


def is_ours(module: str | None) -> bool:
    return str(module).partition(".")[0] in _PACKAGES


@functools.cache
def _read_module(module: str) -> tuple[bytes, list[str]]:
    """A module's source, and the modules of ours that it imports from."""
    source = Path(str(sys.modules[module].__file__)).read_bytes()
    named: list[str] = []
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.ImportFrom) and is_ours(statement.module):
            named.append(str(statement.module))
            named += [f"{statement.module}.{alias.name}" for alias in statement.names]
    # A top-level package imports everything, and kernels take nothing from it.
    return source, [name for name in named if name in sys.modules and name not in _PACKAGES]


@functools.cache
def _fingerprint(module: str) -> str:
    """A hash of a module's source and of all of ours that it imports from, however indirectly."""
    digest, reached = hashlib.sha256(), [module]
    for name in reached:
        source, imported = _read_module(name)
        digest.update(source)
        reached += [other for other in dict.fromkeys(imported) if other not in reached]
    return digest.hexdigest()


@dataclass
class _CacheFiles:
    """One file for each signature, replaced whole, under a checksum that covers its source too.

    Numba's own index and data are written apart, and watch only the file of the function itself.
    """

    stem: Path
    fingerprint: str

    def _path(self, key: Any) -> Path:
        signature_and_machine = hashlib.sha256(str(key).encode()).hexdigest()[:16]
        return Path(f"{self.stem}.{signature_and_machine}.nbc")

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(f"{self.fingerprint} {numba.__version__}".encode() + code).digest()

    def load(self, key: Any) -> Any:
        content = self._path(key).read_bytes()
        checksum, code = content[:32], content[32:]
        return pickle.loads(code) if checksum == self._checksum(code) else None

    def save(self, key: Any, compiled: Any) -> None:
        code = serialize.dumps(compiled)
        write_file(self._path(key), self._checksum(code) + code)


class Cache(caching.FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name = f"{function.__module__}.{function.__name__}.{sys.implementation.cache_tag}"
        fingerprint = _fingerprint(function.__module__)
        self._cache_file = _CacheFiles(Path(self.cache_path, name), fingerprint)

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return signature, codegen.magic_tuple()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba's own first imports all that it could compile, a quarter of a warm start.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def _guard_against_spurious_io_errors(self) -> contextlib.suppress:
        return contextlib.suppress(OSError)  # a kernel that cannot be read or kept compiles again
