"""How long `champion` thinks: beside `champion=ppo`, and at its slowest."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.strength import MAIN_TABLES, UNSEEN
from benchmarks.table import Table, figure
from benchmarks.timing import Effort
from dominoes_agents import load_agent
from dominoes_env import ALL_TABLES, Rules, VectorEnv, Views

# The most moves and the widest rows that the rules allow.
LARGEST = [
    Rules.preset("fives", players, max_pip=9, hand_size=54 // players) for players in (2, 3, 4)
]


def _choices(rules: Rules, count: int, moves: int) -> Views:
    """Views in which there is a choice, after `generalist` has made so many."""
    envs = VectorEnv(rules, count, seed=moves, skip_forced=True)
    agent = load_agent("generalist", rules)
    envs.reset()
    for _ in range(moves):
        envs.step(agent.act(envs.views()))
    return envs.views()


def _seconds(ask: Callable[[Any], Any], question: Any) -> float:
    start = time.perf_counter()
    ask(question)
    return time.perf_counter() - start


def against_ppo_guided(effort: Effort) -> Table:
    """Both decide the same positions in turn. Means count, since a close choice takes longer."""
    table = Table(["table", "moves at once", "ms a move, `champion`", "`champion=ppo`", "ratio"])
    for name in MAIN_TABLES:
        agents = [load_agent(one, ALL_TABLES[name], 0) for one in ("champion", "champion=ppo")]
        stages = range(effort.count(80))
        batches = [_choices(ALL_TABLES[name], 16, moves=100 + 3 * stage) for stage in stages]
        singles = [batch[row : row + 1] for batch in batches for row in range(8)]
        for size, questions in ((1, singles), (16, batches)):
            seconds = [[_seconds(agent.act, views) for agent in agents] for views in questions]
            own, peer = 1000 * np.mean(seconds[1:], axis=0) / size  # the first call compiles
            table.add(f"`{name}`", str(size), own, peer, f"{figure(own / peer)}×")
    return table


def slowest_answers(effort: Effort) -> Table:
    """Hints, which take longer than moves, from a round's opening to its middle."""
    table = Table(["rules", "hints", "median ms", "slowest ms"])
    for label, many in (
        ("the standard tables", list(ALL_TABLES.values())),
        ("twenty random rules", list(UNSEEN.values())),
        ("All Fives with 52 to 54 tiles dealt", LARGEST),
    ):
        seconds = []
        for rules in many[: effort.count(len(many))]:
            champion = load_agent("champion", rules, 0)
            views = [view for moves in (0, 1, 3, 8) for view in _choices(rules, 5, moves)]
            champion.move_values(views[-1])
            seconds += [_seconds(champion.move_values, one) for one in views[: effort.count(20)]]
        table.add(label, str(len(seconds)), 1000 * np.median(seconds), 1000 * max(seconds))
    return table
