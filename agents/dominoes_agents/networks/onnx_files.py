"""Writes the checksum of an exported ONNX model, and reads and checks such a file.

A model is data from somebody else. It may use only ONNX's standard operators, and no other file.
"""

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Json

from dominoes_agents.networks.checkpoints import Scores, mismatch
from dominoes_env import ENV_VERSION, DominoesError, Rules
from dominoes_env.errors import SetupError, error_context
from dominoes_env.match.observation import History
from dominoes_env.task import Reward

MODEL_FORMAT = 1
INPUTS = ["observation", "action_mask"]
OUTPUT = "scores"
_CHECKSUM = "sha256"
_LARGEST_FILE = 2**31  # protobuf's limit
_NO_TELEMETRY = "ORT_DISABLE_TELEMETRY"
_STANDARD_DOMAINS = ("", "ai.onnx")
_FUNCTION_DOMAINS = "pkg."  # under which torch's exporter defines functions inside the model
_EXPECTED = "expected a file that `dominoes-rl export` wrote"


class _Observation(BaseModel):
    history: History


class _Metadata(BaseModel):
    """The metadata that playing needs. Each value is stored as JSON."""

    env_version: Json[int]
    rules: Json[dict[str, Any]]
    trained_for: Json[dict[str, Any]] | None = None
    observation: Json[_Observation]
    scores: Json[Scores]
    reward: Json[Reward | None] = None


@dataclass(frozen=True)
class OnnxModel:
    """An exported model that has been read and checked."""

    path: Path
    content: bytes
    """The whole file."""
    rules: Rules
    """The rules that it was exported for."""
    trained_for: Rules | None
    """The rules that its weights were trained under, if those are other ones."""
    history: History
    scores: Scores
    reward: Reward | None
    knows_reward: bool
    """Whether the file records the training reward, which is the unit of action values."""

    def require_fit(self, rules: Rules) -> None:
        """Raise unless its inputs and outputs mean the same under `rules`."""
        if reason := mismatch(self.rules, rules, self.history):
            raise DominoesError(
                f"{self.path} was exported for {self.rules}, not for {rules}: {reason}"
            )


def is_onnx(path: Path) -> bool:
    return path.suffix.lower() == ".onnx" and not path.is_dir()


def require_onnx(*modules: str) -> None:
    """Raise unless these modules of the optional extra are installed."""
    if not all(map(find_spec, modules)):
        raise SetupError("this needs ONNX, which is optional: pip install 'dominoes-rl[onnx]'")


def import_runtime() -> Any:
    """ONNX Runtime sends telemetry, unless it finds this variable as it is first imported."""
    is_unset = _NO_TELEMETRY not in os.environ
    os.environ.setdefault(_NO_TELEMETRY, "1")
    try:
        import onnxruntime
    finally:
        if is_unset:
            del os.environ[_NO_TELEMETRY]
    return onnxruntime


def with_checksum(model: bytes) -> bytes:
    """Return a model with the SHA-256 of its bytes appended, as one more key of its metadata."""
    import onnx

    digest = json.dumps(hashlib.sha256(model).hexdigest())
    entry = onnx.StringStringEntryProto(key=_CHECKSUM, value=digest)
    # Protobuf reads two messages in a row as one.
    return model + bytes(onnx.ModelProto(metadata_props=[entry]).SerializeToString())


def _matches_checksum(content: bytes) -> bool:
    entry_size = len(with_checksum(b""))
    return with_checksum(content[:-entry_size]) == content


def parts_of(message: Any) -> Iterator[Any]:
    """Yield a protobuf message and all those inside it, such as the branches of an `If`."""
    yield message
    for field, value in message.ListFields():
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from parts_of(inner)


def _require_self_contained(path: Path, model: Any) -> None:
    import onnx

    for part in parts_of(model):
        if isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data):
            raise DominoesError(
                f"{path} keeps weights in other files, which are never read; {_EXPECTED}"
            )
        if isinstance(part, onnx.NodeProto):
            domain = str(part.domain)
            if domain not in _STANDARD_DOMAINS and not domain.startswith(_FUNCTION_DOMAINS):
                raise DominoesError(
                    f"{path} uses an operator of {domain!r:.60}, and only ONNX's standard ones "
                    f"are run; {_EXPECTED}"
                )


def _parse(path: Path) -> tuple[bytes, Any]:
    import onnx
    from google.protobuf.message import DecodeError

    if not path.is_file() or path.stat().st_size >= _LARGEST_FILE:
        raise DominoesError(f"{path} is not an ONNX model; {_EXPECTED}")
    content = path.read_bytes()
    try:
        model = onnx.ModelProto.FromString(content)
    except (DecodeError, UnicodeDecodeError):
        model = None
    if model is None or not model.HasField("graph"):
        raise DominoesError(f"{path} is damaged, or not an ONNX model; {_EXPECTED}")
    return content, model


def open_model(path: Path) -> OnnxModel:
    """Read and check a file that `export_onnx` wrote. Nothing in it is run."""
    require_onnx("onnx", "onnxruntime")
    content, model = _parse(path)
    written = {entry.key: entry.value for entry in model.metadata_props}
    if not {"format", "env_version"} <= written.keys():
        raise DominoesError(
            f"{path} does not say which rules it plays; {_EXPECTED}. To play another model, call "
            "it in a function of yours, and give the agent as module:function"
        )
    if written["format"] != str(MODEL_FORMAT):
        raise DominoesError(
            f"{path} has model format {written['format']!s:.20}; this release reads {MODEL_FORMAT}"
        )
    if _CHECKSUM in written and not _matches_checksum(content):
        raise DominoesError(
            f"{path} is damaged: its checksum does not match. If you changed the model on "
            f"purpose, remove the key {_CHECKSUM} from its metadata"
        )
    _require_self_contained(path, model)
    with error_context(f"{path} is damaged"):
        facts = _Metadata.model_validate(written)
        rules = Rules.preset(**facts.rules)
        trained_for = Rules.preset(**facts.trained_for) if facts.trained_for else None
    if facts.env_version != ENV_VERSION:
        raise DominoesError(
            f"{path} was made for environment v{facts.env_version}, but this is v{ENV_VERSION}"
        )
    return OnnxModel(
        path,
        content,
        rules,
        trained_for,
        facts.observation.history,
        facts.scores,
        facts.reward,
        knows_reward="reward" in written,
    )
