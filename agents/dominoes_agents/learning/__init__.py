"""A learner: an encoder, a network and an algorithm. See docs/training.md and docs/networks.md."""

import importlib
from typing import TYPE_CHECKING, Any

from dominoes_agents.learning.config import Config
from dominoes_agents.learning.encoder import MoveEncoder
from dominoes_agents.learning.experience import Experience
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout import Collector

if TYPE_CHECKING:
    from dominoes_agents.training.run import train

__all__ = ["Collector", "Config", "Experience", "Learner", "MoveEncoder", "train"]


def __getattr__(name: str) -> Any:
    # `train` is public here, but lives in a higher layer: it names agents and uses the arena.
    if name == "train":
        return importlib.import_module("dominoes_agents.training.run").train
    raise AttributeError(name)
