"""`python -m benchmarks.strength SECTION`: the docs' tables of who beats whom.

They do not depend on the machine, and are too slow for the default benchmark run.
"""

import argparse
import sys
from collections.abc import Sequence

from benchmarks.table import Table
from dominoes_agents.arena import run_arena
from dominoes_env import ALL_TABLES, random_rules

# No bot or network was tuned on this seed.
SEED = 20261225
MAIN_TABLES = ("draw-2", "express-2", "express-pairs")
FIVES = tuple(name for name, rules in ALL_TABLES.items() if rules.count_ends)
# By seed, with the sides that make the fair share. Training never draws these.
UNSEEN = {
    f"{seed}/{rules.num_sides}-sides": rules
    for seed, rules in enumerate(map(random_rules, range(20)))
}
TABLES = {**ALL_TABLES, **UNSEEN}

# By section: its tables, and its pairings with the number of matches in each.
SECTIONS = {
    "bots": (
        tuple(ALL_TABLES),
        [
            ("heavy", "random", 10_000),
            ("tips", "heavy", 10_000),
            ("counter", "heavy", 10_000),
            ("counter", "tips", 10_000),
        ],
    ),
    "counts": (FIVES, [("greedy", "random", 10_000), ("counter", "greedy", 10_000)]),
    "search": (tuple(ALL_TABLES), [("search", "counter", 600)]),
    "ppo": (tuple(ALL_TABLES), [("ppo", "heavy", 10_000), ("ppo", "counter", 10_000)]),
    "leaderboard": (
        tuple(ALL_TABLES),
        [
            ("generalist", "counter", 10_000),
            ("generalist", "ppo", 10_000),
            ("champion", "ppo", 200),
        ],
    ),
    "unseen": (tuple(UNSEEN), [("generalist", "counter", 4000)]),
    "others": (
        MAIN_TABLES,
        [("search", "heavy", 1000), ("dmc", "counter", 10_000), ("ppo", "search", 400)],
    ),
    "noise": (
        MAIN_TABLES,
        [(f"generalist,noise={noise}", "counter", 4000) for noise in (0, 0.1, 0.25, 0.5)],
    ),
    "champion": (
        MAIN_TABLES,
        [
            ("champion", "champion=ppo", 600),
            ("champion=ppo", "ppo", 400),
            ("champion=ppo", "search", 400),
        ],
    ),
}


def measure(tables: Sequence[str], pairings: Sequence[tuple[str, str, int]]) -> Table:
    table = Table(
        ["table", *(f"`{one}` : `{other}` ({count:,})" for one, other, count in pairings)]
    )
    for name in tables:
        cells = []
        for agent, opponent, matches in pairings:
            [result] = run_arena([agent, opponent], TABLES[name], matches, SEED).results
            cells.append(result.describe_win_rate())
            print(name, agent, opponent, cells[-1], result.describe_points(), file=sys.stderr)
        table.add(name, *cells)
    return table


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.strength", description=__doc__)
    parser.add_argument("section", choices=SECTIONS)
    parser.add_argument("--tables", nargs="+", choices=TABLES, help="default: the section's")
    arguments = parser.parse_args()
    tables, pairings = SECTIONS[arguments.section]
    print(measure(arguments.tables or tables, pairings))
