"""Writes a learner to a checkpoint, and reads it back."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from dominoes_agents.learning.learner import Learner
from dominoes_agents.networks.pytorch.weights import (
    prefixed,
    read_checkpoint,
    section,
    write_checkpoint,
)
from dominoes_env import DominoesError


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


def save(learner: Learner, path: Path) -> None:
    """Write all that `restore` needs."""
    state = {name: one for name, one in learner.state.items() if not _fault(one)}
    tensors = learner.modules.tensors() | prefixed("state", state)
    for index, snapshot in enumerate(learner.snapshots):
        tensors |= prefixed(f"snapshot.{index}", snapshot)
    more = {"curve": learner.curve, "named_optimisers": True}
    write_checkpoint(path, learner.header().model_copy(update=more), tensors)


def restore(learner: Learner, path: Path) -> None:
    """Bring a new learner to where a checkpoint of the same run left off, on whatever device."""
    header, stored = read_checkpoint(path)
    if header.rules != learner.rules.to_dict() or header.scores != learner.header().scores:
        raise DominoesError(f"{path} does not fit the run's config")
    if not header.named_optimisers:
        stored |= learner.optimiser.name_positions(stored)
    learner.modules.restore(stored, path)
    learner.state = {key: one.to(learner.device) for key, one in section("state", stored).items()}
    for index in range(learner.snapshots.maxlen or 0):
        if snapshot := section(f"snapshot.{index}", stored):
            learner.snapshots.append(snapshot)
    learner.played_tables.inherit(header)
    learner.steps, learner.seconds, learner.curve = header.steps, header.seconds, header.curve
