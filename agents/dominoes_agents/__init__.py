"""Bots, search, trained agents, the arena that compares them, and Gymnasium environments."""

import gymnasium

from dominoes_agents.core.agent import Agent, AgentError
from dominoes_agents.datasets.collector import collect
from dominoes_agents.datasets.dataset import Dataset
from dominoes_agents.loading.agents import load_agent
from dominoes_agents.loading.mixture import Mixture
from dominoes_agents.loading.names import AGENT_NAMES
from dominoes_agents.one_seat import OneSeatEnv, OneSeatVectorEnv
from dominoes_env import ENV_VERSION

__all__ = [
    "AGENT_NAMES",
    "Agent",
    "AgentError",
    "Dataset",
    "Mixture",
    "OneSeatEnv",
    "OneSeatVectorEnv",
    "collect",
    "load_agent",
]

gymnasium.register(
    f"Dominoes-v{ENV_VERSION}",
    entry_point="dominoes_agents:OneSeatEnv",
    vector_entry_point="dominoes_agents:OneSeatVectorEnv",
)
