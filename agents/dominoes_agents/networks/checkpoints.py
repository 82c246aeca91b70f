"""Reads and checks checkpoints, which are safetensors files with a JSON header.

Nothing is ever unpickled.
"""

import hashlib
import io
import json
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, Literal

import numpy as np
import safetensors
from pydantic import BaseModel, ValidationError

from dominoes_agents.networks.any_rules import added_traits
from dominoes_agents.networks.encoder import Inputs
from dominoes_agents.networks.mixes import has_new_inputs, migrate_mix, read_mix, unlearnt_rules
from dominoes_agents.support.run_files import CONFIG_FILE, POLICY_FILE, is_run_folder
from dominoes_env import ENV_VERSION, Array, DominoesError, Rules
from dominoes_env.errors import explain
from dominoes_env.match.observation import History, layout_of
from dominoes_env.task import Episode, Reward

Scores = Literal["logits", "values"]
REWARD_SCALE = 5.0
"""Stored values are a change in win probability times this, which gives a spread near 1."""
CHECKPOINT_FORMAT = 4
# Format 1 had no field for the kind of scores, so their names stand for it.
_FIRST_ALGORITHMS: dict[str, Scores] = {"ppo": "logits", "dmc": "values"}
_FLOATS = {"F16": "<f2", "F32": "<f4", "F64": "<f8"}
_LARGEST_FILE = 2**33
_LARGEST_INDEX = 2**24
_EXPECTED = (
    "expected a run folder of `dominoes-rl train`, a .safetensors file from one, or an export "
    "whose name ends in .onnx. A torch.save file is never opened: load it in a module of yours, "
    "and give the agent as module:attribute"
)


class Header(BaseModel):
    """What a checkpoint records about its network and about how it was trained."""

    env_version: int = ENV_VERSION
    rules: dict[str, Any]
    algorithm: str
    inputs: Inputs
    hidden: tuple[int, ...]
    steps: int
    seconds: float
    curve: list[dict[str, Any]] = []
    """The evaluations so far, in a checkpoint that can be resumed."""
    encoder: int = 1
    network: str | None = None
    """The name of a user's network. It is for messages, and is never imported."""
    network_options: dict[str, Any] = {}
    history: History = False
    own_scores: Scores | None = None
    """What the algorithm trains the scores to be, if its name does not stand for that."""
    mixed: bool = False
    """Whether it was trained on a mix of tables, with parameters that fit any."""
    reward: Reward | None = None
    """The training reward, or None for the change in the probability of winning the match."""
    traits: tuple[str, ...] = ()
    """The `added_traits` of a mix."""
    named_optimisers: bool = False
    """Whether its optimisers' state goes by the names of parameters, and not by their order."""
    tabular: bool = False
    """Whether it holds no network, but action probabilities for every position of a round."""

    tables: tuple[dict[str, Any], ...] | None = None
    """For a mix, the `Rules.settings` of the tables that it has played. Of random rules it has only
    those that brought new inputs. None if the file is too old to say."""
    random_rules: bool = False
    """Whether its mix had random rules, so that it is meant for rules that it has not played."""
    episode: Episode | None = None
    credit: Literal["round", "match"] | None = None
    """This and `episode` say where its critic's returns end. None if the file is too old to say."""

    @property
    def scores(self) -> Scores:
        """Whether the network's outputs are a policy's logits or action values."""
        return self.own_scores or _FIRST_ALGORITHMS.get(self.algorithm, "logits")

    @property
    def mixed_tables(self) -> list[Rules]:
        return [Rules.preset(**settings) for settings in self.tables or ()]

    def trained_for(self, rules: Rules) -> Rules | None:
        """Return the rules that it was trained under, or None if it is meant for any.

        For a mix, that is the table of the mix that is most like `rules`.
        """
        if not self.mixed:
            return Rules.preset(**self.rules)
        if self.tables is None:
            return None
        if self.random_rules and not has_new_inputs(rules, self.mixed_tables):
            return None
        return min(self.mixed_tables, key=lambda table: len(differences(table, rules)))

    def metadata(self, tensors: Mapping[str, Any]) -> dict[str, str]:
        """Return the safetensors metadata for a file with this header and these tensors."""
        text = self.model_dump_json()
        return {
            "format": str(CHECKPOINT_FORMAT),
            "encoder": "none" if self.network else str(self.encoder),
            "scores": self.scores,
            "header": text,
            "sha256": _checksum(text, tensors),
        }


@dataclass(frozen=True)
class Checkpoint:
    """A checkpoint file that has been read, and whose checksum matches."""

    path: Path
    header: Header
    content: bytes
    """The whole file."""

    def arrays(
        self, section: str, shapes: Mapping[str, tuple[int, ...]] | None = None
    ) -> dict[str, Array]:
        """Return the tensors under `section.` as float32, checking their `shapes` if given."""
        prefix = f"{section}."
        arrays = {}
        for name, tensor in safetensors.deserialize(self.content):
            if name.startswith(prefix) and tensor["dtype"] in _FLOATS:
                stored = np.frombuffer(tensor["data"], _FLOATS[tensor["dtype"]])
                arrays[name.removeprefix(prefix)] = stored.reshape(tensor["shape"]).astype(
                    np.float32
                )
        if shapes is not None and {name: one.shape for name, one in arrays.items()} != shapes:
            raise DominoesError(f"the weights in {self.path} do not fit its header: it is damaged")
        return arrays

    def require_trained_inputs(self, rules: Rules) -> None:
        """Raise if `rules` use inputs or ways of scoring that the network's mix has not trained."""
        tables = self.header.mixed_tables
        learnt = (*self.header.traits, *added_traits(tables))
        if self.header.mixed and (unlearnt := unlearnt_rules(rules, learnt)):
            name = self.path.stem if self.path.parent.name == "weights" else self.path
            raise DominoesError(
                f"{name} has not learnt {rules}, which has {', '.join(unlearnt)}. Take search, "
                "ppo or champion=ppo, or train it further, with that table in the mix"
            )
        if tables and not self.header.random_rules and has_new_inputs(rules, tables):
            names = ", ".join(dict.fromkeys(table.table_name for table in tables))
            raise DominoesError(
                f"{self.path} was trained for a mix of {names}, not for {rules}, which has inputs "
                "that it has never seen. Train it further, with that table in the mix"
            )

    def require_fit(self, rules: Rules, own_network: bool) -> Header:
        """Check that the weights fit `rules`, and return the header.

        `own_network` says whether the user has named a network class, which must agree with the
        file.
        """
        path, header = self.path, self.header
        if header.tabular:
            raise DominoesError(f"{path} holds a table of chances, and no network")
        trained = Rules.preset(**header.rules)
        if not header.mixed and (reason := mismatch(trained, rules, header.history)):
            raise DominoesError(f"{path} was trained for {trained}, not for {rules}: {reason}")
        if header.network and not own_network:
            raise DominoesError(
                f"{path} needs the network {header.network!r:.200}, and a checkpoint never imports "
                f"code. If you trust that module, name it: {path},network={header.network:.200}"
            )
        if own_network and not header.network:
            raise DominoesError(
                f"{path} holds the built-in network, so it takes no network of yours"
            )
        return header


def _checksum(header: str, tensors: Mapping[str, Any]) -> str:
    digest = hashlib.sha256(header.encode())
    for name in sorted(tensors):
        digest.update(name.encode())
        digest.update(tensors[name])
    return digest.hexdigest()


def _read_metadata(path: Path, file: BinaryIO) -> dict[str, str]:
    """Read only the file's index, so that a foreign file is refused before it is loaded."""
    length = int.from_bytes(file.read(8), "little")
    try:
        index = json.loads(file.read(length if length < _LARGEST_INDEX else 0))
        metadata: dict[str, str] = dict(index.pop("__metadata__", None) or {})
        size = 8 + length + max((tensor["data_offsets"][1] for tensor in index.values()), default=0)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise DominoesError(f"{path} is damaged, or not a safetensors file; {_EXPECTED}") from None
    if not isinstance(metadata.get("header"), str):
        raise DominoesError(f"{path} is not a dominoes-rl checkpoint; {_EXPECTED}")
    if metadata.get("format", "") not in map(str, range(1, CHECKPOINT_FORMAT + 1)):
        raise DominoesError(
            f"{path} has checkpoint format {metadata.get('format')}; "
            f"this release reads 1 to {CHECKPOINT_FORMAT}"
        )
    actual = file.seek(0, io.SEEK_END)
    if actual != size:
        raise DominoesError(f"{path} is damaged: it has {actual:,} bytes, and should have {size:,}")
    if size > _LARGEST_FILE:
        raise DominoesError(f"{path} is no checkpoint: it has over {_LARGEST_FILE:,} bytes")
    return metadata


def open_checkpoint(path: Path) -> Checkpoint:
    """Read and check a checkpoint file, or the policy of a run folder."""
    path = path / POLICY_FILE if path.is_dir() else path
    if not path.is_file():
        raise DominoesError(f"there is no checkpoint {path}")
    # Opened once, since a running training may replace the file at any moment.
    with path.open("rb") as file:
        metadata = _read_metadata(path, file)
        file.seek(0)
        content = file.read()
    try:
        tensors = {name: one["data"] for name, one in safetensors.deserialize(content)}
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
    if int(metadata["format"]) < 4 and is_run_folder(path.parent):
        header = _completed_from_config(header, path.parent / CONFIG_FILE)
    return Checkpoint(path, header, content)


def _completed_from_config(header: Header, path: Path) -> Header:
    """Add what formats below 4 keep only in the run's config: the mix, and where returns end."""
    try:
        config = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        known = {"episode": config.get("episode", "match"), "credit": config["credit"]}
        # A run that started from another, or had random rules, has seen more than it lists.
        if header.mixed and not (config.get("random_rules") or config.get("start_from")):
            tables = Rules.preset(**header.rules), *read_mix(migrate_mix(config["mix"]))
            known["tables"] = [table.settings for table in dict.fromkeys(tables)]
        return Header.model_validate(header.model_dump() | known)
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError):
        return header  # the weights are whole without it


def differences(first: Rules, second: Rules) -> set[str]:
    """Return the names of the rules in which two rule sets differ."""
    return {name for name, _ in vars(first).items() - vars(second).items()}


def mismatch(trained: Rules, rules: Rules, history: History = False) -> str | None:
    """Say why a network's inputs or outputs would not fit `rules`, or return None if they do."""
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
