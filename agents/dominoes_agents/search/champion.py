"""`champion=AGENT`: search with any guide in every part of it. racing.py has `generalist`'s own.

The guide picks the moves worth a look, weighs each sampled deal by how well it explains the other
seats' moves, plays the rounds out, and has the last word where the playouts are close.
"""

from typing import Any

import numpy as np

from dominoes_agents.agent import Agent
from dominoes_agents.search.beliefs import likely_deals
from dominoes_agents.search.guide import Imagination, logits_of
from dominoes_agents.search.lockstep import play_out_with
from dominoes_env import Array, Views
from dominoes_env.errors import flag, whole_number

_MOST_SAMPLES = 100_000
_GAMES_AT_ONCE = 4096
# A move whose logit is this far below the network's favourite is not played out.
_WIDEST_GAP = 12.0
# In spreads of the playouts' differences: the loss that each unit of such a gap foretells, and how
# far that forecast is typically off.
_WORTH_OF_A_NAT = 0.0125
_PRIOR_ERROR = 0.15


class Champion(Agent):
    value_name, value_format = "chance to win the match", ".1%"
    batch_size = 32

    def __init__(
        self, guide: Agent, seed: int | None = None, samples: int = 96, weigh_deals: bool = True
    ) -> None:
        self.guide, self.files, self.trained_for = guide, guide.files, guide.trained_for
        self.network, self._imagination = getattr(guide, "network", None), Imagination(guide)
        super().__init__("champion", guide.rules, seed)
        self.samples = whole_number("samples", samples, 2, _MOST_SAMPLES)
        self.weigh_deals = flag("weigh_deals", weigh_deals)

    def reseed(self, seed: int | None) -> None:
        super().reseed(seed)
        self.guide.reseed(None if seed is None else int(seed) ^ 1)

    def resolved_options(self) -> dict[str, Any]:
        own = {"samples": self.samples, "weigh_deals": self.weigh_deals, "policy": self.guide}
        return super().resolved_options() | own

    def act(self, views: Views) -> Array:
        self._check(views)
        logits = logits_of(self.guide, views)
        actions: Array = logits.argmax(axis=1)
        candidates = logits > logits.max(axis=1, keepdims=True) - _WIDEST_GAP
        rows = np.flatnonzero(candidates.sum(axis=1) > 1)
        open_questions = views[rows]
        actions[rows] = self._search(open_questions, logits[rows], candidates[rows]).argmax(axis=1)
        return actions

    def score(self, views: Views) -> Array:
        self._check(views)
        return self._search(views, logits_of(self.guide, views), views.observe()[1] > 0)

    def _search(self, views: Views, logits: Array, candidates: Array) -> Array:
        values = np.full(logits.shape, -np.inf)
        step = max(_GAMES_AT_ONCE // self.samples, 1)
        for first in range(0, len(views), step):
            some = views[first : first + step]
            weigher = self._imagination if self.weigh_deals else None
            deals, weights = likely_deals(some, weigher, self.samples, self._random)
            rows, actions = candidates[first : first + step].nonzero()
            chances = play_out_with(self._imagination, deals, rows, actions)
            for row in range(len(some)):
                tried = actions[rows == row]
                prior = logits[first + row, tried]
                values[first + row, tried] = _blend(chances[rows == row], weights[row], prior)
        return values


def _blend(chances: Array, weights: Array, logits: Array) -> Array:
    """Each move's value from its playouts, (moves, deals), and the network's opinion.

    Both estimate the move's gain over the network's favourite, and each counts by its precision.
    """
    favourite = logits.argmax()
    gains = chances - chances[favourite]
    measured = gains @ weights
    noise = (gains - measured[:, None]) ** 2 @ weights**2
    spread = np.sqrt((gains**2 @ weights).max()) + 1e-12
    expected = _WORTH_OF_A_NAT * spread * (logits - logits[favourite])
    doubt = (_PRIOR_ERROR * spread) ** 2
    gain = (doubt * measured + noise * expected) / (doubt + noise)
    return np.array(chances[favourite] @ weights + gain)
