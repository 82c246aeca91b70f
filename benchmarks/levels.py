"""`python -m benchmarks.levels`: how often a beginner wins at the levels of `dominoes-rl play`."""

import argparse

from benchmarks.table import Table
from dominoes_agents import load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.interactive.levels import BEGINNER, LEVELS, at_level
from dominoes_env import ALL_TABLES

# No level was tuned on this seed.
SEED = 20270102


def measure(opponent: str, matches: int) -> Table:
    table = Table(["table", "fair share", *LEVELS])
    for name, rules in ALL_TABLES.items():
        entries = {level: at_level(load_agent(opponent, rules), level) for level in LEVELS}
        results = run_arena(BEGINNER, rules, matches, SEED, against=entries).results
        rates = [result.describe_win_rate() for result in results]
        table.add(name, f"{1 / rules.num_sides:.1%}", *rates)
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.levels", description=__doc__)
    parser.add_argument("--opponent", default="counter")
    parser.add_argument("--matches", type=int, default=10_000)
    arguments = parser.parse_args()
    print(measure(arguments.opponent, arguments.matches))
