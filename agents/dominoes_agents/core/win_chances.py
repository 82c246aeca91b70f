"""Estimates the probability that a side wins the match, from the scores alone.

Search and training both value a round by what it does to this figure, so they play for the match:
points past the target are worth nothing, and a side far behind takes risks.

A side wins in proportion to its strength, which depends on its score. Kernels take the strengths as
a table, so a game whose scores run otherwise needs only a function of its own in `strengths_for`.
"""

import functools
import math

import numpy as np

from dominoes_env import Array, Rules
from dominoes_env.engine import NOBODY, Table, side_of
from dominoes_env.jit import helper, inline, kernel


def _strength_by_rounds(rules: Rules, points_to_go: int) -> float:
    # A race of random jumps: the spread of its outcome grows with the root of the distance left.
    rounds_to_go = points_to_go / ((rules.players + 1.0) * rules.num_suits * 0.85)
    return math.exp(-2.0 * math.sqrt(rounds_to_go + 1.0))


def _strength_by_counts(rules: Rules, points_to_go: int) -> float:
    # Small steps all through a round. The factor was fitted on matches between `counter` bots.
    return math.exp(-0.6 * math.sqrt(points_to_go))


@functools.lru_cache(maxsize=64)
def strengths_for(rules: Rules) -> Array:
    """Return a side's strength for each score, from 0 to just short of the target."""
    strength = _strength_by_counts if rules.count_ends else _strength_by_rounds
    return np.array([strength(rules, rules.target - score) for score in range(rules.target)])


@inline
def chance_by_scores(scores: Array, sides: int, side: int, strengths: Array) -> float:
    """Return the probability that `side` wins from scores that are all below the target."""
    total = 0.0
    for other in range(sides):
        total += strengths[scores[other]]
    return float(strengths[scores[side]] / total)


@helper
def win_chance(table: Table, side: int, strengths: Array) -> float:
    """Return the probability that `side` wins the match, given the `strengths_for` its rules."""
    if table.match_winner != NOBODY:
        return 1.0 if table.match_winner == side else 0.0
    return chance_by_scores(table.scores, table.rules.sides, side, strengths)


@kernel
def _write_chances(games: Array, strengths: Array, chances: Array) -> None:
    for row in range(len(games)):
        table = games[row].table
        for seat in range(table.rules.players):
            chances[row, seat] = win_chance(table, side_of(table, seat), strengths)


def win_chances(rules: Rules, games: Array) -> Array:
    """Return each seat's win probability in some `GAME` records, shaped (games, players)."""
    chances = np.empty((len(games), rules.players))
    _write_chances(games, strengths_for(rules), chances)
    return chances
