"""The learner's decisions in a rollout, as an algorithm gets them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dominoes_agents.learning.config import Config
from dominoes_env import Array, DominoesError


class Experience:
    """Some decisions, as tensors on the learner's device. Each is gathered on first use."""

    observations: Tensor
    """float32 (n, size)."""
    masks: Tensor
    """bool (n, actions)."""
    actions: Tensor
    """int64 (n,)."""
    behaviour: Tensor
    """float32 (n, actions): the probabilities from which each action was drawn."""
    values: Tensor
    """float32 (n,): what the critic expected at the time."""
    returns: Tensor
    """float32 (n,): what followed, for the seat that decided."""
    critic_inputs: Tensor

    def __init__(
        self,
        rollout: dict[str, Array],
        chosen: Array,
        config: Config,
        device: torch.device,
        random: np.random.Generator,
    ) -> None:
        self._rollout, self._chosen = rollout, chosen
        self._config, self._device, self._random = config, device, random

    def __len__(self) -> int:
        return len(self._chosen)

    def __getattr__(self, name: str) -> Any:
        if name not in Experience.__annotations__:
            raise AttributeError(
                f"a batch has {', '.join(Experience.__annotations__)}, but no {name!r}"
            )
        tensor = self._gather(name, self._chosen)
        vars(self)[name] = tensor.float() if name == "observations" else tensor
        return vars(self)[name]

    def _gather(self, name: str, rows: Array) -> Tensor:
        column = torch.from_numpy(self._rollout[name])
        return column.index_select(0, torch.from_numpy(rows)).to(self._device)

    @property
    def advantages(self) -> Tensor:
        return self.returns - self.values

    def taken(self, by_action: Tensor) -> Tensor:
        """From (n, actions) to (n,): each row's entry for the action that was taken."""
        return by_action.gather(1, self.actions[:, None])[:, 0]

    def network_rows(self, only_taken: bool = False) -> Tensor:
        """The network's input as the rollout encoded it, which spares doing so again."""
        first, counts = (self._rollout[name][self._chosen] for name in ("first_row", "row_count"))
        if only_taken:
            masks, actions = (self._rollout[name][self._chosen] for name in ("masks", "actions"))
            before = (masks & (np.arange(masks.shape[1]) < actions[:, None])).sum(axis=1)
            return self._gather("rows", first + before)
        ends = counts.cumsum()
        return self._gather(
            "rows", np.repeat(first - (ends - counts), counts) + np.arange(ends[-1])
        )

    def minibatches(self) -> Iterator["Experience"]:
        """`minibatches` of them for each of `epochs`, so that parallel processes keep in step."""
        config = self._config
        if len(self) < config.minibatches:
            raise DominoesError(
                f"a rollout gave {len(self)} decisions for {config.minibatches} "
                "minibatches; raise num_envs or rollout_steps"
            )
        for _ in range(config.epochs):
            shuffled = self._chosen[self._random.permutation(len(self))]
            for rows in np.array_split(shuffled, config.minibatches):
                yield Experience(self._rollout, rows, config, self._device, self._random)
