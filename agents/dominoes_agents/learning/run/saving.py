"""A learner to a checkpoint, and back."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from dominoes_agents.networks.pytorch.weights import (
    prefixed,
    read_checkpoint,
    section,
    weights_of,
    write_checkpoint,
)
from dominoes_env import DominoesError

if TYPE_CHECKING:
    from dominoes_agents.learning.learner import Learner

_OPTIMISERS = "muon.", "adam."


def _fault(value: object) -> str | None:
    """What keeps a checkpoint from holding a value."""
    if not isinstance(value, Tensor):
        return f"a tensor, not {type(value).__name__}"
    if value.layout != torch.strided or value.is_quantized or value.is_complex() or value.is_nested:
        return "a dense tensor of real numbers, not a sparse, quantised, nested or complex one"
    return None


def check_state(state: Mapping[str, object]) -> None:
    for name, value in state.items():
        if fault := _fault(value):
            raise DominoesError(f"learner.state[{name!r}] must be {fault}")


def _saved_tensors(learner: "Learner", prefix: str) -> dict[str, Tensor]:
    """A module's own tensors and its optimisers', under their names in a checkpoint."""
    starts = tuple(f"{optimiser}{prefix}." for optimiser in _OPTIMISERS)
    moments = {key: one for key, one in learner.optimiser.state().items() if key.startswith(starts)}
    return prefixed(prefix, weights_of(learner.modules[prefix])) | moments


@torch.no_grad()
def load_module(learner: "Learner", prefix: str, stored: dict[str, Tensor], source: object) -> None:
    """Fill a module and its optimisers with the stored tensors of their names, and drop those."""
    own = _saved_tensors(learner, prefix)
    for name in dict.fromkeys([*own, *prefixed(prefix, section(prefix, stored))]):
        if name not in stored and name.startswith(_OPTIMISERS):
            continue  # it starts afresh
        had, has = (
            f"the shape {tuple(one[name].shape)}" if name in one else "nothing"
            for one in (stored, own)
        )
        if had != has:
            raise DominoesError(
                f"{source} does not fit the run's modules: it has {had} for {name}, and they have "
                f"{has}. Was the code changed, or its layers reordered?"
            )
        own[name].copy_(stored.pop(name))


def save_policy(learner: "Learner", path: Path) -> None:
    write_checkpoint(path, learner.header(), prefixed("policy", weights_of(learner.network)))


def save(learner: "Learner", path: Path) -> None:
    """All that `restore` needs."""
    state = {name: one for name, one in learner.state.items() if not _fault(one)}
    tensors = learner.unclaimed | prefixed("state", state)
    for prefix in learner.modules:
        tensors |= _saved_tensors(learner, prefix)
    for index, snapshot in enumerate(learner.snapshots):
        tensors |= prefixed(f"snapshot.{index}", snapshot)
    more = {"curve": learner.curve, "named_optimisers": True}
    write_checkpoint(path, learner.header().model_copy(update=more), tensors)


def restore(learner: "Learner", path: Path) -> None:
    header, stored = read_checkpoint(path)
    if header.rules != learner.rules.to_dict() or header.scores != learner.header().scores:
        raise DominoesError(f"{path} does not fit the run's config")
    if not header.named_optimisers:
        stored |= learner.optimiser.name_positions(stored)
    for prefix in learner.modules:
        load_module(learner, prefix, stored, path)
    learner.unclaimed = {key: one for key, one in stored.items() if "module" in key.split(".")[:2]}
    learner.state = {key: one.to(learner.device) for key, one in section("state", stored).items()}
    kept = range(learner.snapshots.maxlen or 0)
    learner.snapshots.extend(filter(None, (section(f"snapshot.{one}", stored) for one in kept)))
    learner.inherit_tables(header)
    learner.steps, learner.seconds, learner.curve = header.steps, header.seconds, header.curve
