"""Runs Python code in a process of its own."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

HERE = Path(__file__).resolve().parents[1]
# Linux only. A child's `ru_maxrss` would not do: it starts from its parent's.
PRINT_PEAK_MB = """
print(int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024 / 1e6)
"""


def importing_from(checkout: Path) -> dict[str, str]:
    """The environment variable with which a process imports a checkout's packages."""
    return {"PYTHONPATH": os.pathsep.join([str(checkout), str(checkout / "agents")])}


@contextlib.contextmanager
def python(code: str, **variables: str) -> Iterator[subprocess.Popen[str]]:
    """Start code in an empty folder, with pipes to and from it, and end it on leaving."""
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [sys.executable, "-c", code],
            cwd=folder,
            env=os.environ | variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process,
    ):
        try:
            yield process
        finally:
            process.kill()


def run_python(code: str, empty_cache: bool = False) -> tuple[float, str]:
    """Run code in an empty folder. Return the seconds that it took, and what it printed."""
    with tempfile.TemporaryDirectory() as folder:
        cache = {"NUMBA_CACHE_DIR": str(Path(folder, "cache"))} if empty_cache else {}
        command = [sys.executable, "-c", code]
        start = time.perf_counter()
        done = subprocess.run(
            command, cwd=folder, env=os.environ | cache, capture_output=True, text=True
        )
        seconds = time.perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"this code failed:\n{code}\n{done.stderr}")
    return seconds, done.stdout


def seconds_of(code: str, empty_cache: bool = False) -> float:
    """The seconds that a new process takes to run some code."""
    return run_python(code, empty_cache)[0]
