"""Agents across a pipe, in both directions, and what a mixture costs."""

import functools
import itertools
import json
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.table import Table, figure
from benchmarks.timing import Effort, measure
from dominoes_agents import Agent, Mixture, load_agent
from dominoes_agents.arena import run_arena
from dominoes_env import ALL_TABLES, Views

_TABLES = ("draw-2", "express-pairs", "fives-2", "cuban-pairs")
_FIRST_MOVE = """require("node:readline").createInterface({input: process.stdin}).on("line",
  (line) => console.log(JSON.stringify({move: JSON.parse(line).legal_moves[0]})))"""


class _FirstMove:
    def choose(self, view):
        return view.legal_moves()[0]


class _Counted(Agent):
    """Notes all that another agent is asked."""

    checks_own_answers = True

    def __init__(self, agent: Agent) -> None:
        super().__init__(agent.name, agent.rules)
        self.agent = agent
        self.batch_size = agent.batch_size
        self.asked = []

    def act(self, views: Views):
        self.asked.append(views)
        return self.agent.act(views)


def _decisions(agent: Agent, matches: int) -> list[Views]:
    counted = _Counted(agent)
    run_arena([counted, "heavy"], agent.rules, matches, threads=1)
    return counted.asked


def _count_decisions(agent: Agent) -> int:
    return sum(map(len, _decisions(agent, 256)))


def node_in_the_arena(effort: Effort) -> Table:
    table = Table(["table", "Node bot, decisions/s", "against the same `choose` in Python"])
    for name in _TABLES:
        agents = f"program=node -e {shlex.quote(_FIRST_MOVE)}", _FirstMove
        loaded = (load_agent(agent, ALL_TABLES[name].replace(max_rounds=2)) for agent in agents)
        works = (functools.partial(_count_decisions, agent) for agent in loaded)
        node, python = measure(effort, *works, trials=5)
        table.add(f"`{name}`", node.median, node.times(python))
    return table


def bot_answers(effort: Effort) -> Table:
    """From writing a position of a real match to reading its answer, one at a time."""
    table = Table(["table", "`bot generalist`, median ms", "99th percentile", "against `choose`"])
    command = [sys.executable, "-m", "dominoes_agents", "bot", "generalist"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as bot:
        for name in _TABLES:
            agent = load_agent("generalist", ALL_TABLES[name])
            times = []
            for view in itertools.chain(*_decisions(agent, effort.count(8))):
                line = json.dumps(view.to_dict())
                start = time.perf_counter()
                print(line, file=bot.stdin, flush=True)
                answer = bot.stdout.readline()
                middle = time.perf_counter()
                move = agent.choose(view)
                times.append((middle - start, time.perf_counter() - middle))
                assert json.loads(answer)["move"] == str(move)
            piped, direct = 1000 * np.transpose(times[1:])
            ratio = f"{figure(np.median(piped / direct))}×"
            table.add(f"`{name}`", *np.percentile(piped, [50, 99]), ratio)
    return table


def _play_heavy(agent: Agent, matches: int, seeds: Iterator[int]) -> int:
    """On new deals each time, since a mixture caches what it has worked out."""
    run_arena([agent, "heavy"], agent.rules, matches, seed=next(seeds), threads=1)
    return matches


def _against_first_member(effort: Effort, members: list[Agent], matches: int) -> str:
    agents = Mixture(members), members[0]
    works = (functools.partial(_play_heavy, one, matches, itertools.count()) for one in agents)
    mixed, single = measure(effort, *works, trials=5)
    return mixed.times(single)


def mixtures(effort: Effort) -> Table:
    """The members are snapshots of one short run, so they often disagree."""
    from dominoes_agents.learning import Config, train

    sizes = (16, 1000)
    table = Table(["table", "members", *(f"{size:,} matches, against a member" for size in sizes)])
    for name in _TABLES[:2]:
        rules = ALL_TABLES[name]
        config = Config(algorithm="ppo", steps=400_000, evaluation_matches=4)
        with tempfile.TemporaryDirectory() as folder:
            train(rules, config, folder)
            paths = sorted(Path(folder, "snapshots").iterdir(), reverse=True)[:10]
            for chosen, greedy in itertools.product(([paths[0], paths[-1]], paths), (True, False)):
                members = [load_agent(path, rules, threads=1, greedy=greedy) for path in chosen]
                ratios = [_against_first_member(effort, members, size) for size in sizes]
                table.add(
                    f"`{name}`", f"{len(chosen)} {'greedy' if greedy else 'sampled'}", *ratios
                )
    return table
