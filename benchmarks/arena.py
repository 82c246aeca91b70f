"""How fast the arena plays, and what duplicate deals save."""

import functools

from benchmarks.playouts import bare_playouts
from benchmarks.table import Table
from benchmarks.timing import Effort, measure
from dominoes_agents.arena import Arena, run_arena
from dominoes_env import TABLES, Rules

_TABLES = ("draw-2", "express-2", "express-pairs")


def _play_matches(bots: list[str], rules: Rules) -> int:
    arena = Arena(bots, rules, matches=2000, threads=1)
    moves = sum(block.moves_made for block in arena.play())
    arena.standings()
    return moves


def against_bare_playouts(effort: Effort) -> Table:
    pairings = (["heavy", "random"], ["counter", "heavy"], ["counter", "counter"])
    table = Table(["table", "bare playouts, moves/s", *(" : ".join(bots) for bots in pairings)])
    for name in _TABLES:
        rules = TABLES[name]
        bare, *matches = measure(
            effort,
            bare_playouts(rules),
            *(functools.partial(_play_matches, bots, rules) for bots in pairings),
            trials=9,
        )
        table.add(f"`{name}`", bare.median, *(rate.times(bare) for rate in matches))
    return table


def duplicate_gain(effort: Effort) -> Table:
    pairings = (["random", "random"], ["tips", "heavy"], ["counter", "tips"])
    table = Table(["table", *(" : ".join(bots) for bots in pairings)])
    for name in _TABLES:
        meetings = (run_arena(bots, TABLES[name], 1000 * effort.count(20)) for bots in pairings)
        table.add(f"`{name}`", *(f"{one.results[0].duplicate_gain:.2f}×" for one in meetings))
    return table
