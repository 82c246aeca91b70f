"""Training by PPO and deep Monte Carlo. See docs/training.md."""

from typing import TYPE_CHECKING, Any

from dominoes_agents.learning.config import Config

if TYPE_CHECKING:
    from dominoes_agents.learning.training import train

__all__ = ["Config", "train"]


def __getattr__(name: str) -> Any:
    # Playing a trained agent should not wait for TensorBoard and Matplotlib to load.
    if name == "train":
        from dominoes_agents.learning.training import train

        return train
    raise AttributeError(name)
