"""Checkpoints as torch's tensors."""

from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor, nn

from dominoes_agents.networks.checkpoints import Checkpoint, Header, open_checkpoint
from dominoes_env import Array
from dominoes_env.files import write_file


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def section(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The inverse of `prefixed`."""
    start = f"{prefix}."
    return {name[len(start) :]: one for name, one in tensors.items() if name.startswith(start)}


def plain_name(name: str) -> str:
    """A tensor's name without the wrappers that `torch.compile` puts around modules."""
    return name.replace("_orig_mod.", "")


def weights_of(module: nn.Module) -> dict[str, Tensor]:
    """Its `state_dict`, with the same names whether or not parts of it are compiled."""
    return {plain_name(name): tensor for name, tensor in module.state_dict().items()}


def load_weights(module: nn.Module, weights: Mapping[str, Tensor]) -> None:
    """The inverse of `weights_of`."""
    own_names = {plain_name(name): name for name in module.state_dict()}
    module.load_state_dict({own_names.get(name, name): one for name, one in weights.items()})


def bytes_of(tensor: Tensor) -> Array:
    return tensor.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy()


def write_checkpoint(path: Path, header: Header, tensors: Mapping[str, Tensor]) -> None:
    # Copies, since safetensors refuses tied weights.
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    metadata = header.metadata({name: bytes_of(tensor) for name, tensor in plain.items()})
    write_file(path, safetensors.torch.save(plain, metadata))


def tensors_in(checkpoint: Checkpoint) -> dict[str, Tensor]:
    tensors = safetensors.torch.load(checkpoint.content)
    return {plain_name(name): tensor for name, tensor in tensors.items()}


def read_checkpoint(path: Path) -> tuple[Header, dict[str, Tensor]]:
    checkpoint = open_checkpoint(path)
    return checkpoint.header, tensors_in(checkpoint)
