"""Data parallelism under `torchrun`. In a lone process every call here does nothing."""

import contextlib
import gc
import importlib
import itertools
import operator
import os
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import distributed, nn

from dominoes_env import DominoesError

_run_numbers = itertools.count()
_wrappers: dict[nn.Module, nn.parallel.DistributedDataParallel] = {}
"""Kept here alone, since each one holds the process group."""


def rank() -> int:
    return int(os.environ.get("RANK", "0")) if distributed.is_torchelastic_launched() else 0


def resolve_device(name: str) -> torch.device:
    """The device, tried out. Under `torchrun`, plain `cuda` is this process's own card."""
    try:
        device = torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if name == "cuda" else name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise DominoesError(f"cannot use device {name!r}: {str(error).splitlines()[0]}") from None
    return device


def _join(device: torch.device) -> None:
    # PyTorch would import this later, and its default arguments would then hold the group.
    importlib.import_module("torch.distributed.nn")
    # With no backend named, a machine with a GPU would get none for CPU tensors.
    on_cards = device.type == "cuda" and distributed.is_nccl_available()
    store, own_rank, processes = next(distributed.rendezvous("env://"))  # type: ignore[attr-defined]
    distributed.init_process_group(
        "cpu:gloo,cuda:nccl" if on_cards else "gloo",
        # The launcher's store still has the addresses of a program's earlier runs.
        store=distributed.PrefixStore(f"run-{next(_run_numbers)}", store),  # type: ignore[attr-defined]
        rank=own_rank,
        world_size=processes,
    )


@contextlib.contextmanager
def joined(device: torch.device) -> Iterator[None]:
    if launched := distributed.is_torchelastic_launched():
        _join(device)
    try:
        yield
    finally:
        # Gloo's threads end only once nothing holds the group, and one that is still
        # at work when Python exits aborts the process.
        _wrappers.clear()
        if launched:
            gc.collect()  # the wrappers are in reference cycles
            distributed.destroy_process_group()


def total(*numbers: float) -> list[float]:
    """Each number summed over the processes."""
    sums = torch.tensor(numbers, dtype=torch.float64)
    if distributed.is_initialized():
        distributed.all_reduce(sums)
    return sums.tolist()


class _Caller(nn.Module):
    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, module: nn.Module, *inputs: Any) -> Any:
        return module(*inputs)


def shared(module: nn.Module, may_idle: bool = False) -> Callable[..., Any]:
    """What calls the module, or one with its parameters, with gradients averaged over processes.

    Call it with the module, and then the inputs. Some parameters `may_idle`.
    """
    if distributed.is_initialized():
        _wrappers[module] = nn.parallel.DistributedDataParallel(
            _Caller(module), find_unused_parameters=may_idle
        )
    return lambda *arguments: _wrappers.get(module, operator.call)(*arguments)
