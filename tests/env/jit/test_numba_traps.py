"""The disk cache, `fork` and torch's threads, each in a process of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dominoes_env
from dominoes_env import TABLES, VectorEnv
from helpers import on_unix

NOTICE = "compiling kernels"
# The kernel reaches `lowest_bit` through two more files, and all compiles in a moment.
PRINT_RANDOM_MOVES = """
import numpy as np
from dominoes_env.engine.batch import CHOICE, sample
from dominoes_env.engine.state import new_games
from dominoes_env import TABLES

choices, actions = np.zeros(50, CHOICE), np.zeros(50, np.int64)
choices["moves"][:, 0], choices["stream"]["state"] = 0b110, range(50)
sample(50, 1, 1, new_games(TABLES["draw-2"], 1), choices, actions)
print(sorted({divmod(action, 7) for action in actions.tolist()}))
"""
both_backends = pytest.mark.parametrize("backend", ["tuned", "plain"], indirect=True)
STEP_A_BATCH = """
from dominoes_env import TABLES, VectorEnv

def checksum():
    envs = VectorEnv(TABLES["draw-2"], 1024, seed=0, threads=2)
    envs.reset()
    return sum(int(envs.step(envs.sample_actions()).observation.sum()) for _ in range(5))
"""


def run_python(code, folder=None, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"}
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=folder,
        env=(inherited if folder else os.environ) | variables,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip(), done.stderr


@pytest.fixture
def backend(request, monkeypatch):
    monkeypatch.setenv("DOMINOES_PLAIN_NUMBA", "1" if request.param == "plain" else "0")


@pytest.fixture
def package_copy(tmp_path):
    source = Path(dominoes_env.__file__).parent
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(source, tmp_path / "dominoes_env", ignore=ignored)


@pytest.fixture(scope="module")
def warm_cache():
    """Compile the batch here, where every later test can use it too."""
    for threads in (1, 2):
        envs = VectorEnv(TABLES["draw-2"], 1024, seed=0, threads=threads)
        envs.reset()
        envs.step(envs.sample_actions())


@both_backends
def test_a_cached_kernel_is_reused_until_a_callee_in_another_file_changes(package_copy, backend):
    moves, messages = run_python(PRINT_RANDOM_MOVES, package_copy.parent)
    assert (moves, messages.count(NOTICE)) == ("[(1, 0), (1, 1)]", 1)
    assert run_python(PRINT_RANDOM_MOVES, package_copy.parent) == (moves, "")
    with (package_copy / "engine" / "streams.py").open("a") as file:
        file.write("@inline\ndef random_below(stream, count):\n    return count - 1\n")
    assert run_python(PRINT_RANDOM_MOVES, package_copy.parent)[0] == "[(1, 1)]"


def test_a_damaged_or_stale_cache_file_compiles_again(package_copy):
    expected, _ = run_python(PRINT_RANDOM_MOVES, package_copy.parent)
    cached = {path: path.read_bytes() for path in package_copy.rglob("*.nb?")}
    for path, content in cached.items():
        path.write_bytes(content[: len(content) // 2])
    moves, messages = run_python(PRINT_RANDOM_MOVES, package_copy.parent)
    assert (moves, NOTICE in messages) == (expected, True)

    # As if a compilation after an edit had been stopped before it could write the machine code.
    with (package_copy / "jit" / "intrinsics.py").open("a") as file:
        file.write("lowest_bit = highest_bit\n")
    run_python(PRINT_RANDOM_MOVES, package_copy.parent)
    for path in package_copy.rglob("*.nbc"):
        path.write_bytes(cached[path])
    assert run_python(PRINT_RANDOM_MOVES, package_copy.parent)[0] == "[(1, 1)]"


def test_kernels_run_where_the_cache_folder_cannot_be_used_after_all(tmp_path):
    lose_folder = "import dominoes_env, os, shutil; cache = os.environ['NUMBA_CACHE_DIR']\n"
    lose_folder += "shutil.rmtree(cache); open(cache, 'w').close()"
    code = lose_folder + PRINT_RANDOM_MOVES
    assert run_python(code, NUMBA_CACHE_DIR=str(tmp_path / "cache"))[0] == "[(1, 0), (1, 1)]"


def test_an_untested_numba_runs_kernels_without_the_backend_that_needs_its_internals():
    newer = "import numba, sys; numba.__version__ = '0.69.0rc1'"
    report = "print('dominoes_env.jit.tuned' in sys.modules)"
    printed, _ = run_python(newer + PRINT_RANDOM_MOVES + report)
    assert printed.splitlines() == ["[(1, 0), (1, 1)]", "False"]


@on_unix
@both_backends
def test_kernels_run_where_no_cache_folder_is_writable(package_copy, backend):
    # A file in a folder's place stops even root, whom permissions do not.
    for folder in ("engine", "jit"):
        blocker = package_copy / folder / "__pycache__"
        blocker.touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME"], str(blocker))
    moves, _ = run_python(PRINT_RANDOM_MOVES, package_copy.parent, **homes)
    assert moves == "[(1, 0), (1, 1)]"
    assert not list(package_copy.parent.rglob("*.nbc"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.usefixtures("warm_cache")
def test_a_forked_child_steps_a_batch_after_its_parent_used_threads():
    code = """
import multiprocessing
before = checksum()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply_async(checksum).get(60) == before == checksum())
"""
    assert run_python(STEP_A_BATCH + code, NUMBA_NUM_THREADS="2")[0] == "True"


@pytest.mark.usefixtures("warm_cache")
def test_the_environments_import_no_torch_and_leave_its_thread_count_alone():
    code = """
import sys
import dominoes_env
env = dominoes_env.env()
env.reset()
env.step(env.last()[0]["action_mask"].argmax())
VectorEnv(TABLES["draw-2"], 4).reset()
print(sorted({"torch", "dominoes_agents", "pygame", "matplotlib"} & set(sys.modules)))

import torch
torch.set_num_threads(1)
torch.ones(100_000).sum()
checksum()
print(torch.get_num_threads())
"""
    assert run_python(STEP_A_BATCH + code, NUMBA_NUM_THREADS="2")[0].split() == ["[]", "1"]
