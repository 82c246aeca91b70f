"""What both backends need to know of a kernel's source: whose it is, and whether it has changed."""

import ast
import functools
import hashlib
import sys
from pathlib import Path

import numba

_PACKAGES = ("dominoes_env", "dominoes_agents")
_packages_with_short_loops: set[str] = set()


def is_ours(module: str | None) -> bool:
    """Whether a module belongs to this project."""
    return str(module).partition(".")[0] in _PACKAGES


def declare_short_loops(package: str) -> None:
    """Say that the loops in a package's helpers are too short to gain from being vectorised."""
    _packages_with_short_loops.add(package)


def has_short_loops(module: str) -> bool:
    """Whether `declare_short_loops` was called for a module's package."""
    return module.rpartition(".")[0] in _packages_with_short_loops


@functools.cache
def announce_compiling() -> None:
    """Tell the user, once in a process, why there is a pause."""
    print("dominoes-rl: compiling kernels for this machine...", file=sys.stderr)


@functools.cache
def _read_module(module: str) -> tuple[bytes, list[str]]:
    """Return a module's source, and the modules of ours that it imports from."""
    source = Path(str(sys.modules[module].__file__)).read_bytes()
    names: list[str] = []
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.ImportFrom) and is_ours(statement.module):
            names.append(str(statement.module))
            names += [f"{statement.module}.{alias.name}" for alias in statement.names]
    # A top-level package imports everything, and kernels take nothing from it.
    return source, [name for name in names if name in sys.modules and name not in _PACKAGES]


@functools.cache
def _compiler_source() -> bytes:
    return b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))


@functools.cache
def fingerprint(module: str) -> str:
    """Hash all that a module's kernels are made from.

    That is Numba's version, this package, the module's source, and the source of every module of
    ours that it imports from, however indirectly.
    """
    digest = hashlib.sha256(numba.__version__.encode() + _compiler_source())
    reached = [module]
    for name in reached:
        source, imported = _read_module(name)
        digest.update(source)
        reached += [other for other in dict.fromkeys(imported) if other not in reached]
    return digest.hexdigest()
