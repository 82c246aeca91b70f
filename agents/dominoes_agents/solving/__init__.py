"""Solves one round of a small set exactly, for equilibria, best responses and exploitability."""

from dominoes_agents.solving.equilibrium import Equilibrium, solve
from dominoes_agents.solving.size import require_solvable
from dominoes_agents.solving.tabular import TabularAgent
from dominoes_agents.solving.tree import PublicTree

__all__ = ["Equilibrium", "PublicTree", "TabularAgent", "require_solvable", "solve"]
