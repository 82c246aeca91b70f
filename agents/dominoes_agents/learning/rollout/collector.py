"""Collects experience from all of a run's tables, for every algorithm."""

from collections import deque
from collections.abc import Callable, Sequence

import numpy as np
import torch

from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout.behaviour import Behaviour, Exploration, by_softmax
from dominoes_agents.learning.rollout.experience import Experience, Rollout
from dominoes_agents.learning.rollout.mix import draw_rules, share_out
from dominoes_agents.learning.rollout.table_games import Player, Side, TableGames
from dominoes_agents.learning.rollout.trajectories import Trajectories
from dominoes_env import Array, Rules


class Collector:
    """Plays a learner's games. `train` makes one, and lends it to the algorithm.

    `opponents` and `partners` give the agents for some rules, where None is the learner itself.
    """

    def __init__(
        self,
        learner: Learner,
        opponents: Callable[[Rules], Sequence[Side]],
        seed: int,
        partners: Callable[[Rules], Sequence[Player]] = lambda rules: (),
    ) -> None:
        self.learner, self._opponents, self._partners = learner, opponents, partners
        self.random, self.decisions = np.random.default_rng(seed), 0
        self._statistics_as_of = 0  # in gradient steps
        named, games_a_share = share_out(learner.rules, learner.config)
        sizes = [*named.values(), *[games_a_share] * learner.config.random_rules]
        games = iter(np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1]))
        self.tables = [self._open(rules, next(games)) for rules in named]  # the run's own first
        self._random_tables = deque(self._open(draw_rules(self.random), rest) for rest in games)

    def _open(self, rules: Rules, episodes: Array) -> TableGames:
        others = self._opponents(rules), self._partners(rules) if rules.teams else ()
        return TableGames(self.learner, rules, episodes, *others, int(self.random.integers(2**63)))

    def collect(
        self, behaviour: Behaviour = by_softmax, decay: float = 1.0, critic: bool = True
    ) -> Experience:
        """Play `rollout_steps` moves in each game, and return the learner's decisions.

        `behaviour(scores, masks)` gives the probabilities to draw from. It also gets any of
        `observations`, `seats`, `games` and `episodes` that it has a parameter for. All are on the
        CPU. `decay` is the λ of the returns. Without the `critic`, which then costs nothing, every
        value is 0, so a return stops where the rollout does.
        """
        learner, tables = self.learner, [*self.tables, *self._random_tables]
        explore = Exploration(behaviour, learner.config.num_envs, self.random)
        steps = learner.config.rollout_steps
        with learner.own_threads():
            self._update_running_statistics(tables)
            played = [table.play(explore, steps, decay, critic) for table in tables]
        for table in self._random_tables:
            learner.note_random_table(table.rules)
        if self._random_tables:
            episodes = self._random_tables.popleft().episodes + learner.config.num_envs
            self._random_tables.append(self._open(draw_rules(self.random), episodes))
        if len(played) > 1:
            _even_out(played)
        complete = np.flatnonzero(np.concatenate([table.complete for table in played]))
        self.decisions += len(complete)
        return Experience(Rollout(played, learner.config, learner.device, self.random), complete)

    def _update_running_statistics(self, tables: Sequence[TableGames]) -> None:
        """Let layers such as BatchNorm see the current positions in `train` mode.

        A network that learns in `eval` mode would never update them. Between rollouts, they can
        change without making the network that learns differ from the one that played.
        """
        learner = self.learner
        has_learnt = learner.gradient_steps > self._statistics_as_of
        self._statistics_as_of = learner.gradient_steps
        keeps_statistics = learner.config.network and any(True for _ in learner.network.buffers())
        if has_learnt and keeps_statistics and not learner.train_mode:
            for table in tables:
                with torch.no_grad(), learner.precision():
                    table.policy.forward(table.policy.network.train(), *table.batch[:2])


def _even_out(tables: list[Trajectories]) -> None:
    """A round moves the chance to win far more at some tables, and all are to be learnt."""
    advantages = [table.columns["advantages"] for table in tables]
    spreads = [np.sqrt(np.nansum(one**2) / (len(one) + 1)) + 1e-6 for one in advantages]
    for table, own, spread in zip(tables, advantages, spreads, strict=True):
        table.advantage_scale = np.mean(spreads) / spread
        own *= table.advantage_scale
