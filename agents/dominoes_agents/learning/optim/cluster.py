"""Data parallelism: processes that average their gradients."""

import contextlib
import importlib
import itertools
import os
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch import Tensor, distributed, nn

from dominoes_agents.networks.pytorch.devices import resolve_device
from dominoes_env import DominoesError

_run_numbers = itertools.count()


def rank() -> int:
    """This process's number in a group that the user made, or under `torchrun`; else 0."""
    if distributed.is_initialized():
        return distributed.get_rank()
    return int(os.environ.get("RANK", "0")) if distributed.is_torchelastic_launched() else 0


def is_launched() -> bool:
    """Whether this process is one of several that train together, or will."""
    return distributed.is_initialized() or distributed.is_torchelastic_launched()


def _join(device: torch.device, store: Any, own_rank: int, processes: int) -> None:
    """Make the process group, whose members find each other in `store`."""
    # PyTorch would import this later, and its default arguments would then hold the group.
    importlib.import_module("torch.distributed.nn")
    # With no backend named, a machine with a GPU would get none for CPU tensors.
    on_gpus = device.type == "cuda" and distributed.is_nccl_available()
    backend = "cpu:gloo,cuda:nccl" if on_gpus else "gloo"
    distributed.init_process_group(backend, store=store, rank=own_rank, world_size=processes)


def _join_under_torchrun(device: torch.device) -> None:
    store, own_rank, processes = next(distributed.rendezvous("env://"))  # type: ignore[attr-defined]
    # The launcher's store still has the addresses of a program's earlier runs.
    own_part = distributed.PrefixStore(f"run-{next(_run_numbers)}", store)  # type: ignore[attr-defined]
    _join(device, own_part, own_rank, processes)


@contextlib.contextmanager
def joined(device: torch.device) -> Iterator[None]:
    """Under `torchrun`, be part of a process group. One that the user made is used as it is."""
    if launched := distributed.is_torchelastic_launched() and not distributed.is_initialized():
        _join_under_torchrun(device)
    try:
        yield
    finally:
        if launched:  # or one of Gloo's threads, still at work when Python exits, aborts it
            distributed.destroy_process_group()


def require_a_gpu_each(device: str, processes: int) -> None:
    if resolve_device(device).type != "cuda":
        return
    if device != "cuda" or processes > torch.cuda.device_count():
        raise DominoesError(
            "each process takes a GPU of its own, so --processes needs plain --device cuda, and "
            f"can be at most {torch.cuda.device_count()} here"
        )


@contextlib.contextmanager
def local_group(folder: Path, own_rank: int, processes: int, device: str) -> Iterator[None]:
    """Be one of some processes that meet in a private `folder`, and share this machine's cores."""
    loopback = socket.if_nameindex()[0][1]
    with mock.patch.dict(os.environ, GLOO_SOCKET_IFNAME=loopback, NCCL_SOCKET_IFNAME=loopback):
        store = distributed.FileStore(str(folder / "store"), processes)  # type: ignore[attr-defined]
        _join(torch.device(device), store, own_rank, processes)
        usual_threads = torch.get_num_threads()
        torch.set_num_threads(max(usual_threads // processes, 1))
        try:
            yield
        finally:
            torch.set_num_threads(usual_threads)
            distributed.destroy_process_group()


def total(*numbers: float) -> list[float]:
    """Each number summed over the processes."""
    if not distributed.is_initialized():
        return list(numbers)
    has_cpu = "cpu:" in distributed.get_backend_config()  # a user's group may have NCCL alone
    device = torch.device("cpu") if has_cpu else resolve_device("cuda")
    sums = torch.tensor(numbers, dtype=torch.float64, device=device)
    distributed.all_reduce(sums)
    return sums.tolist()


def mean(number: Tensor) -> Tensor:
    """A number's mean over the processes.

    Taken on the CPU, it fails at once if another process has stopped. A GPU would wait for it.
    """
    if not distributed.is_initialized():
        return number
    return torch.tensor(total(number.item())[0] / distributed.get_world_size())


def copy_from_first(module: nn.Module) -> None:
    """Give every process the first one's weights."""
    if distributed.is_initialized():
        for tensor in module.state_dict().values():
            distributed.broadcast(tensor, 0)


def average_gradients(parameters: Sequence[Tensor]) -> None:
    """In one exchange. A parameter that only some processes have used counts as 0 in the others."""
    if not distributed.is_initialized():
        return
    gradients = [torch.zeros_like(one) if one.grad is None else one.grad for one in parameters]
    used = gradients[0].new_tensor([one.grad is not None for one in parameters])
    flat = torch.cat([*(one.to_dense().flatten() for one in gradients), used])
    distributed.all_reduce(flat)
    flat /= distributed.get_world_size()
    *means, used = flat.split([*map(torch.numel, gradients), len(used)])
    for parameter, mean, share in zip(parameters, means, used.tolist(), strict=True):
        parameter.grad = (
            torch.empty_like(parameter).copy_(mean.view(parameter.shape)) if share else None
        )
