"""A digest of the source code that a result depends on, so that a stale result is not reused."""

import ast
import hashlib
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

import dominoes_agents
import dominoes_env

_PACKAGES = dominoes_env, dominoes_agents
_STUDY = [Path(__file__).with_name(name) for name in ("algorithms.py", "solving.py")]
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def _files_of(module: str, root: Path) -> Iterator[Path]:
    """Those under `root` that importing the module would run."""
    for part in module.split("."):
        root = root / part
        yield from (one for one in (root.with_suffix(".py"), root / "__init__.py") if one.is_file())


def _imported_by(path: Path, roots: list[Path]) -> Iterator[Path]:
    """It reads the source, and so finds the imports in functions that have not run yet."""
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level, package = getattr(node, "level", 0), getattr(node, "module", None)
            for root in [path.parents[level - 1]] if level else roots:
                for name in node.names:
                    yield from _files_of(f"{package}.{name.name}" if package else name.name, root)


def digest_of_sources(module: str | None = None) -> str:
    """Of both packages, the study, and an imported `module` with what it imports of the user's.

    Installed libraries are left out.
    """
    files = {one for ours in _PACKAGES for one in Path(ours.__path__[0]).rglob("*.py")} | {*_STUDY}
    folders = {Path(entry).absolute() for entry in ("", *sys.path)}
    roots = [folder for folder in folders if not str(folder).startswith(_LIBRARIES)]
    waiting = [Path(str(sys.modules[module].__file__))] if module else []
    while waiting:
        if (path := waiting.pop()) not in files:
            files.add(path)
            if path.suffix == ".py":
                waiting += _imported_by(path, roots)
    digests = {hashlib.sha256(path.read_bytes()).digest() for path in files}
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()[:12]
