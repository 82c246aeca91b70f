"""The solved tables: solving them, responding on them, and OpenSpiel's CFR+ beside ours."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks.processes import PRINT_PEAK_MB
from benchmarks.table import Table
from benchmarks.timing import Effort, measure
from dominoes_agents import load_agent
from dominoes_env import SOLVED_TABLES

UNTIL = {
    "express-tiny": 0.001,
    "express-small": 0.001,
    "express-medium": 0.01,
    "express-large": 0.01,
}
BOTS = ("random", "heavy", "tips", "counter")
_COSTS = ["seconds", "CPU seconds", "peak GB"]


def _tables(effort: Effort) -> list[str]:
    return list(UNTIL)[: 1 if effort.quick else None]


def _command(*words: str) -> tuple[dict[str, Any], list[float]]:
    """What a command writes as JSON, and what its whole process cost. Linux only."""
    with tempfile.TemporaryDirectory() as folder:
        written = Path(folder, "result.json")
        start = time.perf_counter()
        arguments = [*words, f"--json={written}", f"--out={folder}/agent"]
        code = f"from dominoes_agents.cli import main\nmain({arguments!r}){PRINT_PEAK_MB}"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([sys.executable, "-c", code], **pipes) as process:
            peak = float(process.stdout.read().split()[-1]) / 1000
            used = os.wait4(process.pid, 0)[2]
        costs = [time.perf_counter() - start, used.ru_utime + used.ru_stime, peak]
        return json.loads(written.read_text()), costs


def equilibria(effort: Effort) -> Table:
    _command("solve", "--table=express-tiny")  # compiles
    table = Table(["table", "positions", "value", "exploitability", "iterations", *_COSTS])
    for name in _tables(effort):
        found, costs = _command("solve", f"--table={name}", f"--until={UNTIL[name]}")
        figures = f"{found['value']:.4f}", f"{found['exploitability']:.4f}", found["iterations"]
        table.add(f"`{name}`", f"{found['positions']:,}", *map(str, figures), *costs)
    return table


def responses(effort: Effort) -> Table:
    exploit = "exploit", "generalist,greedy=false", "--method=exact"
    _command(*exploit, "--table=express-tiny")  # compiles
    table = Table(["table", "exploitability of sampled `generalist`", *_COSTS])
    for name in _tables(effort):
        found, costs = _command(*exploit, f"--table={name}")
        table.add(f"`{name}`", f"{found['exploitability']:.4f}", *costs)
    return table


def concessions(effort: Effort) -> Table:
    from dominoes_agents.solving import PublicTree

    agents = (*BOTS, "generalist")
    table = Table(["table", *(f"`{agent}`" for agent in agents)])
    for name in _tables(effort):
        tree = PublicTree(SOLVED_TABLES[name])
        gains = [tree.exploitability(load_agent(one, tree.rules, threads=1)) for one in agents]
        table.add(f"`{name}`", *(f"{gain:.4f}" for gain in gains))
    return table


def against_open_spiel(effort: Effort) -> Table:
    """Both on one thread. OpenSpiel's runs in C++, on a tree that it has cached beforehand."""
    import pyspiel

    from dominoes_agents.solving import solve
    from dominoes_env.openspiel import load_game

    rules = SOLVED_TABLES["express-tiny"].replace(first_leader="seat_zero")
    if effort.quick:
        rules = rules.replace(hand_size=2)
    game = pyspiel.load_game(f"cached_tree(game={load_game(rules)})")
    solver = pyspiel.CFRPlusSolver(game)
    iterations = 0
    while pyspiel.exploitability(game, solver.average_policy()) > UNTIL["express-tiny"]:
        for _ in range(4):
            solver.evaluate_and_update_policy()
        iterations += 4

    def theirs() -> int:
        solver = pyspiel.CFRPlusSolver(game)
        for _ in range(iterations):
            solver.evaluate_and_update_policy()
        return 1

    def ours() -> int:
        return solve(rules, UNTIL["express-tiny"], threads=1).complete

    own, peer = measure(effort, ours, theirs, trials=3, seconds=0)
    table = Table(["to 0.001 on", "seconds", "OpenSpiel's CFR+", "its iterations", "ratio"])
    table.add("`express-tiny`", 1 / own.median, 1 / peer.median, str(iterations), own.times(peer))
    return table
