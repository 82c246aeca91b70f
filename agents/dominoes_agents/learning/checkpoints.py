"""Checkpoint files: safetensors with a JSON header. Nothing is ever unpickled."""

import hashlib
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO

import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError
from torch import Tensor

from dominoes_agents.learning.config import Algorithm, Inputs
from dominoes_agents.learning.encoder import ENCODERS
from dominoes_agents.learning.networks import MoveNetwork, Policy
from dominoes_env import ENV_VERSION, DominoesError, Rules
from dominoes_env.errors import explain
from dominoes_env.files import write_file
from dominoes_env.rules import FILE_FORMATS

_LARGEST_FILE, _LARGEST_INDEX = 2**33, 2**24
_EXPECTED = (
    "expected a run folder of `dominoes-rl train`, or a .safetensors file from one. A torch.save "
    "file is never opened: load it in a module of yours, and give the agent as module:attribute"
)


class Header(BaseModel):
    env_version: int = ENV_VERSION
    rules: dict[str, Any]
    algorithm: Algorithm
    encoder: int = 1
    """Its version, which is written only where it is not 1."""
    inputs: Inputs
    hidden: tuple[int, ...]
    steps: int
    seconds: float
    curve: list[dict[str, Any]] = []
    """The evaluations so far, in a checkpoint that can be resumed."""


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
    text = header.model_dump_json(exclude={"encoder"} if header.encoder == 1 else None)
    metadata = {
        "format": str(Rules.preset(**header.rules).file_format),
        "header": text,
        "sha256": _checksum(text, plain),
    }
    write_file(path, safetensors.torch.save(plain, metadata))


def _read_metadata(path: Path, file: BinaryIO) -> dict[str, str]:
    """From the file's index alone, so that a foreign file is refused before it is read."""
    length = int.from_bytes(file.read(8), "little")
    try:
        index = json.loads(file.read(length if length < _LARGEST_INDEX else 0))
        metadata: dict[str, str] = dict(index.pop("__metadata__", None) or {})
        size = 8 + length + max((tensor["data_offsets"][1] for tensor in index.values()), default=0)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise DominoesError(f"{path} is damaged, or not a safetensors file; {_EXPECTED}") from None
    if not isinstance(metadata.get("header"), str):
        raise DominoesError(f"{path} is not a dominoes-rl checkpoint; {_EXPECTED}")
    if metadata.get("format", "") not in map(str, FILE_FORMATS):
        raise DominoesError(
            f"{path} has checkpoint format {metadata.get('format')}; this release reads 1 and 2"
        )
    if (actual := file.seek(0, io.SEEK_END)) != size:
        raise DominoesError(f"{path} is damaged: it has {actual:,} bytes, and should have {size:,}")
    if size > _LARGEST_FILE:
        raise DominoesError(f"{path} is no checkpoint: it has over {_LARGEST_FILE:,} bytes")
    return metadata


def read_checkpoint(path: Path) -> tuple[Header, dict[str, Tensor]]:
    if not path.is_file():
        raise DominoesError(f"there is no checkpoint {path}")
    # Opened once, since a running training may replace the file at any moment.
    with path.open("rb") as file:
        metadata = _read_metadata(path, file)
        file.seek(0)
        content = file.read()
    try:
        tensors = safetensors.torch.load(content)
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


def read_policy(path: Path) -> tuple[Header, Policy]:
    """The policy in a checkpoint."""
    header, tensors = read_checkpoint(path)
    if header.encoder not in ENCODERS:
        raise DominoesError(f"{path} needs encoder {header.encoder}, which is from a later release")
    encoder = ENCODERS[header.encoder](Rules.preset(**header.rules), header.inputs)
    try:
        # On the meta device nothing is allocated, and torch's global random state is left alone.
        with torch.device("meta"):
            network = MoveNetwork(encoder.width, header.hidden)
        network.load_state_dict(section("policy", tensors), assign=True)
    except RuntimeError:
        raise DominoesError(f"{path} is damaged: its weights do not fit its header") from None
    return header, Policy(encoder, network.float())
