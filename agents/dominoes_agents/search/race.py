"""Estimates moves' values from playouts and a guide, and drops the moves that are clearly worse."""

import math
from typing import NamedTuple

import numpy as np

from dominoes_agents.search.beliefs import Deals
from dominoes_agents.search.evaluators import Evaluator
from dominoes_env import Array
from dominoes_env.jit import kernel

# A move's sums over its deals. Its chance is its win probability on a deal, and its gain is that
# less the chance of the guide's favourite move on the same deal.
_SUMS = np.dtype(
    [
        ("weight", float),  # and the next three times each deal's weight
        ("chance", float),
        ("gain", float),
        ("squared_gain", float),
        ("noise", float),  # and the next two times each deal's noise
        ("noisy_gain", float),
        ("noisy_squared_gain", float),
    ]
)
_ROUNDING = 1e-12
_erfc = np.frompyfunc(math.erfc, 1, 1)


class Blend(NamedTuple):
    """How far a guide is trusted. The unit is the spread of the differences between playouts."""

    worth_of_a_nat: float
    """The loss that is expected of a move for each unit that its logit is below the best."""
    error: float
    """How far that forecast is typically off."""
    unseen_deals: int = 0
    """A few deals may agree by luck, so the noise is as if so many more had differed by a unit."""


PLAYOUTS_ALONE = Blend(worth_of_a_nat=0, error=math.inf)


@kernel
def _add_up(
    running: Array,
    favourites: Array,
    rows: Array,
    starts: Array,
    weights: Array,
    noises: Array,
    chances: Array,
    sums: Array,
) -> None:
    """Add playouts to the `sums`. `chances` is ordered by view, running move and deal."""
    done = 0
    for place in range(len(rows)):
        row, first, stop = rows[place], starts[place], starts[place + 1]
        favourite_start = done
        for action in range(favourites[row]):
            favourite_start += (stop - first) * running[row, action]
        for action in range(running.shape[1]):
            own = sums[row, action]
            for deal in range(first, stop * running[row, action]):
                weight, noise, chance = weights[deal], noises[deal], chances[done]
                gain, done = chance - chances[favourite_start + deal - first], done + 1
                own.weight += weight
                own.chance += weight * chance
                own.gain += weight * gain
                own.squared_gain += weight * gain * gain
                own.noise += noise
                own.noisy_gain += noise * gain
                own.noisy_squared_gain += noise * gain * gain


class Race:
    """The running estimates of the moves in some views.

    Arrays are indexed by view and action. A value is -inf for a move that was not `tried`.
    """

    def __init__(self, logits: Array, tried: Array, blend: Blend) -> None:
        self._logits = logits
        self._tried = tried
        self._blend = blend
        self._favourites = logits.argmax(axis=1)
        self._all_rows = np.arange(len(logits))
        self._sums = np.zeros(logits.shape, _SUMS)
        self.running = tried
        """Whether each move is still being played out."""
        self.rows = self._all_rows
        """The views that are not yet decided."""

    def run(self, deals: Deals, evaluator: Evaluator) -> None:
        """Try each running move on each deal of its view."""
        places, actions = self.running[self.rows].nonzero()
        starts = deals.starts.tolist()
        deals_by_move = [np.arange(starts[place], starts[place + 1]) for place in places.tolist()]
        counts = [len(own) for own in deals_by_move]
        chances = evaluator.chances(
            deals.games, np.concatenate(deals_by_move), actions.repeat(counts)
        )
        _add_up(
            self.running,
            self._favourites,
            self.rows,
            deals.starts,
            deals.weights,
            deals.noises,
            chances,
            self._sums,
        )

    def mean_chances(self) -> Array:
        """Return each move's win probability by the playouts alone."""
        means = np.full(self._tried.shape, -np.inf)
        np.divide(self._sums["chance"], self._sums["weight"], out=means, where=self._tried)
        return means

    def blended_values(self) -> Array:
        """Return each move's win probability by the playouts and the guide together."""
        baseline = self.mean_chances()[self._all_rows, self._favourites]
        gains, _ = self._estimate()
        return np.asarray(baseline[:, None] + gains)

    def _estimate(self) -> tuple[Array, Array]:
        """Return each move's estimated gain over the favourite, and that estimate's variance."""
        sums, blend = self._sums, self._blend
        weight = np.where(self._tried, sums["weight"], 1)
        measured = sums["gain"] / weight
        squared = sums["noisy_squared_gain"]
        scatter = squared - 2 * measured * sums["noisy_gain"] + measured**2 * sums["noise"]
        scatter *= scatter > _ROUNDING * squared  # so that moves which always end alike tie
        # The typical size of a gain in each view, which is the unit of the blend.
        spread = np.sqrt((sums["squared_gain"] / weight).max(axis=1, keepdims=True)) + _ROUNDING
        unseen = blend.unseen_deals * (spread * sums["noise"] / weight**2) ** 2
        variance = scatter / weight**2 + unseen
        # The playouts' share in a mean that weighs them and the guide by their precisions.
        trust = 1 / (1 + variance / (blend.error * spread) ** 2)
        gaps = self._logits - self._logits.max(axis=1, keepdims=True)
        gains = trust * measured + (1 - trust) * blend.worth_of_a_nat * spread * gaps
        return np.where(self._tried, gains, -np.inf), trust**2 * variance

    def drop(self, price: float) -> bool:
        """Stop the moves whose expected improvement on the leader is below `price`.

        Return whether any view is still undecided.
        """
        gains, variances = self._estimate()
        leaders = self._all_rows, gains.argmax(axis=1)
        errors = np.sqrt(variances + variances[leaders][:, None]) + _ROUNDING
        behind = np.minimum((gains[leaders][:, None] - gains) / errors, 10)
        density = np.exp(-(behind**2) / 2) / math.sqrt(2 * math.pi)
        overtakes = _erfc(behind / math.sqrt(2)).astype(float) / 2
        expected_improvement = errors * (density - behind * overtakes)
        self.running = self.running & (expected_improvement > price)
        # The leader and the favourite, against which gains are measured, run while any rival does.
        self.running[leaders] = False
        goes_on = self.running.any(axis=1)
        self.running[leaders] = self.running[self._all_rows, self._favourites] = goes_on
        self.rows = np.flatnonzero(goes_on)
        return len(self.rows) > 0
