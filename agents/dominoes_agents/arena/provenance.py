"""What played under a name: an agent's options, and a digest of its weights."""

import contextlib
import functools
import hashlib
import inspect
import math
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from os import PathLike
from typing import Any

import numpy as np

from dominoes_agents.agent import Agent
from dominoes_agents.options import split_options

# Enough for an agent's function's object's network, with a guide in front.
_DEEPEST = 6
# A longer list is taken for data, such as a replay buffer, and is not searched.
_LARGEST_ENSEMBLE = 100


@dataclass(frozen=True)
class Provenance:
    agent: str
    """Its name or path, without options."""
    options: dict[str, Any]
    """With defaults filled in. An agent among them, such as a guide, has its own provenance."""
    weights: str | None
    """The SHA-256 of the tensors in the torch modules that it holds, if it holds any."""


def provenance_of(agent: Agent, given: Any = None) -> Provenance:
    """`given` is what `load_agent` made the agent from."""
    name, typed = split_options(given) if isinstance(given, str) else (agent.name, {})
    own_seed = {"seed": typed["seed"].read()} if "seed" in typed else {}
    options = _as_json(agent.resolved_options() | own_seed)
    return Provenance(str(given) if isinstance(given, PathLike) else name, options, _digest(agent))


def _as_json(value: Any) -> Any:
    if isinstance(value, Agent):
        return asdict(provenance_of(value))
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, list | tuple):
        return [_as_json(one) for one in value]
    if isinstance(value, dict):
        return {str(key): _as_json(one) for key, one in value.items()}
    if isinstance(value, PathLike) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)
    if isinstance(value, str | int | float | None):
        return value
    return f"<{getattr(value, '__name__', type(value).__name__)}>"


def _digest(agent: Agent) -> str | None:
    """It is of the weights in memory, so every file that holds them gives the same."""
    if (torch := sys.modules.get("torch")) is None:  # bots are spared its slow import
        return None
    tensors = [
        (name, tensor)
        for module in _held(agent, torch.nn.Module)
        for name, tensor in sorted(module.state_dict().items())
        if torch.is_tensor(tensor) and not (torch.nn.parameter.is_lazy(tensor) or tensor.is_meta)
    ]
    digest = hashlib.sha256()
    for name, tensor in tensors:
        plain = tensor.dequantize() if tensor.is_quantized else tensor.to_dense()
        digest.update(name.encode())
        digest.update(plain.cpu().contiguous().reshape(-1).view(torch.uint8).numpy())
    return digest.hexdigest() if tensors else None


def _held(thing: Any, kind: type) -> Iterator[Any]:
    """The objects of some kind that `thing` can reach, each once and the nearest first."""
    layer, seen = [thing], dict[int, Any]()
    for _ in range(_DEEPEST):
        fresh, layer = {id(one): one for one in layer if id(one) not in seen}, []
        seen |= fresh
        for one in fresh.values():
            if issubclass(type(one), kind):
                yield one
            else:
                with contextlib.suppress(Exception):  # a user's proxy may fail at any question
                    layer += _parts(one)


def _parts(thing: Any) -> list[Any]:
    if isinstance(thing, functools.partial):
        return [thing.func, *thing.args, *thing.keywords.values()]
    if inspect.ismethod(thing):
        return [thing.__self__, thing.__func__]
    if inspect.isfunction(thing):
        used = inspect.getclosurevars(thing)
        return [*used.nonlocals.values(), *used.globals.values(), *(thing.__defaults__ or ())]
    if inspect.ismodule(thing) or inspect.isclass(thing):
        return []
    if not isinstance(thing, list | tuple | dict):
        return list(getattr(thing, "__dict__", {}).values())
    members = thing.values() if isinstance(thing, dict) else thing
    return list(members) if len(members) <= _LARGEST_ENSEMBLE else []
