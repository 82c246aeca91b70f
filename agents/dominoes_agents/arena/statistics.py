"""The arena's confidence intervals and ratings.

A sample is one deal, with all the matches that were played on it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from dominoes_env import Array

Interval = tuple[float, float]
_ELO_PER_NAT = 400 / np.log(10)
_BOOTSTRAP_REPEATS = 1000
_LARGEST_SHIFT = 8.0  # in log odds; with two runs Student's t distribution has no variance
_ERROR_RATE = 0.05
_NORMAL_MARGIN = 1.96
_LOW, _HIGH = _ERROR_RATE / 2, 1 - _ERROR_RATE / 2
# The shares of its wealth that each gambler stakes, for and against. Small ones suit small leads.
_STAKES = np.outer([0.9, -0.9], 0.5 ** np.arange(8)).reshape(-1, 1)
# Makes the sequential interval for points narrowest, for its sample, at about 400 deals.
_PRIOR_PRECISION = 0.02


def win_rate_interval(shares: Array) -> Interval:
    """Return a 95% interval for the mean of `shares`, the share of matches won on each deal.

    It is Jeffreys' interval at the number of independent matches that would vary as much.
    """
    rate = float(shares.mean())
    deals = len(shares)
    match_variance = rate * (1 - rate)
    effective = float(deals)
    if match_variance > 0:
        # One imagined deal of the widest spread keeps a run of ties from claiming certainty.
        squared_errors = ((shares - rate) ** 2).sum() + match_variance
        effective *= deals * match_variance / squared_errors
    wins, losses = rate * effective + 0.5, (1 - rate) * effective + 0.5
    low, high = special.betaincinv(wins, losses, [_LOW, _HIGH])
    # However alike the deals were, as many as a clean sweep leaves in doubt may be unlike them.
    unseen = special.betaincinv(0.5, deals + 0.5, _HIGH)
    return float(min(low, rate * (1 - unseen))), float(max(high, rate + (1 - rate) * unseen))


def sequential_win_rate_interval(shares: Array) -> Interval:
    """Return a 95% confidence sequence: an interval that holds at every number of deals at once.

    Imagine gamblers who bet on each deal, for or against some mean. Against the true mean their
    wealth is a martingale, so the probability that it ever grows twentyfold is at most 5%. The
    interval holds the means against which it has not.
    """
    values, counts = np.unique(shares, return_counts=True)

    def evidence(mean: float) -> float:
        wealth = special.logsumexp(np.log1p(_STAKES * (values - mean)) @ counts)
        return float(wealth + np.log(_ERROR_RATE / len(_STAKES)))

    low, high = (
        optimize.brentq(evidence, end, shares.mean()) if evidence(end) > 0 else end
        for end in (0.0, 1.0)
    )
    return low, high


def duplicate_gain(shares: Array, rotations: int) -> float | None:
    """Return how many times more matches this precision would take without duplicate deals."""
    rate, spread = shares.mean(), shares.var()
    return float(rate * (1 - rate) / (rotations * spread)) if spread > 1e-12 else None


def ratio_interval(totals: Array, counts: Array, sequential: bool = False) -> Interval:
    """Return a 95% interval for `totals.sum() / counts.sum()`, by the delta method.

    It needs at least two samples.
    """
    ratio = totals.sum() / counts.sum()
    deals = len(totals)
    error = (totals - ratio * counts).std(ddof=1) / np.sqrt(deals) / counts.mean()
    margin = special.stdtrit(deals - 1, _HIGH) * error
    if sequential:  # Robbins' normal mixture, which allows for stopping at any time
        growth = 1 + deals * _PRIOR_PRECISION
        margin *= np.sqrt(growth / (growth - 1) * np.log(growth / _ERROR_RATE**2)) / _NORMAL_MARGIN
    return float(ratio - margin), float(ratio + margin)


def run_means(values: Array) -> list[Array]:
    """Average (deals, runs of one entry, runs of the next, ...) to (deals, runs) for each entry."""
    axes = set(range(1, values.ndim))
    return [values.mean(axis=tuple(axes - {axis})) for axis in sorted(axes)]


def across_runs(
    estimate: float, interval: Interval, values: Array, sequential: bool = False
) -> Interval:
    """Widen an interval over deals by the spread between runs. `values` is as for `run_means`.

    Each entry adds the square of Student's margin over its runs, less the part of it that the
    luck of the deals explains, which the interval has already.
    """
    added = 0.0
    for by_run in run_means(values):
        deals, runs = by_run.shape
        if runs > 1:
            leads = by_run - by_run.mean(axis=1, keepdims=True)
            spread = by_run.mean(axis=0).var(ddof=1) / runs
            luck = leads.var(axis=0, ddof=1).sum() / ((runs - 1) * runs * deals)
            student = special.stdtrit(runs - 1, _HIGH) ** 2
            if sequential:  # at some look, luck will make runs that differ seem alike
                added += student * (spread + luck)
            else:
                added += max(student * spread - _NORMAL_MARGIN**2 * luck, 0)
    if not added:
        return interval
    below, above = np.hypot(np.subtract(interval, estimate), np.sqrt(added))
    return float(estimate - below), float(estimate + above)


class Meeting(NamedTuple):
    """The outcome of one pairing, with its two entries as indices."""

    agent: int
    opponent: int
    shares: Array
    """The share of the matches on each deal that the agent won."""
    rotations: int
    by_run: Sequence[Array] = ()
    """The agent's win rate with each of its runs, and against each of the opponent's."""


def _sample_retraining_shifts(meetings: Sequence[Meeting], random: np.random.Generator) -> Array:
    """Sample how far each meeting's log odds would move, had the entries been trained again.

    Each entry's mean over its runs moves by Student's t distribution, in all its meetings at once.
    """
    weights: dict[int, Array] = {}
    shifts = np.zeros(len(meetings))
    for column, meeting in enumerate(meetings):
        doubt = 0.5 / len(meeting.shares)  # keeps a sweep's odds finite
        for entry, rates in zip((meeting.agent, meeting.opponent), meeting.by_run, strict=False):
            runs = len(rates)
            if runs > 1:
                if entry not in weights:
                    normal = random.normal(size=runs)
                    weights[entry] = normal / np.sqrt(runs * random.chisquare(runs - 1))
                odds = np.log((rates + doubt) / (1 - rates + doubt))
                shifts[column] += weights[entry] @ (odds - odds.mean())
    return shifts.clip(-_LARGEST_SHIFT, _LARGEST_SHIFT)


def fit_ratings(meetings: Sequence[Meeting], sides: int, seed: int) -> tuple[Array, Array]:
    """Fit Elo ratings with mean 0, and their 95% intervals from resampling deals and runs.

    The model is Bradley-Terry: a side wins in proportion to its strength.
    """
    count = 1 + max(max(meeting.agent, meeting.opponent) for meeting in meetings)
    one_hot = np.eye(count)
    design = np.array([one_hot[meeting.agent] - one_hot[meeting.opponent] for meeting in meetings])
    # Meetings share their deals, so a deal is resampled with its results in all of them.
    by_deal = np.zeros((max(len(meeting.shares) for meeting in meetings), 2, len(meetings)))
    for column, meeting in enumerate(meetings):
        won_and_lost = np.stack([meeting.shares, 1 - meeting.shares], axis=1)
        by_deal[: len(meeting.shares), :, column] = won_and_lost * meeting.rotations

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
        resampled += random.gamma(0.5, size=resampled.shape)
        shifts = _sample_retraining_shifts(meetings, random)
        tilted = resampled * np.exp(np.outer([0.5, -0.5], shifts))
        repeats.append(fit(tilted * (resampled.sum(axis=0) / tilted.sum(axis=0)), best))
    return best * _ELO_PER_NAT, np.quantile(repeats, [_LOW, _HIGH], axis=0).T * _ELO_PER_NAT
