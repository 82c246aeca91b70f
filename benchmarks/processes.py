"""Work in a process of its own, which runs this checkout or the last release."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

HERE = Path(__file__).parents[1]
RELEASE = "f57f48c"
# Linux only. A child's `ru_maxrss` would not do: it starts from its parent's.
PRINT_PEAK_MB = """
print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024 / 1e6)
"""
_SERVE = "\nimport sys\nfor _ in sys.stdin:\n    print(rate(), flush=True)"


def release() -> Path:
    """Its source, from this clone's history. It is kept, with the kernels that it compiles."""
    if not (folder := HERE / "build" / RELEASE).is_dir():
        folder.parent.mkdir(exist_ok=True)
        subprocess.run(["git", "clone", "--quiet", "--no-checkout", HERE, folder], check=True)
        subprocess.run(["git", "-C", folder, "checkout", "--quiet", RELEASE], check=True)
    return folder


@contextlib.contextmanager
def python(code: str, checkout: Path = HERE, **variables: str) -> Iterator[subprocess.Popen[str]]:
    """Runs code in an empty folder, and ends it if it has not ended."""
    path = {"PYTHONPATH": os.pathsep.join([str(checkout), str(checkout / "agents")])}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [sys.executable, "-c", code], cwd=folder, env=os.environ | path | variables, **pipes
        ) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def worker(code: str, checkout: Path = HERE) -> Iterator[Callable[[], float]]:
    """Calls the function `rate()` that some code defines, after a first call that compiles."""
    with python(code + _SERVE, checkout) as process:

        def rate() -> float:
            print(file=process.stdin, flush=True)
            return float(process.stdout.readline())

        rate()
        yield rate
