"""How fast the arena plays, and how far its intervals can be trusted."""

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


def coverage(effort: Effort) -> Table:
    """Between equal agents the truth is known: the fair share, and no lead in points."""
    repeats = effort.count(1000)
    table = Table(["table", "win rate covered", "points covered"])
    for name in ("draw-2", "express-2", "express-3", "express-pairs"):
        rules = TABLES[name]
        results = [
            run_arena(["random"] * 2, rules, 300, seed, 1).results[0] for seed in range(repeats)
        ]
        wins = sum(result.verdict == "unclear" for result in results)
        points = sum(low <= 0 <= high for low, high in (one.points_per_round_ci for one in results))
        table.add(f"`{name}`", f"{wins / repeats:.1%}", f"{points / repeats:.1%}")
    return table


def duplicate_gain(effort: Effort) -> Table:
    pairings = (["random", "random"], ["tips", "heavy"], ["counter", "tips"])
    table = Table(["table", *(" : ".join(bots) for bots in pairings)])
    for name in _TABLES:
        meetings = (run_arena(bots, TABLES[name], 1000 * effort.count(20)) for bots in pairings)
        table.add(f"`{name}`", *(f"{one.results[0].duplicate_gain:.2f}×" for one in meetings))
    return table
