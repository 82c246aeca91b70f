"""A kernel with no disk cache still works, but compiles again in every process."""

import importlib
import pkgutil

from numba.core.caching import NullCache
from numba.core.registry import CPUDispatcher

import dominoes_agents
import dominoes_env
from dominoes_env.jit import RowKernel
from dominoes_env.jit.tuned.cache import Cache


def test_every_kernel_has_a_disk_cache():
    modules = [
        importlib.import_module(module.name)
        for package in (dominoes_env, dominoes_agents)
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        if not module.name.endswith("__main__")
    ]
    members = [member for module in modules for member in vars(module).values()]
    caches = {member: member._cache for member in members if type(member) is CPUDispatcher}
    for_rows = [member for member in members if isinstance(member, RowKernel)]
    caches |= {member: Cache(member.function) for member in for_rows}  # it raises if it cannot
    assert 3 < len(for_rows) < len(caches)
    assert [name for name, cache in caches.items() if isinstance(cache, NullCache)] == []
