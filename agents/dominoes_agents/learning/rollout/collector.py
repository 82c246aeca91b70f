"""`Collector`: plays a rollout at all of a run's tables, for every algorithm."""

import contextlib
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from dominoes_agents.learning.actor_critic import ActorCritic
from dominoes_agents.learning.rollout.behaviour import Behaviour, Exploration, by_softmax
from dominoes_agents.learning.rollout.experience import Experience, Rollout
from dominoes_agents.learning.rollout.mix import PlayedTables, Shares, draw_rules
from dominoes_agents.learning.rollout.rewards import Objective
from dominoes_agents.learning.rollout.seating import Member, Side
from dominoes_agents.learning.rollout.table_games import TableGames
from dominoes_agents.learning.rollout.trajectories import Trajectories
from dominoes_env import Rules


@dataclass(frozen=True)
class RolloutPlan:
    """What a rollout plays, and how it is split up for learning."""

    objective: Objective
    shares: Shares
    num_envs: int
    steps: int
    epochs: int
    minibatches: int


class Collector:
    """Plays the training games and gathers rollouts. `train` passes one to the algorithm."""

    def __init__(
        self,
        networks: ActorCritic,
        plan: RolloutPlan,
        opponents: Callable[[Rules], Sequence[Side]],
        partners: Callable[[Rules], Sequence[Member]],
        seed: int,
        played: PlayedTables,
        around_rollout: Callable[["Collector"], contextlib.AbstractContextManager[None]],
    ) -> None:
        self._networks, self._plan, self._played = networks, plan, played
        self._opponents, self._partners = opponents, partners
        self._around_rollout = around_rollout
        self.random = np.random.default_rng(seed)
        self._generator = torch.Generator(networks.kernels.place).manual_seed(seed)
        self.decisions = 0
        """How many it has collected since this was last set to 0."""
        self.has_read_epochs = False
        """Whether any of its rollouts has been split into minibatches, which follow `epochs`."""
        named, random_tables, games_a_share = plan.shares
        sizes = [*named.values(), *[games_a_share] * random_tables]
        first_episodes = iter(networks.kernels.arange(sum(sizes)).split(sizes))
        self._named_tables = [self._open(rules, next(first_episodes)) for rules in named]
        self._random_tables = deque(
            self._open(draw_rules(self.random), episodes) for episodes in first_episodes
        )

    @property
    def tables(self) -> list[TableGames]:
        """The games at each table, the run's own first."""
        return [*self._named_tables, *self._random_tables]

    def _open(self, rules: Rules, episodes: Tensor) -> TableGames:
        return TableGames(
            self._networks,
            self._plan.objective,
            rules,
            self._opponents(rules),
            self._partners(rules) if rules.teams else (),
            episodes,
            self._plan.num_envs,
            self._plan.steps,
            int(self.random.integers(2**63)),
        )

    def collect(
        self, behaviour: Behaviour = by_softmax, decay: float = 1.0, critic: bool = True
    ) -> Experience:
        """Play `rollout_steps` steps in each game, and return the learner's decisions.

        Args:
            behaviour: The behaviour policy: a function from `(scores, masks)` to action
                probabilities. The default is the softmax of the scores. It also receives
                `observations`, `seats`, `games` and `episodes` if it has parameters with those
                names. All are tensors on the device of the games.
            decay: The λ of the λ-returns, as in generalised advantage estimation.
            critic: Whether to run the critic. With False, all values are 0, so returns are not
                bootstrapped at the end of the rollout.
        """
        plan, networks = self._plan, self._networks
        exploration = Exploration(behaviour, networks.kernels, self._generator, plan.num_envs)
        with self._around_rollout(self):
            played = [table.play(exploration) for table in self.tables]
            for trajectories in played:
                trajectories.add_returns(critic, decay)
        self._replace_oldest_random_table()
        if len(played) > 1:
            _even_out(played)
        rollout = Rollout(
            played,
            networks.place,
            self._generator,
            plan.num_envs,
            plan.steps,
            self._read_epochs,
            plan.minibatches,
        )
        experience = Experience(rollout, rollout.decisions())
        self.decisions += len(experience)
        return experience

    def _read_epochs(self) -> int:
        self.has_read_epochs = True
        return self._plan.epochs

    def _replace_oldest_random_table(self) -> None:
        for table in self._random_tables:
            self._played.note_random_table(table.rules)
        if self._random_tables:
            episodes = self._random_tables.popleft().episodes + self._plan.num_envs
            self._random_tables.append(self._open(draw_rules(self.random), episodes))


def _even_out(tables: list[Trajectories]) -> None:
    """A round moves the chance to win far more at some tables, and all are to be learnt."""
    advantages = [table.column("advantages", table.decisions) for table in tables]
    spreads = (
        torch.stack([(one.square().sum() / (len(one) + 1)).sqrt() for one in advantages]) + 1e-6
    )
    for table, scale in zip(tables, spreads.mean() / spreads, strict=True):
        table.advantage_scale = scale
