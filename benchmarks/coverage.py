"""How often the arena's intervals hold a truth that is known, and how soon it can stop."""

import functools
import itertools
import statistics
from collections.abc import Sequence

import numpy as np

from benchmarks.table import Table
from benchmarks.timing import Effort
from dominoes_agents.arena import Result, run_arena
from dominoes_env import TABLES, Array

_EXPRESS = TABLES["express-2"]
_PIPS = np.add(*np.divmod(np.arange(_EXPRESS.num_actions), _EXPRESS.num_suits))


def _covered(results: Sequence[Result], win_rate: float, points: float) -> list[str]:
    wins = [one.win_rate_ci[0] <= win_rate <= one.win_rate_ci[1] for one in results]
    leads = [one.points_per_round_ci[0] <= points <= one.points_per_round_ci[1] for one in results]
    return [f"{np.mean(wins):.1%}", f"{np.mean(leads):.1%}"]


def between_equals(effort: Effort) -> Table:
    """Between equal agents the truth is known: the fair share, and no lead in points."""
    covered = ["win rate covered", "points covered"]
    table = Table(["table", *covered, *(f"sequential: {column}" for column in covered)])
    for name in ("draw-2", "express-2", "express-3", "express-pairs"):
        rules, cells = TABLES[name], []
        for matches, sequential in ((300, False), (2000, True)):
            results = [
                run_arena(["random"] * 2, rules, matches, seed, 1, sequential=sequential).results[0]
                for seed in range(effort.count(1000))
            ]
            cells += _covered(results, 1 / rules.num_sides, 0)
        table.add(f"`{name}`", *cells)
    return table


def _careful(observations: Array, masks: Array, care: float) -> Array:
    """Sheds its heaviest tile with the chance `care`, and otherwise plays at random."""
    heaviest = np.eye(len(_PIPS))[np.where(masks, _PIPS, -1).argmax(axis=1)]
    return care * heaviest + (1 - care) * masks / masks.sum(axis=1, keepdims=True)


def _pooled(cares: Sequence[float], matches: int, seed: int) -> Result:
    runs = [functools.partial(_careful, care=care) for care in cares]
    return run_arena({"runs": runs, "random": "random"}, _EXPRESS, matches, seed, 1).results[0]


def of_pooled_runs(effort: Effort) -> Table:
    """A "training run" draws its care at random, and the truth is the mean over all such runs."""
    table = Table(["care", "runs", "win rate covered", "points covered"])
    for low, high in ((0.5, 0.5), (0.3, 0.7), (0, 1)):
        count, repeats = effort.count(100), effort.count(400)
        evenly = low + (high - low) * (np.arange(count) + 0.5) / count
        all_runs = [_pooled([care], 2000, seed) for seed, care in enumerate(evenly, repeats)]
        win_rate = statistics.mean(one.win_rate for one in all_runs)
        points = statistics.mean(one.points_per_round for one in all_runs)
        for runs in (3, 5):
            cares = np.random.default_rng(runs).uniform(low, high, (repeats, runs))
            results = [_pooled(drawn, 200, seed) for seed, drawn in enumerate(cares)]
            table.add(f"{low} to {high}", str(runs), *_covered(results, win_rate, points))
    return table


def matches_to_decide(effort: Effort) -> Table:
    table = Table(["on `express-2`", "won, of 100,000", "median matches", "most", "wrong verdicts"])
    for bots in itertools.combinations(("counter", "tips", "heavy"), 2):
        [truth] = run_arena(bots, _EXPRESS, 1000 * effort.count(100)).results
        results = [
            run_arena(bots, _EXPRESS, 100_000, seed, 1, sequential=True).results[0]
            for seed in range(1, 1 + effort.count(200))
        ]
        played = [one.matches for one in results]
        wrong = f"{sum(one.verdict != truth.verdict for one in results)} of {len(results)}"
        cells = truth.describe_win_rate(), statistics.median(played), max(played), wrong
        table.add(" : ".join(bots), *cells)
    return table
