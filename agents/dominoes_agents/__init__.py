"""Bots, search, trained agents and the arena that compares them."""

from dominoes_agents.agent import Agent, AgentError
from dominoes_agents.loading import AGENT_NAMES, load_agent

__all__ = ["AGENT_NAMES", "Agent", "AgentError", "load_agent"]
