"""Defines `Dataset`, the arrays that `collect` returns, and writes them as an .npz file."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from os import PathLike
from typing import Any

import numpy as np
import psutil

from dominoes_agents.support.commands import option_text
from dominoes_agents.support.overwriting import require_replaceable
from dominoes_env import Array, DominoesError
from dominoes_env.files import replacing
from dominoes_env.match.observation import Layout

DATASET_FORMAT = 1


@dataclass(frozen=True, eq=False, repr=False)
class Dataset(Mapping[str, Array]):
    """The transitions that `collect` returns, as NumPy arrays with a row for each decision.

    Rows are grouped by episode, in the order of play. A transition leads from one decision of a
    seat to the next decision of the same seat. Read an array as `data.actions` or as
    `data["actions"]`.
    """

    observations: Array
    """int8 (n, observation size): the observation of the seat that acted."""
    masks: Array
    """int8 (n, actions): 1 for each legal action, and 0 for the others."""
    actions: Array
    """int64 (n,): the action that was taken."""
    probabilities: Array
    """float32 (n, actions): the behaviour policy, from which the action was sampled."""
    seats: Array
    """int64 (n,): the seat that acted."""
    episodes: Array
    """int64 (n,): the episode's number, counted from 0."""
    rewards: Array
    """float32 (n,): the seat's total reward until its next decision, or until the episode ended."""
    done: Array
    """bool (n,): whether this is the seat's last decision of the episode."""
    truncated: Array
    """bool (n,): whether `done` is true only because the match reached `max_rounds`."""
    next_observations: Array
    """int8 (n, observation size): the seat's observation at its next decision, or at the end of the
    episode."""
    next_masks: Array
    """int8 (n, actions): the action mask at that next decision. It is all 0 where `done` is
    true."""
    hands: Array
    """bool (n, players, tiles): which tiles each seat holds, including the hidden hands. Index 0 is
    the seat that acted, and the others follow in turn order."""
    metadata: dict[str, Any]
    """The rules, options and agents with which the data was collected."""

    def __iter__(self) -> Iterator[str]:
        return iter(_ARRAYS)

    def __len__(self) -> int:
        return len(_ARRAYS)

    def __getitem__(self, name: str) -> Array:
        if name not in _ARRAYS:
            raise KeyError(name)
        array: Array = getattr(self, name)
        return array

    def __eq__(self, other: object) -> bool:
        """Whether both have the same arrays. `Mapping` cannot compare those."""
        return isinstance(other, Dataset) and all(
            map(np.array_equal, self.values(), other.values())
        )

    def __repr__(self) -> str:
        return f"<Dataset of {len(self.actions):,} decisions: {', '.join(self)}>"

    def save(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write the dataset as a compressed `.npz` file, which `numpy.load` opens.

        An existing file that is not a dataset is replaced only with `overwrite`.
        """
        require_replaceable(path, overwrite, "dataset")
        metadata = np.array(json.dumps(self.metadata).encode())
        # `numpy.savez_compressed` has only the default level, which takes three times as long.
        with (
            replacing(path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            # First and not compressed, so that the file's first bytes tell what it is.
            with archive.open(zipfile.ZipInfo("metadata.npy"), "w") as member:
                np.save(member, metadata, allow_pickle=False)
            for name, array in self.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, array, allow_pickle=False)


_ARRAYS = tuple(field.name for field in fields(Dataset) if field.name != "metadata")


def blank_dataset(rows: int, layout: Layout, metadata: dict[str, Any]) -> Dataset:
    """Return arrays of zeros, which take memory only where they are written."""
    rules = layout.rules
    kinds: dict[str, tuple[Any, tuple[int, ...]]] = {
        "observations": (np.int8, (layout.size,)),
        "masks": (np.int8, (rules.num_actions,)),
        "actions": (np.int64, ()),
        "probabilities": (np.float32, (rules.num_actions,)),
        "seats": (np.int64, ()),
        "episodes": (np.int64, ()),
        "rewards": (np.float32, ()),
        "done": (np.bool_, ()),
        "truncated": (np.bool_, ()),
        "next_observations": (np.int8, (layout.size,)),
        "next_masks": (np.int8, (rules.num_actions,)),
        "hands": (np.bool_, (rules.players, rules.num_tiles)),
    }
    needed = rows * sum(np.dtype(kind).itemsize for kind in kinds.values())
    if needed > (memory := psutil.virtual_memory().total):
        raise DominoesError(
            f"that many decisions take {needed / 1e9:,.1f} GB, and this machine has "
            f"{memory / 1e9:,.1f} GB of memory. Lower {option_text('decisions')}, and collect "
            "several datasets with different seeds"
        )
    arrays = {name: np.zeros(rows, kind) for name, kind in kinds.items()}
    return Dataset(**arrays, metadata=metadata)


def first_rows(data: Dataset, count: int) -> Dataset:
    """Return the first rows of a dataset. Nothing is copied."""
    arrays: dict[str, Any] = {name: array[:count] for name, array in data.items()}
    return replace(data, **arrays)
