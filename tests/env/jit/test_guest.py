"""We are a guest in the user's process, and leave it as we found it."""

import numpy as np
import pytest
from numba.core.caching import NullCache

from dominoes_env.jit import kernel, sources
from helpers import start_python

OWN_NUMBA = """
import numba
import numpy as np

@numba.njit
def last(values):
    return values[-1]

@numba.experimental.jitclass([("values", numba.int64[:])])
class Stack:
    def __init__(self, values):
        self.values = values

    def top(self):
        return self.values[-1]

tail = np.arange(10)[5:]
print(last(tail), Stack(tail).top())
"""
WATCH_THE_PROCESS = """
import gc, mimetypes, os, random, signal, sys, warnings
import gymnasium, numba, numpy as np, pettingzoo, rich.style, scipy.stats
from numba.core import event
from numba.np import arrayobj

def settings():
    return {
        "environment": dict(os.environ),
        "path": list(sys.path),
        "warnings": list(warnings.filters),
        "collector": (gc.isenabled(), gc.get_threshold()),
        "signals": [signal.getsignal(one) for one in (signal.SIGINT, signal.SIGTERM)],
        "chance": (random.getstate(), np.random.get_state()[1].tolist()),
        "indexing": arrayobj.fix_integer_index,
        "listeners": list(event._registered["numba:compile"]),
    }

def check(*names):
    changed.update(name for name in names or before if settings()[name] != before[name])

numba.njit(lambda: 0)()
before, changed = settings(), set()
import dominoes_agents.arena, dominoes_env
from dominoes_env.engine import streams
from dominoes_env.jit import kernel

@numba.extending.overload(check)
def _while_compiling():
    check("collector", "indexing")
    return lambda: 0

def draw(stream):
    return streams.random_below(stream[0], 6) + check()

draw.__module__ = streams.__name__
kernel(draw)(np.zeros(1, streams.STREAM))
dominoes_agents.arena.run_arena(["heavy", "random"], dominoes_env.Rules.preset(), 4)
env = dominoes_env.env(render_mode="rgb_array")
env.reset(), env.render(), check()
print(sorted(changed))
"""


def output_of(code, folder=None):
    printed, errors = (process := start_python("-c", code, cwd=folder)).communicate(timeout=600)
    assert process.returncode == 0, errors
    return printed.strip()


def test_a_users_numba_code_compiles_as_without_us_whatever_its_module_is_called(tmp_path):
    (tmp_path / "dominoes_agents_mine.py").write_text(OWN_NUMBA)
    assert output_of("import dominoes_env, dominoes_agents_mine", tmp_path) == "9 9"


def test_importing_compiling_and_playing_change_no_setting_of_the_process():
    assert output_of(WATCH_THE_PROCESS) == "[]"


@pytest.mark.parametrize(("module", "found"), [("dominoes_env.tiles", 4), (__name__, 9)])
def test_only_our_own_kernels_skip_the_check_for_counting_from_the_end(module, found):
    def swap(values, grid, index):
        before, grid[0, index] = values[index], -1
        return before

    swap.__module__, whole = module, np.arange(10)
    compiled = kernel(swap)
    compiled._cache = NullCache()
    assert compiled(whole[5:], whole[None, 5:], -1) == found
    assert whole.tolist().index(-1) == found


def test_a_module_is_ours_by_its_package_and_not_by_how_its_name_begins():
    assert all(map(sources.is_ours, ["dominoes_env", "dominoes_agents.bots.kernels"]))
    assert not any(map(sources.is_ours, ["dominoes_agents_mine", "dominoes_env2.engine", None]))
