"""A kernel with no disk cache still works, but compiles again in every process."""

import importlib
import inspect
import pkgutil

from numba.core.caching import NullCache
from numba.core.registry import CPUDispatcher

import dominoes_agents
import dominoes_env


def test_every_kernel_has_a_disk_cache():
    modules = [
        importlib.import_module(module.name)
        for package in (dominoes_env, dominoes_agents)
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        if not module.name.endswith("__main__")
    ]
    members = [member for module in modules for member in vars(module).values()]
    for_rows = [
        one for one in members if getattr(one, "__qualname__", "") == "for_each_row.<locals>.run"
    ]
    members += [inspect.getclosurevars(run).nonlocals["dispatcher"] for run in for_rows]
    caches = {member: member._cache for member in members if type(member) is CPUDispatcher}
    assert 3 < len(for_rows) < len(caches)
    assert [name for name, cache in caches.items() if isinstance(cache, NullCache)] == []
