"""Collects experience from all of a run's tables, for every algorithm."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np

from dominoes_agents.agent import Agent
from dominoes_agents.learning.experience import Experience, Played, Rollout
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.mix import draw_rules, share_out
from dominoes_agents.learning.table_games import Behaviour, TableGames, by_softmax
from dominoes_env import Array, Rules

Opponents = Callable[[Rules], Sequence[Agent | None]]
"""Who plays the other sides under some rules, where None stands for self-play."""


class Collector:
    def __init__(self, learner: Learner, opponents: Opponents, seed: int) -> None:
        self.learner, self._opponents = learner, opponents
        self.random, self.decisions = np.random.default_rng(seed), 0
        named, self._games_a_share = share_out(learner.rules, learner.config)
        self.tables = [self._open(rules, games) for rules, games in named.items()]
        """Those that were named, the run's own first."""
        count = learner.config.random_rules
        self._random_tables = deque((self._open_at_random() for _ in range(count)), count)

    def _open(self, rules: Rules, games: int) -> TableGames:
        seed = int(self.random.integers(2**63))
        return TableGames(self.learner, rules, games, self._opponents(rules), seed)

    def _open_at_random(self) -> TableGames:
        return self._open(draw_rules(self.random), self._games_a_share)

    def collect(self, behaviour: Behaviour = by_softmax, decay: float = 1.0) -> Experience:
        """Play `rollout_steps` moves in each game. `decay` is the λ of the returns."""
        learner, tables = self.learner, [*self.tables, *self._random_tables]
        played = [Played(one.policy, one.play(behaviour, decay, self.random)) for one in tables]
        if self._random_tables:
            self._random_tables.append(self._open_at_random())
        if len(played) > 1:
            _even_out([table.columns["advantages"] for table in played])
        returns = np.concatenate([table.columns["returns"] for table in played])
        known = np.flatnonzero(~np.isnan(returns))
        self.decisions += len(known)
        rollout = Rollout(played, learner.config, learner.device, self.random)
        return Experience(rollout, known, np.ones(len(known), np.float32))


def _even_out(advantages: list[Array]) -> None:
    """A round moves the chance to win far more at some tables, and all are to be learnt."""
    spreads = [np.sqrt(np.nansum(one**2) / (len(one) + 1)) + 1e-6 for one in advantages]
    for one, spread in zip(advantages, spreads, strict=True):
        one *= np.mean(spreads) / spread
