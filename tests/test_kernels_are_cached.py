"""A kernel with no disk cache still works, but compiles again in every process."""

import importlib
import pkgutil

from numba.core.caching import NullCache
from numba.core.dispatcher import Dispatcher

import dominoes_agents
import dominoes_env


def test_every_kernel_has_a_disk_cache():
    modules = [
        importlib.import_module(module.name)
        for package in (dominoes_env, dominoes_agents)
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        if not module.name.endswith("__main__")
    ]
    caches = {
        f"{member.__module__}.{member.__name__}": member._cache
        for module in modules
        for member in vars(module).values()
        if isinstance(member, Dispatcher)
    }
    assert "dominoes_agents.arena.matches._advance" in caches
    assert [name for name, cache in caches.items() if isinstance(cache, NullCache)] == []
