"""Gives `playouts` and `ppo` the same processor time from scratch, on one thread each.

At a solved table it says what a best response gains on each. At any other, the two play each other.
Time is the processor's, so other work on the machine does not favour either.
"""

import argparse
import sys
import time

from benchmarks.strength import SEED
from benchmarks.table import Table
from dominoes_agents.arena import run_arena
from dominoes_agents.learning import Config, Learner
from dominoes_agents.learning.run.algorithms import Algorithm
from dominoes_agents.networks.network_agent import NetworkAgent
from dominoes_agents.solving import PublicTree
from dominoes_env import ALL_TABLES, SOLVED_TABLES, Rules


def trained(rules: Rules, config: Config) -> NetworkAgent:
    learner = Learner(rules, config)
    iterations = Algorithm(config).run(learner, learner.collector(config.seed))
    with learner.own_threads():
        next(iterations)  # untimed, since it may compile
        started = time.process_time()
        while learner.progress < 1:
            next(iterations)
            learner.seconds = time.process_time() - started
    return NetworkAgent(str(config.algorithm), learner.policy.frozen(), learner.header())


def compare(
    name: str, algorithms: list[str], seconds: float, seeds: list[int], matches: int
) -> str:
    rules = (ALL_TABLES | SOLVED_TABLES)[name]
    task = {"episode": "round", "reward": "points"} if name in SOLVED_TABLES else {}
    tree = PublicTree(rules, 1) if task else None
    cells = []
    for seed in seeds:
        settings = {"minutes": seconds / 60, "seed": seed, "threads": 1} | task
        agents = [trained(rules, Config(algorithm=one, **settings)) for one in algorithms]
        if tree:
            cells.append(" : ".join(f"{tree.exploitability(one):.3f}" for one in agents))
        else:
            cells.append(run_arena(agents, rules, matches, SEED, 1).results[0].describe_win_rate())
        print(name, seed, cells[-1], file=sys.stderr, flush=True)
    return ", ".join(cells)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.equal_time", description=__doc__)
    parser.add_argument(
        "--tables", nargs="+", choices=ALL_TABLES | SOLVED_TABLES, default=ALL_TABLES
    )
    parser.add_argument("--algorithms", nargs=2, default=["playouts", "ppo"])
    parser.add_argument("--seconds", type=float, default=25)
    parser.add_argument("--seeds", nargs="+", type=int, default=[11])
    parser.add_argument("--matches", type=int, default=6000)
    given = parser.parse_args(arguments)
    table = Table(["table", " : ".join(f"`{one}`" for one in given.algorithms)])
    for name in given.tables:
        cell = compare(name, given.algorithms, given.seconds, given.seeds, given.matches)
        table.add(name, cell)
    print(table)


if __name__ == "__main__":
    main()
