"""Checkpoints as torch's tensors."""

from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from dominoes_agents.policies.checkpoints import Checkpoint, Header, open_checkpoint
from dominoes_env import Array
from dominoes_env.files import write_file


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def section(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The inverse of `prefixed`."""
    start = f"{prefix}."
    return {name[len(start) :]: one for name, one in tensors.items() if name.startswith(start)}


def bytes_of(tensor: Tensor) -> Array:
    return tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()


def write_checkpoint(path: Path, header: Header, tensors: Mapping[str, Tensor]) -> None:
    # Copies, since safetensors refuses tied weights.
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    metadata = header.metadata({name: bytes_of(tensor) for name, tensor in plain.items()})
    write_file(path, safetensors.torch.save(plain, metadata))


def tensors_in(checkpoint: Checkpoint) -> dict[str, Tensor]:
    return safetensors.torch.load(checkpoint.content)


def read_checkpoint(path: Path) -> tuple[Header, dict[str, Tensor]]:
    checkpoint = open_checkpoint(path)
    return checkpoint.header, tensors_in(checkpoint)
