"""What the user's installation lacks, or has switched off, is named."""

import os
import subprocess
import sys
import tomllib

import pytest

import dominoes_env
from docs_helpers import ROOT, read


def test_only_the_window_needs_pygame_and_it_says_so(monkeypatch):
    project = tomllib.loads(read(ROOT / "pyproject.toml"))["project"]
    assert not [name for name in project["dependencies"] if name.startswith("pygame")]
    monkeypatch.setitem(sys.modules, "pygame", None)
    monkeypatch.delitem(sys.modules, "dominoes_env.render.window", raising=False)
    env = dominoes_env.env(render_mode="rgb_array")
    env.reset(seed=0)
    assert env.render().ndim == 3
    with pytest.raises(dominoes_env.DominoesError, match="pip install pygame-ce"):
        dominoes_env.env(render_mode="human").reset(seed=0)


def test_a_command_without_the_compiler_names_the_variable_in_one_line():
    advise = ["advise", "--leader", "0", "--hand", "63", "55", "41", "20", "33", "61", "10"]
    done = subprocess.run(
        [sys.executable, "-m", "dominoes_agents", *advise],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert line.startswith("dominoes-rl advise: NUMBA_DISABLE_JIT is set")
