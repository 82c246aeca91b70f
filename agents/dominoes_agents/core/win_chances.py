"""Estimates the probability that a side wins the match, from the scores alone.

Search and training both value a round by what it does to this figure, so they play for the match:
points past the target are worth nothing, and a side far behind takes risks.

A side wins in proportion to its strength, which falls with the distance that it has left to go.
Kernels take the strengths as a table by score, and do not assume that a higher score is stronger.
"""

import functools
import math

import numpy as np

from dominoes_env import Array, Rules
from dominoes_env.engine import NOBODY, Table, side_of
from dominoes_env.jit import helper, inline, kernel

_LEAST_CHANCE_TO_FIT = 0.02  # keeps a distance finite where no usual award fits


def _usual_round(rules: Rules) -> float:
    """Return roughly what the winner of a round scores at its end."""
    pips = (rules.players + 1.0) * rules.num_suits * 0.85 if rules.score_pips else 0.0
    return max(pips + rules.win_bonus, 1.0)


def _count_chances(rules: Rules) -> Array:
    """Return roughly the probability that a move's count scores each number of points."""
    if not rules.count_ends:
        return np.ones(1)
    # An end shows either half of any tile, or both halves of a double.
    ends = [half for tile in rules.tiles for half in ([tile.pips] if tile.is_double else tile)]
    points = np.take(rules.points_by_count, np.add.outer(ends, ends).ravel())
    # Players choose, so this is the best of more than one move. How many was fitted on `counter`.
    at_most = (np.bincount(points).cumsum() / len(points)) ** 1.4
    return np.asarray(np.diff(at_most, prepend=0))


def _award_chances(rules: Rules) -> Array:
    """Return roughly the share of a side's awards that are of each size."""
    pips = np.arange(0, 2 * _usual_round(rules), rules.round_to) if rules.score_pips else [0]
    at_end = np.bincount(np.array(pips, int) + rules.win_bonus) / len(pips)
    for_count = _count_chances(rules)
    chances = np.convolve(for_count, at_end) / rules.num_sides
    chances[: len(for_count)] += (rules.hand_size - 1) * for_count
    chances[0] = 0
    return np.asarray(chances / (chances.sum() or 1))


def _distances(rules: Rules) -> Array:
    """Return, by the points needed, how many points' worth of play it takes to get them.

    Under an exact finish that includes the awards that are lost on the way, so it can take longer
    to get 1 point than to get 2.
    """
    if rules.finish != "exact":
        return np.arange(rules.target + 1)
    chances, awards_to_go = _award_chances(rules), np.zeros(rules.target + 1)
    for needed in range(1, rules.target + 1):
        fitting = chances[1 : needed + 1]
        afterwards = awards_to_go[needed - 1 :: -1][: len(fitting)]
        awards_to_go[needed] = (1 + fitting @ afterwards) / max(fitting.sum(), _LEAST_CHANCE_TO_FIT)
    return np.asarray(awards_to_go * (chances @ np.arange(len(chances))))


def _strength_by_rounds(rules: Rules, distance: float) -> float:
    # A race of random jumps: the spread of its outcome grows with the root of the distance left.
    return math.exp(-2.0 * math.sqrt(distance / _usual_round(rules) + 1.0))


def _strength_by_counts(rules: Rules, distance: float) -> float:
    # Small steps all through a round. The factor was fitted on All Fives between `counter` bots.
    return math.exp(-0.6 * math.sqrt(distance * 5 / rules.count_unit))


@functools.lru_cache(maxsize=64)
def strengths_for(rules: Rules) -> Array:
    """Return a side's strength for each score, from 0 to just short of the target."""
    strength = _strength_by_counts if rules.count_ends else _strength_by_rounds
    return np.array([strength(rules, distance) for distance in _distances(rules)[:0:-1].tolist()])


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
