"""Checkpoint files: safetensors with a JSON header. Nothing is ever unpickled."""

import hashlib
import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError
from torch import Tensor

from dominoes_agents.learning.config import Algorithm, Inputs
from dominoes_agents.learning.networks import MoveNetwork
from dominoes_env import ENV_VERSION, DominoesError, Rules
from dominoes_env.errors import explain

CHECKPOINT_FORMAT = 1
POLICY_FILE = "policy.safetensors"
_LARGEST_FILE = 2**33


class Header(BaseModel):
    env_version: int = ENV_VERSION
    rules: dict[str, Any]
    algorithm: Algorithm
    inputs: Inputs
    hidden: tuple[int, ...]
    steps: int
    seconds: float
    curve: list[dict[str, Any]] = []
    """The evaluations so far, in a checkpoint that can be resumed."""


def write_atomically(path: Path, content: bytes) -> None:
    """Whenever the process dies, `path` holds either its old content or the new."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)


def _checksum(header: str, tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(header.encode())
    for name, tensor in sorted(tensors.items()):
        digest.update(name.encode() + tensor.reshape(-1).view(torch.uint8).numpy().tobytes())
    return digest.hexdigest()


def prefixed(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": tensor for name, tensor in tensors.items()}


def section(prefix: str, tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """The inverse of `prefixed`."""
    start = f"{prefix}."
    return {name[len(start) :]: one for name, one in tensors.items() if name.startswith(start)}


def write_checkpoint(path: Path, header: Header, tensors: Mapping[str, Tensor]) -> None:
    plain = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    text = header.model_dump_json()
    metadata = {"format": str(CHECKPOINT_FORMAT), "header": text, "sha256": _checksum(text, plain)}
    write_atomically(path, safetensors.torch.save(plain, metadata))


def read_checkpoint(path: Path) -> tuple[Header, dict[str, Tensor]]:
    if not path.is_file():
        raise DominoesError(f"there is no checkpoint {path}")
    if path.stat().st_size > _LARGEST_FILE:
        raise DominoesError(f"{path} is no checkpoint: it has over {_LARGEST_FILE:,} bytes")
    # In one read, since a running training may replace the file at any moment.
    content = path.read_bytes()
    try:
        tensors = safetensors.torch.load(content)
        index = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
        metadata = index.get("__metadata__") or {}
        if "header" not in metadata:
            raise DominoesError(f"{path} is not a dominoes-rl checkpoint")
        if metadata.get("format") != str(CHECKPOINT_FORMAT):
            raise DominoesError(
                f"{path} has checkpoint format {metadata.get('format')}; "
                f"this release reads {CHECKPOINT_FORMAT}"
            )
        if metadata.get("sha256") != _checksum(metadata["header"], tensors):
            raise DominoesError(f"{path} is damaged: its checksum does not match")
        header = Header.model_validate_json(metadata["header"])
    except safetensors.SafetensorError as error:
        raise DominoesError(f"{path} is damaged, or not a safetensors file: {error}") from None
    except ValidationError as error:
        raise DominoesError(f"{path} is damaged: {explain(error)}") from None
    if header.env_version != ENV_VERSION:
        raise DominoesError(
            f"{path} was trained on environment v{header.env_version}, but this is v{ENV_VERSION}"
        )
    return header, tensors


def read_network(path: Path) -> tuple[Header, MoveNetwork]:
    """The policy in a checkpoint or a run folder."""
    header, tensors = read_checkpoint(path / POLICY_FILE if path.is_dir() else path)
    try:
        # On the meta device nothing is allocated, and torch's global random state is left alone.
        with torch.device("meta"):
            network = MoveNetwork(Rules.preset(**header.rules), header.inputs, header.hidden)
        network.load_state_dict(section("policy", tensors), assign=True)
    except RuntimeError:
        raise DominoesError(f"{path} is damaged: its weights do not fit its header") from None
    return header, network.float()
