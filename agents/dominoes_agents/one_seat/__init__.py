"""The Gymnasium environments, in which agents play every seat but one. See docs/integrations.md."""

from dominoes_agents.one_seat.single import OneSeatEnv
from dominoes_agents.one_seat.vector import OneSeatVectorEnv

__all__ = ["OneSeatEnv", "OneSeatVectorEnv"]
