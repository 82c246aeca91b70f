"""Defines the searchers `search` and `champion`. docs/reference/agents.md describes them."""

import math
from collections.abc import Iterator
from typing import Any

from dominoes_agents.core.agent import Agent
from dominoes_agents.networks.move_predictor import PREDICTOR
from dominoes_agents.networks.network_agent import NetworkAgent
from dominoes_agents.networks.shipped import GENERALIST
from dominoes_agents.search.beliefs import Belief, WeighedBelief
from dominoes_agents.search.evaluators import CounterPlayouts, Evaluator, ModelPlayouts
from dominoes_agents.search.learned_belief import LearnedBelief
from dominoes_agents.search.player_model import PlayerModel, ReplayBelief
from dominoes_agents.search.race import Blend
from dominoes_agents.search.searcher import Budget, Searcher
from dominoes_agents.search.short_playouts import PLAYER, ShortPlayouts
from dominoes_env import Array, Rules, Views
from dominoes_env.errors import flag, whole_number
from dominoes_env.match.sampler import MOST_SAMPLES

_GUIDED_DEALS_AT_ONCE = 4096
_COUNTER_DEALS_AT_ONCE = 10_000
_MOST_GUIDED_SAMPLES = 100_000
_CLIP_MARGIN = 1e-6


class SearchAgent(Searcher):
    """`search`: `counter` plays every legal move out on the same deals, which all count alike."""

    batch_size = 128

    def __init__(
        self, rules: Rules, seed: int | None = None, samples: int = 300, threads: int | None = None
    ) -> None:
        samples = whole_number("samples", samples, 1, MOST_SAMPLES)
        budget = Budget(
            samples,
            views_at_once=max(_COUNTER_DEALS_AT_ONCE // samples, 1),
            deals_at_once=_COUNTER_DEALS_AT_ONCE,
        )
        evaluator = CounterPlayouts(rules, threads)
        super().__init__("search", rules, seed, Belief(threads), evaluator, budget)


class Champion(Searcher):
    """`champion`: a search that starts from the policy of another agent, its guide.

    In a `race`, small shipped networks weigh the deals and play them on, and close moves get more
    deals. They imitate `generalist`, so that is the default for a guide of its kind: a greedy
    network that was trained on a mix of tables. Otherwise a `model` of the players does both jobs,
    by default the guide in every seat.
    """

    batch_size = 32
    guide: Agent

    def __init__(
        self,
        guide: Agent,
        seed: int | None = None,
        samples: int = 96,
        weigh_deals: bool = True,
        race: bool | None = None,
        threads: int | None = None,
        model: PlayerModel | None = None,
    ) -> None:
        rules = guide.rules
        samples = whole_number("samples", samples, 2, _MOST_GUIDED_SAMPLES)
        is_like_generalist = isinstance(guide, NetworkAgent) and guide.header.mixed and guide.greedy
        self.race = is_like_generalist if race is None else flag("race", race)
        self.weigh_deals = flag("weigh_deals", weigh_deals)
        self.trained_for = guide.trained_for
        self.files = (*guide.files, PREDICTOR, PLAYER, GENERALIST) if self.race else guide.files
        evaluator: Evaluator
        if self.race:
            belief = LearnedBelief(rules, threads) if self.weigh_deals else WeighedBelief()
            evaluator = ShortPlayouts(rules, threads)
            # Where ends are counted, playouts often overrule even a confident guide.
            widest_gap = math.inf if rules.count_ends else 30
            budget = Budget(
                samples,
                views_at_once=self.batch_size,
                deals_at_once=1024,
                laps=(0.2, 0.8, 3, 12),
                widest_gap=widest_gap,
            )
            blend = Blend(worth_of_a_nat=0.01, error=0.16, unseen_deals=3)
        else:
            model = model or PlayerModel(guide)
            belief = ReplayBelief(model) if self.weigh_deals else WeighedBelief()
            evaluator = ModelPlayouts(model)
            budget = Budget(
                samples,
                views_at_once=max(_GUIDED_DEALS_AT_ONCE // samples, 1),
                deals_at_once=samples,
                widest_gap=12,
            )
            blend = Blend(worth_of_a_nat=0.0125, error=0.15)
        super().__init__("champion", rules, seed, belief, evaluator, budget, guide, blend)

    def resolved_options(self) -> dict[str, Any]:
        own = {"weigh_deals": self.weigh_deals, "race": self.race, "policy": self.guide}
        return super().resolved_options() | own

    def act(self, views: Views) -> Array:
        actions = super().act(views)
        for row, action in self._winning_actions(views):
            actions[row] = action
        return actions

    def score(self, views: Views) -> Array:
        values = super().score(views)
        if self.race:
            # The critic may overshoot in a match that is all but decided. A trace of the unclipped
            # value keeps the moves in their order.
            clipped = values.clip(_CLIP_MARGIN, 1 - _CLIP_MARGIN)
            values = (1 - _CLIP_MARGIN) * clipped + _CLIP_MARGIN * values
        for row, action in self._winning_actions(views):
            values[row, action] = 1
        return values

    def _winning_actions(self, views: Views) -> Iterator[tuple[int, int]]:
        """Yield each row and action whose count wins the match, which no estimate may outrank."""
        if not (self.race and self.rules.count_ends):
            return
        for row, view in enumerate(views):
            needed = self.rules.target - view.scores[self.rules.side_of(view.seat)]
            for move, points in view.move_points().items():
                if points >= needed:
                    yield row, self.rules.action_of(move)
