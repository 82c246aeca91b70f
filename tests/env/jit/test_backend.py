"""Which backend compiles, and what the plain one may take from Numba."""

import ast
from pathlib import Path

import pytest

from dominoes_env.jit.backend import is_plain

ROOT = Path(__file__).parents[3]
# The two modules of `numba.core` are those that Numba's manual shows to its users.
PUBLIC = ("numba.types", "numba.extending.", "numba.core.cgutils", "numba.core.event.")


@pytest.mark.parametrize(
    ("version", "variable", "plain"),
    [
        ("0.62.0", "", False),
        ("0.68.1", "0", False),
        ("0.68.1", "1", True),
        ("0.69.0rc1", "", True),
        ("0.100.0", "0", True),
        ("1.0.0", "", True),
        ("0+untagged", "", True),
    ],
)
def test_the_plain_backend_is_for_untested_releases_and_for_those_who_ask(
    version, variable, plain, monkeypatch
):
    monkeypatch.setenv("DOMINOES_PLAIN_NUMBA", variable)
    assert is_plain(version) == plain


def test_the_pinned_numba_gets_the_tuned_backend(monkeypatch):
    monkeypatch.delenv("DOMINOES_PLAIN_NUMBA", raising=False)
    pins = (ROOT / "constraints.txt").read_text().split()
    [version] = [pin.removeprefix("numba==") for pin in pins if pin.startswith("numba==")]
    assert not is_plain(version)


def imported_names(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_only_the_tuned_backend_imports_numbas_internals():
    folders = {
        path.parent
        for package in ("dominoes_env", "agents")
        for path in (ROOT / package).rglob("*.py")
        for name in imported_names(path)
        if name.startswith("numba.") and not name.startswith(PUBLIC)
    }
    assert folders == {ROOT / "dominoes_env" / "jit" / "tuned"}
