"""The work behind the other sections' rows, done by this checkout and the last release in turn."""

from benchmarks.processes import RELEASE, release, worker
from benchmarks.table import Table
from benchmarks.timing import Effort, Rate

# A job defines `work`, which returns how many units it has done.
_AROUND_A_JOB = """
import gymnasium
from benchmarks.batch import random_play
from benchmarks.playouts import bare_playouts
from benchmarks.single import _agent_iter_loop
from benchmarks.timing import _trial
from dominoes_agents import load_agent
from dominoes_agents.arena import run_arena
from dominoes_env import ALL_TABLES, VectorEnv, env

def one_seat(table):
    envs = gymnasium.make_vec("Dominoes-v0", 1024, variant=ALL_TABLES[table])
    envs.reset(seed=0)
    return lambda: len(envs.step(envs.action_masks().argmax(axis=1))[1])

def arena(table, *bots):
    return lambda: run_arena(bots, ALL_TABLES[table], 4000, threads=1).results[0].matches

def asked(name, method, table, at_once=1):
    envs = VectorEnv(ALL_TABLES[table], 96, 0, skip_forced=True)
    envs.reset()
    for _ in range(100):
        envs.step(envs.sample_actions())
    agent, views = load_agent(name, envs.rules), envs.views()
    batches = [views[first : first + at_once] for first in range(0, len(views), at_once)]

    def work():
        agent.reseed(0)
        for question in views if at_once == 1 else batches:
            getattr(agent, method)(question)
        return len(views)

    return work

work = {job}

def rate():
    return _trial(work, 0.06)
"""
_JOBS = {
    "`env()`": "_agent_iter_loop(env(), same_sampler=False)",
    **{f"a batch of {size:,}": f"random_play(games={size})" for size in (1, 16, 256, 65_536)},
    "`make_vec`": "one_seat('draw-2')",
    "bare playouts": "bare_playouts(ALL_TABLES['express-pairs'])",
    "`heavy` : `random`": "arena('draw-2', 'heavy', 'random')",
    "`counter` : `heavy`": "arena('express-pairs', 'counter', 'heavy')",
    "a move of `search`": "asked('search', 'choose', 'express-pairs')",
    "a move of `champion=ppo`": "asked('champion=ppo', 'choose', 'draw-2')",
    "a move of `champion`": "asked('champion', 'choose', 'draw-2')",
    **{
        f"16 at once, `{table}`": f"asked('champion', 'act', '{table}', at_once=16)"
        for table in ("draw-2", "express-2", "express-pairs")
    },
    "a hint": "asked('champion', 'move_values', 'express-2')",
    "a hint in All Fives": "asked('champion', 'move_values', 'fives-2')",
}


def against_the_release(effort: Effort) -> Table:
    table = Table(["work", "a second", RELEASE, "ratio"])
    for name, job in list(_JOBS.items())[: effort.count(len(_JOBS))]:
        code = _AROUND_A_JOB.format(job=job)
        with worker(code) as ours, worker(code, release()) as theirs:
            laps = [(ours(), theirs()) for _ in range(effort.count(15))]
        now, before = (Rate(list(rates)) for rates in zip(*laps, strict=True))
        table.add(name, now.median, before.median, now.times(before))
    return table
