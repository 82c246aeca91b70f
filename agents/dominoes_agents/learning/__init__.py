"""Training: `train`, its `Config`, and what an algorithm is given. See docs/training.md."""

from dominoes_agents.learning.config import Config
from dominoes_agents.learning.export.onnx_model import export_onnx
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout.collector import Collector
from dominoes_agents.learning.rollout.experience import Experience
from dominoes_agents.learning.rollout.shaping import Step
from dominoes_agents.learning.run.loop import train
from dominoes_agents.learning.tensor_env import TensorEnv
from dominoes_agents.networks.pytorch.move_encoder import MoveEncoder

__all__ = [
    "Collector",
    "Config",
    "Experience",
    "Learner",
    "MoveEncoder",
    "Step",
    "TensorEnv",
    "export_onnx",
    "train",
]
