"""Intervals and ratings. A sample is one deal, with all the matches that were played on it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from dominoes_env import Array

Interval = tuple[float, float]
_ELO_A_NAT = 400 / np.log(10)
_BOOTSTRAP_REPEATS = 1000


def win_rate_interval(shares: Array) -> Interval:
    """A 95% interval for the mean of `shares`: the part of its matches won on each deal.

    It is Jeffreys' interval at the number of independent matches that would vary as much.
    """
    rate, deals = float(shares.mean()), len(shares)
    single_match = rate * (1 - rate)
    effective = float(deals)
    if single_match > 0:
        # One imagined deal of the widest spread keeps a run of ties from claiming certainty.
        effective *= deals * single_match / (((shares - rate) ** 2).sum() + single_match)
    wins, losses = rate * effective + 0.5, (1 - rate) * effective + 0.5
    low, high = special.betaincinv(wins, losses, [0.025, 0.975])
    # However alike the deals were, as many as a clean sweep leaves in doubt may be unlike them.
    unseen = special.betaincinv(0.5, deals + 0.5, 0.975)
    return float(min(low, rate * (1 - unseen))), float(max(high, rate + (1 - rate) * unseen))


def duplicate_gain(shares: Array, rotations: int) -> float | None:
    """How many times more matches the same precision would take without duplicate deals."""
    rate, spread = shares.mean(), shares.var()
    return float(rate * (1 - rate) / (rotations * spread)) if spread > 1e-12 else None


def ratio_interval(totals: Array, counts: Array) -> Interval:
    """A 95% interval for `totals.sum() / counts.sum()`, by the delta method. Needs two samples."""
    ratio, deals = totals.sum() / counts.sum(), len(totals)
    error = (totals - ratio * counts).std(ddof=1) / np.sqrt(deals) / counts.mean()
    margin = special.stdtrit(deals - 1, 0.975) * error
    return float(ratio - margin), float(ratio + margin)


class Meeting(NamedTuple):
    agent: int
    opponent: int
    shares: Array
    rotations: int


def fit_ratings(meetings: Sequence[Meeting], sides: int, seed: int) -> tuple[Array, Array]:
    """Elo ratings with mean 0, and their 95% intervals from resampling whole deals.

    The model is Bradley-Terry: a side wins in proportion to its strength.
    """
    count = 1 + max(max(meeting.agent, meeting.opponent) for meeting in meetings)
    design = np.array([np.eye(count)[one.agent] - np.eye(count)[one.opponent] for one in meetings])
    # Meetings share their deals, so a deal is resampled with its results in all of them.
    by_deal = np.zeros((max(len(meeting.shares) for meeting in meetings), 2, len(meetings)))
    for column, (_, _, shares, rotations) in enumerate(meetings):
        by_deal[: len(shares), :, column] = np.stack([shares, 1 - shares], axis=1) * rotations

    def fit(outcomes: Array, start: Array) -> Array:
        wins, losses = outcomes

        def surplus(strengths: Array) -> Array:
            expected = (wins + losses) * special.expit(design @ strengths - np.log(sides - 1))
            return np.array(design.T @ (wins - expected) - strengths.sum())

        return np.array(optimize.root(surplus, start).x)

    # Half an imagined win and loss in each meeting keep a clean sweep's rating finite.
    best = fit(by_deal.sum(axis=0) + 0.5, np.zeros(count))
    patterns, frequencies = np.unique(by_deal, axis=0, return_counts=True)
    random = np.random.default_rng(seed)
    repeats = []
    for _ in range(_BOOTSTRAP_REPEATS):
        # A Bayesian bootstrap. The imagined halves vary too, or a sweep would seem exact.
        resampled = np.tensordot(random.gamma(frequencies), patterns, axes=1)
        repeats.append(fit(resampled + random.gamma(0.5, size=resampled.shape), best))
    return best * _ELO_A_NAT, np.percentile(repeats, [2.5, 97.5], axis=0).T * _ELO_A_NAT
