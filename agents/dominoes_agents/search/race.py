"""What the playouts so far and a guide say of some views' moves, and which are still worth more."""

import math
from typing import NamedTuple

import numpy as np

from dominoes_agents.search.beliefs import Deals
from dominoes_agents.search.evaluators import Evaluator
from dominoes_env import Array
from dominoes_env.jit import kernel

# A move's sums over its deals. A gain is its chance less that of the guide's favourite on the deal.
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
    """How far a guide is believed. The unit is the spread of the playouts' differences."""

    worth_of_a_nat: float
    """The loss that each unit of a gap in the guide's logits foretells."""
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
    """`chances` goes by view, then by running move, then by deal."""
    done = 0
    for place in range(len(rows)):
        row, first, stop = rows[place], starts[place], starts[place + 1]
        usual = done
        for action in range(favourites[row]):
            usual += (stop - first) * running[row, action]
        for action in range(running.shape[1]):
            own = sums[row, action]
            for deal in range(first, stop * running[row, action]):
                weight, noise, chance = weights[deal], noises[deal], chances[done]
                gain, done = chance - chances[usual + deal - first], done + 1
                own.weight += weight
                own.chance += weight * chance
                own.gain += weight * gain
                own.squared_gain += weight * gain * gain
                own.noise += noise
                own.noisy_gain += noise * gain
                own.noisy_squared_gain += noise * gain * gain


class Race:
    """Arrays are by view and action. A value is -inf for a move that was not `tried`."""

    def __init__(self, logits: Array, tried: Array, blend: Blend) -> None:
        self._logits, self._tried, self._blend, self.running = logits, tried, blend, tried
        self._favourites = logits.argmax(axis=1)
        self.rows = self._all = np.arange(len(logits))
        """`rows` has the views that are not yet decided."""
        self._sums = np.zeros(logits.shape, _SUMS)

    def run(self, deals: Deals, evaluator: Evaluator) -> None:
        """Try each running move on each deal of its view."""
        (places, actions), starts = self.running[self.rows].nonzero(), deals.starts.tolist()
        by_move = [np.arange(starts[place], starts[place + 1]) for place in places.tolist()]
        playouts = np.concatenate(by_move), actions.repeat([len(one) for one in by_move])
        chances = evaluator.chances(deals.games, *playouts)
        _add_up(self.running, self._favourites, self.rows, *deals[1:], chances, self._sums)

    def mean_chances(self) -> Array:
        means = np.full(self._tried.shape, -np.inf)
        np.divide(self._sums["chance"], self._sums["weight"], out=means, where=self._tried)
        return means

    def blended_values(self) -> Array:
        usual = self.mean_chances()[self._all, self._favourites]
        return np.asarray(usual[:, None] + self._estimate()[0])

    def _estimate(self) -> tuple[Array, Array]:
        """Each move's gain, with guide and playouts counted by precision; and its variance."""
        sums, blend = self._sums, self._blend
        weight, squared = np.where(self._tried, sums["weight"], 1), sums["noisy_squared_gain"]
        measured = sums["gain"] / weight
        scatter = squared - 2 * measured * sums["noisy_gain"] + measured**2 * sums["noise"]
        scatter *= scatter > _ROUNDING * squared  # so that moves which always end alike tie
        spread = np.sqrt((sums["squared_gain"] / weight).max(axis=1, keepdims=True)) + _ROUNDING
        noise = scatter / weight**2 + blend.unseen_deals * (spread * sums["noise"] / weight**2) ** 2
        trust = 1 / (1 + noise / (blend.error * spread) ** 2)
        gaps = self._logits - self._logits.max(axis=1, keepdims=True)
        gains = trust * measured + (1 - trust) * blend.worth_of_a_nat * spread * gaps
        return np.where(self._tried, gains, -np.inf), trust**2 * noise

    def drop(self, price: float) -> bool:
        """Stop the moves whose expected lead, if the noise fell another way, is below a price.

        Return whether any go on.
        """
        gains, variances = self._estimate()
        leaders = self._all, gains.argmax(axis=1)
        errors = np.sqrt(variances + variances[leaders][:, None]) + _ROUNDING
        behind = np.minimum((gains[leaders][:, None] - gains) / errors, 10)
        density = np.exp(-(behind**2) / 2) / math.sqrt(2 * math.pi)
        overtakes = _erfc(behind / math.sqrt(2)).astype(float) / 2
        self.running = self.running & (errors * (density - behind * overtakes) > price)
        self.running[leaders] = False
        goes_on = self.running.any(axis=1)
        self.running[leaders] = self.running[self._all, self._favourites] = goes_on
        self.rows = np.flatnonzero(goes_on)
        return len(self.rows) > 0
