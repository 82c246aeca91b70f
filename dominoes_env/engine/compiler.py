"""The decorators that compile kernels, and their disk cache."""

import ast
import contextlib
import functools
import hashlib
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event, serialize

from dominoes_env.files import write_file

Function = TypeVar("Function", bound=Callable[..., Any])
_PACKAGES = ("dominoes_env", "dominoes_agents")


@functools.cache
def _read_module(module: str) -> tuple[bytes, list[str]]:
    """A module's source, and the modules of ours that it imports from."""
    source = Path(str(sys.modules[module].__file__)).read_bytes()
    named: list[str] = []
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.ImportFrom) and str(statement.module).startswith(_PACKAGES):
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


class _CacheFiles:
    """One file for each signature, replaced whole, under a checksum that covers its source too.

    Numba's own index and data are written apart, and watch only the file of the function itself.
    """

    def __init__(self, stem: Path, fingerprint: str) -> None:
        self.stem, self.fingerprint = stem, f"{fingerprint} {numba.__version__}".encode()

    def _path(self, key: Any) -> Path:
        signature_and_machine = hashlib.sha256(str(key[:2]).encode()).hexdigest()[:16]
        return Path(f"{self.stem}.{signature_and_machine}.nbc")

    def _checksum(self, code: bytes) -> bytes:
        return hashlib.sha256(self.fingerprint + code).digest()

    def load(self, key: Any) -> Any:
        content = self._path(key).read_bytes()
        checksum, code = content[:32], content[32:]
        return pickle.loads(code) if checksum == self._checksum(code) else None

    def save(self, key: Any, compiled: Any) -> None:
        code = serialize.dumps(compiled)
        write_file(self._path(key), self._checksum(code) + code)


class _Cache(caching.FunctionCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name = f"{function.__module__}.{function.__name__}.{sys.implementation.cache_tag}"
        fingerprint = _fingerprint(function.__module__)
        self._cache_file = _CacheFiles(Path(self.cache_path, name), fingerprint)

    def _guard_against_spurious_io_errors(self) -> contextlib.suppress:
        return contextlib.suppress(OSError)  # a kernel that cannot be read or kept compiles again


class _CompilationNotice(event.Listener):
    """Explains the pause of a first run, once."""

    given = False

    def on_start(self, event: Any) -> None:
        if not self.given and event.data["dispatcher"].__module__.startswith(_PACKAGES):
            self.given = True
            print("dominoes-rl: compiling kernels for this machine...", file=sys.stderr)

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())


def _compile(function: Function, **options: bool) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(
        function
    )
    # Numba raises where no folder is writable; each process then compiles for itself.
    with contextlib.suppress(RuntimeError, OSError):
        compiled._cache = _Cache(function)
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, which spares it all reference counting."""
    return _compile(function, _nrt=False)


def inline(function: Function) -> Function:
    """A `kernel` that is always merged into its callers."""
    return _compile(function, _nrt=False, forceinline=True)


def parallel_kernel(function: Function) -> Function:
    """Compile a function with `prange` loops. Call it only within `threads.borrow`."""
    return _compile(function, parallel=True)
