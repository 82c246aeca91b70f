"""The learner's decisions in a rollout, as an algorithm gets them."""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from dominoes_agents.learning.config import Config
from dominoes_agents.learning.networks import TorchPolicy
from dominoes_env import Array, DominoesError

_LEAST_CHANCE = 0.05
_FEWEST_A_MINIBATCH = 16


class Played(NamedTuple):
    """One table's part of a rollout."""

    policy: TorchPolicy
    columns: dict[str, Array]


@dataclasses.dataclass
class Rollout:
    tables: list[Played]
    config: Config
    device: torch.device
    random: np.random.Generator

    def __post_init__(self) -> None:
        self._starts = np.cumsum([0, *(len(table.columns["actions"]) for table in self.tables)])

    def split(self, rows: Array) -> Iterator[tuple[Played, Array]]:
        """Sorted rows of the whole, as rows of each table."""
        pieces = np.split(rows, np.searchsorted(rows, self._starts[1:-1]))
        for table, piece, start in zip(self.tables, pieces, self._starts, strict=False):
            yield table, piece - start

    def gather(self, name: str, rows: Array) -> Array:
        arrays = [table.columns[name].take(own, 0) for table, own in self.split(rows)]
        if len({array.shape[1:] for array in arrays}) == 1:
            return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
        widest = max(array.shape[1] for array in arrays)
        return np.concatenate([np.pad(one, ((0, 0), (0, widest - one.shape[1]))) for one in arrays])


class Experience:
    """Some decisions, as tensors on the learner's device. Each is gathered on first use.

    In a mix they come table by table, and zeros pad each table's rows to the widest.
    """

    observations: Tensor
    """float32 (n, size)."""
    masks: Tensor
    """bool (n, actions)."""
    actions: Tensor
    """int64 (n,)."""
    behaviour: Tensor
    """float32 (n, actions): the probabilities from which each action was drawn."""
    chances: Tensor
    """float32 (n,): `taken(behaviour)`."""
    values: Tensor
    """float32 (n,): what the critic expected at the time."""
    returns: Tensor
    """float32 (n,): what followed, for the seat that decided."""
    advantages: Tensor
    """float32 (n,): returns less values. In a mix, each table's are scaled to vary alike."""
    weights: Tensor
    """float32 (n,): 1, unless these decisions are a `sample`."""
    critic_inputs: Tensor

    def __init__(self, rollout: Rollout, rows: Array, weights: Array) -> None:
        self._rollout, self._rows, self._weights = rollout, rows, weights

    def __len__(self) -> int:
        return len(self._rows)

    def __getattr__(self, name: str) -> Any:
        if name not in Experience.__annotations__:
            raise AttributeError(
                f"a batch has {', '.join(Experience.__annotations__)}, but no {name!r}"
            )
        array = self._weights if name == "weights" else self._rollout.gather(name, self._rows)
        tensor = torch.from_numpy(array).to(self._rollout.device)
        vars(self)[name] = tensor.float() if name == "observations" else tensor
        return vars(self)[name]

    def taken(self, by_action: Tensor) -> Tensor:
        """From (n, actions) to (n,): each row's entry for the action that was taken."""
        return by_action.gather(1, self.actions[:, None])[:, 0]

    def by_table(self) -> Iterator[tuple[TorchPolicy, Array, Array, Array]]:
        """Each table's policy, with its observations, masks and actions as the engine has them."""
        for (policy, columns), rows in self._rollout.split(self._rows):
            seen, masks = columns["observations"].take(rows, 0), columns["masks"].take(rows, 0)
            yield policy, seen, masks, columns["actions"][rows]

    def sample(self, share: float, importance: Tensor) -> "Experience":
        """About that share of the decisions, each with a chance that grows with its importance.

        Their `weights` make up for the chances, so a weighted mean is that of the whole.
        """
        if not 0 < share <= 1:
            raise DominoesError(f"the share to sample must be above 0 and at most 1, not {share}")
        if share == 1 or share * len(self) < _FEWEST_A_MINIBATCH * self._rollout.config.minibatches:
            return self
        chances = (share * importance / importance.mean()).clamp(_LEAST_CHANCE, 1).cpu().numpy()
        kept = self._rollout.random.random(len(self)) < chances
        weights = (self._weights * kept.mean() / chances).astype(np.float32)
        return Experience(self._rollout, self._rows[kept], weights[kept])

    def minibatches(self) -> Iterator["Experience"]:
        """`minibatches` of them for each of `epochs`, so that parallel processes keep in step."""
        config = self._rollout.config
        if len(self) < config.minibatches:
            raise DominoesError(
                f"a rollout gave {len(self)} decisions for {config.minibatches} "
                "minibatches; raise num_envs or rollout_steps"
            )
        for _ in range(config.epochs):
            shuffled = self._rollout.random.permutation(len(self))
            for places in map(np.sort, np.array_split(shuffled, config.minibatches)):
                yield Experience(self._rollout, self._rows[places], self._weights[places])
