"""Who is stronger, and how sure that is. See docs/arena.md."""

from dominoes_agents.arena.matches import MatchError
from dominoes_agents.arena.results import Rating, Result, Standings
from dominoes_agents.arena.tournament import Arena, run_arena

__all__ = ["Arena", "MatchError", "Rating", "Result", "Standings", "run_arena"]
