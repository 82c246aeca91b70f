"""`champion` as `generalist` guides it: the moves race, and playouts go where the race is close.

Deals come from a learned belief (learned_belief.py), and playouts are cut short (foresight.py).
"""

import math

import numpy as np
import torch
from scipy import special

from dominoes_agents.agent import Agent
from dominoes_agents.policies.policy import ILLEGAL_SCORE
from dominoes_agents.search.champion import Champion
from dominoes_agents.search.foresight import PLAYER, Foresight
from dominoes_agents.search.guide import logits_of
from dominoes_agents.search.learned_belief import Belief, Sample
from dominoes_agents.search.reading import READER, load_reader
from dominoes_env import Array, Views
from dominoes_env.engine.api import join_records

# In spreads of the playouts' differences: the loss that each unit of a gap in the guide's logits
# foretells, and how far that forecast is typically off.
_WORTH_OF_A_NAT = 0.015
_PRIOR_ERROR = 0.22
# A few deals may agree by luck, so the noise is as if so many more had differed by a spread.
_UNSEEN_DEALS = 3
# A move stays in the race while dropping it would cost more than its deals so far times a price.
# In a long match each move matters less. The price falls with `samples` so that all laps scale.
_PRICE, _SHORT_MATCH = 2.2, 100
# In units of `samples`: the deals that a move has had by the end of each lap.
_LAPS = 1 / 6, 0.6, 2.5, 10
_DEALS_AT_ONCE = 1024
_SLIVER = 1e-6


class _Race:
    """What the guide and the playouts so far say of the moves of some views."""

    def __init__(self, logits: Array) -> None:
        self.running = logits > ILLEGAL_SCORE
        self._legal, self._rows = self.running.copy(), np.arange(len(logits))
        self._favourites, self._gaps = logits.argmax(axis=1), logits - logits.max(1, keepdims=True)
        # By view and action: the sums of each deal's gain over the favourite, to the powers 0 to 2,
        # times the deal's weight and times its noise.
        self._sums = np.zeros((*logits.shape, 3, 2))
        self._favourites_sums = np.zeros(len(logits))

    def add(self, row: int, sample: Sample, chances: Array) -> None:
        """`chances` is (the row's running moves, the sample's deals)."""
        tried = np.flatnonzero(self.running[row])
        usual = chances[np.searchsorted(tried, self._favourites[row])]
        gains = chances - usual
        powers = np.stack([np.ones_like(gains), gains, gains * gains], axis=1)
        self._sums[row, tried] += powers @ np.stack([sample.weights, sample.noises], axis=1)
        self._favourites_sums[row] += usual @ sample.weights

    def _estimate(self) -> tuple[Array, Array]:
        """Each move's gain, with guide and playouts counted by precision; and its noise."""
        (total, summed, squared), (noises, noisy, noisy_squared) = self._sums.transpose(3, 2, 0, 1)
        total = np.where(self._legal, total, 1)
        measured = summed / total
        scatter = np.maximum(noisy_squared - 2 * measured * noisy + measured**2 * noises, 0)
        spread = np.sqrt((squared / total).max(axis=1, keepdims=True)) + 1e-12
        noise = scatter / total**2 + _UNSEEN_DEALS * (spread * noises / total**2) ** 2
        trust = 1 / (1 + noise / (_PRIOR_ERROR * spread) ** 2)
        gains = trust * measured + (1 - trust) * _WORTH_OF_A_NAT * spread * self._gaps
        return np.where(self._legal, gains, -np.inf), trust**2 * noise

    def drop(self, price: float) -> None:
        """Stop the moves whose expected lead, if the noise fell another way, is below a price."""
        gains, variances = self._estimate()
        leaders = self._rows, gains.argmax(axis=1)
        errors = np.sqrt(variances + variances[leaders][:, None]) + 1e-12
        behind = np.minimum((gains[leaders][:, None] - gains) / errors, 10)
        density = np.exp(-(behind**2) / 2) / math.sqrt(2 * math.pi)
        self.running &= errors * (density - behind * special.ndtr(-behind)) > price
        self.running[leaders] = False
        goes_on = self.running.any(axis=1)
        self.running[leaders] = self.running[self._rows, self._favourites] = goes_on

    def values(self) -> Array:
        usual = self._favourites_sums / self._sums[self._rows, self._favourites, 0, 0]
        return np.asarray(usual[:, None] + self._estimate()[0])


class RacingChampion(Champion):
    def __init__(
        self, guide: Agent, seed: int | None = None, samples: int = 96, weigh_deals: bool = True
    ) -> None:
        super().__init__(guide, seed, samples, weigh_deals)
        self._reader = load_reader(self.rules) if self.weigh_deals else None
        self._foresight, self.files = Foresight(self.rules), (*self.files, READER, PLAYER)

    def act(self, views: Views) -> Array:
        self._check(views)
        masks = views.observe()[1]
        actions: Array = masks.argmax(axis=1)
        rows = np.flatnonzero(masks.sum(axis=1) > 1)
        actions[rows] = self._values(views[rows], fewest_deals=2).argmax(axis=1)
        return actions

    def score(self, views: Views) -> Array:
        """People read these values, so even a poor move gets all its `samples`."""
        self._check(views)
        values = self._values(views, fewest_deals=self.samples)
        # The critic may overshoot in a match that is all but decided. The moves keep their order.
        return np.asarray((1 - _SLIVER) * values.clip(_SLIVER, 1 - _SLIVER) + _SLIVER * values)

    def _values(self, views: Views, fewest_deals: int) -> Array:
        values = np.empty((len(views), self.rules.num_actions))
        with torch.autocast("cpu", enabled=False):  # the kernels read float32
            for first in range(0, len(views), self.batch_size):
                some = slice(first, first + self.batch_size)
                values[some] = self._race(views[some], fewest_deals)
        return values

    def _race(self, views: Views, fewest_deals: int) -> Array:
        race = _Race(logits_of(self.guide, views))
        belief, played = Belief(views, self._reader, self._random), 0
        price = _PRICE / max(self.rules.target, _SHORT_MATCH) / self.samples**1.5
        for due in sorted({max(round(lap * self.samples), fewest_deals) for lap in _LAPS}):
            if played:
                race.drop(price * played)
            if not race.running.any():
                break
            for first in range(played, due, _DEALS_AT_ONCE):
                self._play(race, belief, min(due - first, _DEALS_AT_ONCE))
            played = due
        return race.values()

    def _play(self, race: _Race, belief: Belief, deals: int) -> None:
        rows, actions = race.running.nonzero()
        samples = {row: belief.sample(row, deals) for row in np.unique(rows).tolist()}
        games = [samples[row].deals for row in rows]
        actions = actions.repeat([len(some) for some in games])
        chances = self._foresight.chances(join_records(games), actions)
        for row, sample in samples.items():
            own, chances = np.split(chances, [race.running[row].sum() * len(sample.deals)])
            race.add(row, sample, own.reshape(-1, len(sample.deals)))
