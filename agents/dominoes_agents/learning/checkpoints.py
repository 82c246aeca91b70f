"""Checkpoint files: safetensors with a JSON header. Nothing is ever unpickled."""

import hashlib
import io
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, BinaryIO, Literal

import safetensors.torch
import torch
from pydantic import BaseModel, ValidationError
from torch import Tensor

from dominoes_agents.learning.config import Code, Inputs
from dominoes_agents.learning.networks import OwnPolicy, Policy
from dominoes_env import ENV_VERSION, DominoesError, Rules
from dominoes_env.errors import explain
from dominoes_env.files import write_file
from dominoes_env.observation import History, layout_of
from dominoes_env.rules import FILE_FORMATS

Scores = Literal["logits", "values"]
_ADDED_FIELDS = "encoder", "network", "network_options", "history", "own_scores", "mixed"
_LARGEST_FILE, _LARGEST_INDEX = 2**33, 2**24
_EXPECTED = (
    "expected a run folder of `dominoes-rl train`, or a .safetensors file from one. A torch.save "
    "file is never opened: load it in a module of yours, and give the agent as module:attribute"
)


class Header(BaseModel):
    env_version: int = ENV_VERSION
    rules: dict[str, Any]
    algorithm: str
    inputs: Inputs
    hidden: tuple[int, ...]
    steps: int
    seconds: float
    curve: list[dict[str, Any]] = []
    """The evaluations so far, in a checkpoint that can be resumed."""
    # The rest came with format 2, and is written only where it is not as here.
    encoder: int = 1
    network: str | None = None
    """The name of a user's network. It is for messages, and is never imported."""
    network_options: dict[str, Any] = {}
    history: History = False
    own_scores: Scores | None = None
    """What a user's algorithm trains the scores to be."""
    mixed: bool = False
    """Whether it was trained on a mix of tables, with parameters that fit any."""

    @property
    def scores(self) -> Scores:
        return self.own_scores or ("values" if self.algorithm == "dmc" else "logits")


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
    # Copies, since safetensors refuses tied weights.
    plain = {name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}
    unused = {
        name for name in _ADDED_FIELDS if getattr(header, name) == Header.model_fields[name].default
    }
    text = header.model_dump_json(exclude=unused)
    file_format = (
        Rules.preset(**header.rules).file_format if len(unused) == len(_ADDED_FIELDS) else 2
    )
    metadata = {"format": str(file_format), "header": text, "sha256": _checksum(text, plain)}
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


def mismatch(trained: Rules, rules: Rules, history: History = False) -> str | None:
    """Why a network's inputs or outputs would mean something else under `rules`, if they would."""
    for name, what in (
        ("players", "the seats in its observation"),
        ("teams", "the sides in its observation"),
        ("max_pip", "its tiles and actions"),
        ("count_ends", "its actions"),
    ):
        if getattr(trained, name) != getattr(rules, name):
            return f"{name} changes {what}"
    same_size = layout_of(trained, history).size == layout_of(rules, history).size
    return None if same_size else "hand_size or drawing changes the length of its history"


def read_policy(
    path: Path, rules: Rules, network: Code | None = None, general: bool = False
) -> tuple[Header, Policy]:
    """The policy in a checkpoint, to play under `rules`. Only the caller can name a network.

    The built-in network of a mix is specialised to them, unless it is to stay `general`.
    """
    header, tensors = read_checkpoint(path)
    trained = Rules.preset(**header.rules)
    if not header.mixed and (reason := mismatch(trained, rules, header.history)):
        raise DominoesError(f"{path} was trained for {trained}, not for {rules}: {reason}")
    if general and not (header.mixed or header.network):
        raise DominoesError(f"{path} knows only {trained}, so a mix cannot start from it")
    if header.network and network is None:
        raise DominoesError(
            f"{path} needs the network {header.network!r:.200}, and a checkpoint never imports "
            f"code. If you trust that module, name it: {path},network={header.network:.200}"
        )
    if network is not None and not header.network:
        raise DominoesError(f"{path} holds the built-in network, so it takes no network of yours")
    try:
        if network is None:
            with torch.device("meta"):  # nothing is allocated before the weights are seen to fit
                policy = Policy(rules, header.inputs, header.hidden, header.mixed)
            if header.encoder != policy.encoder_version:
                raise DominoesError(
                    f"{path} needs encoder {header.encoder}, which is from a later release"
                )
        else:
            with torch.random.fork_rng(devices=[]):
                policy = OwnPolicy(rules, network, header.network_options, header.history)
        policy.network.load_state_dict(section("policy", tensors), assign=network is None)
    except RuntimeError as error:
        fault = "do not fit that network" if network else "do not fit its header: it is damaged"
        raise DominoesError(f"the weights in {path} {fault}. {error!s:.400}") from None
    if network is None:
        policy.network.float()
    return header, policy if general else policy.frozen()
