"""Plays agents against each other, and reports who is stronger, with confidence intervals.

See docs/arena.md and docs/experiments.md.
"""

from dominoes_agents.arena.csv_file import write_csv
from dominoes_agents.arena.experiment import Experiment, run_experiment
from dominoes_agents.arena.matches import MatchError
from dominoes_agents.arena.provenance import Provenance, provenance_of
from dominoes_agents.arena.report import write_report
from dominoes_agents.arena.results import NO_VERDICT, Rating, Result, Run
from dominoes_agents.arena.standings import Standings, write_json
from dominoes_agents.arena.tournament import Arena, run_arena

__all__ = [
    "NO_VERDICT",
    "Arena",
    "Experiment",
    "MatchError",
    "Provenance",
    "Rating",
    "Result",
    "Run",
    "Standings",
    "provenance_of",
    "run_arena",
    "run_experiment",
    "write_csv",
    "write_json",
    "write_report",
]
