"""The kernels' disk cache. It builds on Numba's internals, hence the bound on Numba's version."""

import ast
import contextlib
import functools
import hashlib
import pickle
import sys
from collections.abc import Callable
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


class Cache(caching.FunctionCache):
    """One file for each signature, replaced whole, under a checksum that covers its source too.

    Numba's own index and data are written apart, and watch only the file of the function itself.
    A kernel that cannot be read or kept compiles again.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._stem = f"{function.__module__}.{function.__name__}.{sys.implementation.cache_tag}"
        self._made_from = f"{_fingerprint(function.__module__)} {numba.__version__}".encode()

    def _path(self, signature: Any, codegen: Any) -> Path:
        key = hashlib.sha256(str((signature, codegen.magic_tuple())).encode()).hexdigest()[:16]
        return Path(self.cache_path, f"{self._stem}.{key}.nbc")

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(self._made_from + code).digest()

    def _read(self, path: Path) -> bytes:
        with contextlib.suppress(OSError):
            content = path.read_bytes()
            if content[:32] == self._checksum(content[32:]):
                return content[32:]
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
