"""Defines `Searcher`, which joins a belief, an evaluator and a budget into an agent."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dominoes_agents.core.agent import Agent
from dominoes_agents.search.beliefs import Belief, Sampler
from dominoes_agents.search.evaluators import Evaluator
from dominoes_agents.search.player_model import logits_of
from dominoes_agents.search.race import PLAYOUTS_ALONE, Blend, Race
from dominoes_env import Array, Rules, Views

# A move stays in the race while dropping it would cost more than its deals so far times a price.
# In a long match each move matters less. The price falls with `samples` so that all laps scale.
_PRICE = 1.55
_SHORT_MATCH = 100


@dataclass(frozen=True)
class Budget:
    """Which moves are tried, and on how many deals."""

    samples: int
    views_at_once: int
    deals_at_once: int
    """Deals for each view. With `views_at_once`, it bounds the memory and the wait for Ctrl-C."""
    laps: tuple[float, ...] = (1,)
    """The total deals after each lap, in units of `samples`. Only close moves run the next lap."""
    widest_gap: float = math.inf
    """A move whose logit is this far below the guide's favourite is never made."""


class Searcher(Agent):
    """Tries its moves on the same sampled deals. A `guide` decides where they are too close."""

    value_name, value_format = "chance to win the match", ".1%"
    is_searcher = True

    def __init__(
        self,
        name: str,
        rules: Rules,
        seed: int | None,
        belief: Belief,
        evaluator: Evaluator,
        budget: Budget,
        guide: Agent | None = None,
        blend: Blend = PLAYOUTS_ALONE,
    ) -> None:
        self.belief = belief
        self.evaluator = evaluator
        self.budget = budget
        self.guide = guide
        self.blend = blend
        self.samples = budget.samples
        """The number of sampled deals on which each move is simulated."""
        super().__init__(name, rules, seed)

    def reseed(self, seed: int | None) -> None:
        super().reseed(seed)
        if self.guide:
            self.guide.reseed(None if seed is None else int(seed) ^ 1)

    def resolved_options(self) -> dict[str, Any]:
        return super().resolved_options() | {"samples": self.samples}

    def named_weights(self) -> Iterable[tuple[str, Array]]:
        guide_weights = self.guide.named_weights() if self.guide else ()
        return *guide_weights, *self.belief.named_weights, *self.evaluator.named_weights

    def act(self, views: Views) -> Array:
        if not self.guide:
            return np.asarray(self.score(views).argmax(axis=1))
        logits, legal = self._prior(views)
        tried = legal & (logits > logits.max(axis=1, keepdims=True) - self.budget.widest_gap)
        actions: Array = logits.argmax(axis=1)
        rows = np.flatnonzero(tried.sum(axis=1) > 1)
        values = self._search(views[rows], logits[rows], tried[rows], fewest_deals=2)
        actions[rows] = values.argmax(axis=1)
        return actions

    def score(self, views: Views) -> Array:
        """Value every legal move. People read these, so even a poor move gets all `samples`."""
        return self._search(views, *self._prior(views), fewest_deals=self.samples)

    def _prior(self, views: Views) -> tuple[Array, Array]:
        """Return each action's logit under the guide, and whether it is legal."""
        self._check(views)
        legal = views.observe()[1] > 0
        logits = logits_of(self.guide, views) if self.guide else np.where(legal, 0.0, -1.0)
        return logits, legal

    def _search(self, views: Views, logits: Array, tried: Array, fewest_deals: int) -> Array:
        """Return the values of the `tried` moves, each from at least `fewest_deals` deals."""
        # In float64: in a match that is all but won, moves differ in the last digits.
        values = np.empty(logits.shape)
        step = self.budget.views_at_once
        laps = sorted({max(round(lap * self.samples), fewest_deals) for lap in self.budget.laps})
        for first in range(0, len(views), step):
            part = slice(first, first + step)
            race = Race(logits[part], tried[part], self.blend)
            own = views[part] if len(views) > step else views  # a copy would slow a single move
            self._run_laps(race, self.belief.sampler(own, self._random), laps)
            values[part] = race.blended_values() if self.guide else race.mean_chances()
        return values

    def _run_laps(self, race: Race, sample: Sampler, laps: Iterable[int]) -> None:
        price = _PRICE / max(self.rules.target, _SHORT_MATCH) / self.samples**1.5
        played = 0
        for due in laps:
            if played and not race.drop(price * played):
                return
            for first in range(played, due, self.budget.deals_at_once):
                deals = sample(race.rows, min(due - first, self.budget.deals_at_once))
                race.run(deals, self.evaluator)
            played = due
