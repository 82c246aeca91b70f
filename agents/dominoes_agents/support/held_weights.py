"""Finds the weights inside a user's agent that does not declare them."""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

from dominoes_env import Array

# Deep enough for a searcher whose guide wraps a method of an object that holds a network.
_DEEPEST = 6
# A longer list is taken for data, such as a replay buffer, and is not searched.
_LARGEST_ENSEMBLE = 100


def held_weights(thing: Any, declares: Callable[[Any], bool]) -> Iterator[tuple[str, Array]]:
    """Yield the named weights of the torch modules that can be reached from `thing`.

    An object for which `declares` is true is asked for its `named_weights` instead.
    """
    torch = sys.modules.get("torch")  # if nobody has imported it, nobody holds a module
    modules = torch.nn.Module if torch else ()

    def has_weights(candidate: Any) -> bool:
        return declares(candidate) or issubclass(type(candidate), modules)

    for held in _find_reachable(thing, has_weights):
        yield from held.named_weights() if declares(held) else _tensor_bytes(held)


def _tensor_bytes(module: Any) -> Iterator[tuple[str, Array]]:
    """Yield a module's tensors as bytes, since NumPy lacks some of torch's types."""
    torch = sys.modules["torch"]
    tensors = module.state_dict().items()
    # The names are the same whether or not `torch.compile` has wrapped a part of the module.
    for name, tensor in sorted((name.replace("_orig_mod.", ""), one) for name, one in tensors):
        if torch.is_tensor(tensor) and not (torch.nn.parameter.is_lazy(tensor) or tensor.is_meta):
            plain = tensor.dequantize() if tensor.is_quantized else tensor.to_dense()
            yield name, plain.cpu().contiguous().reshape(-1).view(torch.uint8).numpy()


def _find_reachable(thing: Any, wanted: Callable[[Any], bool]) -> Iterator[Any]:
    """Yield the wanted objects that `thing` refers to, each once and the nearest first."""
    layer = [thing]
    seen: dict[int, Any] = {}
    for _ in range(_DEEPEST):
        fresh = {id(one): one for one in layer if id(one) not in seen}
        seen |= fresh
        layer = []
        for one in fresh.values():
            if wanted(one):
                yield one
            else:
                with contextlib.suppress(Exception):  # a user's proxy may fail at any question
                    layer += _references(one)


def _references(thing: Any) -> list[Any]:
    """Return the objects that `thing` refers to directly."""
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
