"""A learner: an encoder, a network and an algorithm. See docs/training.md and docs/networks.md."""

from typing import TYPE_CHECKING, Any

from dominoes_agents.learning.config import Config
from dominoes_agents.learning.encoder import MoveEncoder
from dominoes_agents.learning.experience import Experience
from dominoes_agents.learning.export import export_onnx
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout import Collector

if TYPE_CHECKING:
    from dominoes_agents.training.run import train

__all__ = ["Collector", "Config", "Experience", "Learner", "MoveEncoder", "export_onnx", "train"]


def __getattr__(name: str) -> Any:
    # Programs import `train` from here, but it loads agents and uses the arena, so it lies higher.
    # This is the one upward import, and pyproject.toml names it.
    if name != "train":
        raise AttributeError(name)
    from dominoes_agents.training.run import train

    return train
