"""The learner's decisions in a rollout, as an algorithm gets them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dominoes_agents.learning.config import Config
from dominoes_env import Array, DominoesError

_LEAST_CHANCE = 0.05
_FEWEST_A_MINIBATCH = 16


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
    weights: Tensor
    """float32 (n,): 1, unless these decisions are a `sample`."""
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
        tensor = torch.from_numpy(self._rollout[name].take(self._chosen, 0)).to(self._device)
        vars(self)[name] = tensor.float() if name == "observations" else tensor
        return vars(self)[name]

    @property
    def advantages(self) -> Tensor:
        return self.returns - self.values

    def taken(self, by_action: Tensor) -> Tensor:
        """From (n, actions) to (n,): each row's entry for the action that was taken."""
        return by_action.gather(1, self.actions[:, None])[:, 0]

    def arrays(self) -> tuple[Array, Array]:
        """The observations and masks as the engine gave them."""
        observations, masks = self._rollout["observations"], self._rollout["masks"]
        return observations.take(self._chosen, 0), masks.take(self._chosen, 0)

    def sample(self, share: float, importance: Tensor) -> "Experience":
        """About that share of the decisions, each with a chance that grows with its importance.

        Their `weights` make up for the chances, so a weighted mean is that of the whole.
        """
        if not 0 < share <= 1:
            raise DominoesError(f"the share to sample must be above 0 and at most 1, not {share}")
        if share == 1 or share * len(self) < _FEWEST_A_MINIBATCH * self._config.minibatches:
            return self
        chances = (share * importance / importance.mean()).clamp(_LEAST_CHANCE, 1).cpu().numpy()
        kept = self._random.random(len(self)) < chances
        weights = self._rollout["weights"].copy()
        weights[self._chosen] *= kept.mean() / chances
        return self._of(self._chosen[kept], weights=weights)

    def _of(self, chosen: Array, **columns: Array) -> "Experience":
        return Experience(self._rollout | columns, chosen, self._config, self._device, self._random)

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
                yield self._of(rows)
