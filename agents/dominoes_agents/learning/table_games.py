"""The games that a learner plays at one table."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from dominoes_agents.agent import Agent
from dominoes_agents.answers import sample_actions
from dominoes_agents.driver import CALLER, GAME_DICE_FOR_BOTS, NO_MOVE, Driver
from dominoes_agents.learning.credit import lambda_returns
from dominoes_agents.learning.critic import CriticEncoder
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.networks import at_table
from dominoes_agents.policies.checkpoints import REWARD_SCALE
from dominoes_agents.win_chances import win_chances
from dominoes_env import Array, DominoesError, Rules, VectorEnv

Behaviour = Callable[[Tensor, Tensor], Tensor]
"""From the network's scores and the masks, on the CPU, to each action's probability."""


def by_softmax(scores: Tensor, masks: Tensor) -> Tensor:
    return scores.softmax(dim=1)


class TableGames:
    """Plays the learner against `opponents`, where None stands for self-play.

    A step's reward is the change in each seat's chance to win the match. When the match ends that
    chance is 1 or 0, so a match's rewards add up to its result less the fair share.
    """

    def __init__(
        self,
        learner: Learner,
        rules: Rules,
        count: int,
        opponents: Sequence[Agent | None],
        seed: int,
    ) -> None:
        self.learner, self.rules, self.config = learner, rules, (config := learner.config)
        self.policy = at_table(learner.policy, rules, config)
        self._critic_inputs = CriticEncoder(rules, config.critic, config.is_mixed)
        self.envs = VectorEnv(
            rules, count, seed, history=config.history, skip_forced=True, threads=1
        )
        self.batch = self.envs.reset()
        games = np.arange(count)
        indices = np.cumsum([opponent is not None for opponent in opponents]) - 1
        rivals = np.where([one is None for one in opponents], CALLER, indices)[
            games % len(opponents)
        ]
        learner_side = games // len(opponents) % rules.num_sides
        own_seats = np.arange(rules.players) % rules.num_sides == learner_side[:, None]
        lineups = np.where(own_seats, CALLER, rivals[:, None])
        agents = [opponent for opponent in opponents if opponent is not None]
        self._driver = Driver(rules, agents, lineups, GAME_DICE_FOR_BOTS)
        self._chances = win_chances(rules, self.envs.games).astype(np.float32)
        # Compile what the first rollout would, so that a run's clock does not count it.
        self._critic_inputs(self.envs.games, games)
        Driver(rules, [], np.full_like(lineups, CALLER), GAME_DICE_FOR_BOTS).next_actions(
            self.envs.games
        )
        self.step(self.envs.sample_actions())

    def step(self, actions: Array) -> tuple[Array, Array]:
        """Each seat's reward, and whether the step closed the account that `credit` keeps."""
        round_numbers = self.envs.games["table"]["round"]
        before = round_numbers.copy()
        batch = self.batch = self.envs.step(actions)
        match_ended = batch.terminated | batch.truncated
        round_ended = match_ended | (round_numbers != before)
        chances = win_chances(self.rules, self.envs.games).astype(np.float32)
        outcome = np.where(batch.terminated[:, None], batch.rewards > 0, chances)
        rewards, self._chances = REWARD_SCALE * (outcome - self._chances), chances
        return rewards, round_ended if self.config.credit == "round" else match_ended

    def play(
        self, behaviour: Behaviour, decay: float, random: np.random.Generator
    ) -> dict[str, Array]:
        """A rollout's columns. A return is NaN where its outcome lies beyond the rollout."""
        policy, columns, steps = self.policy.frozen(), defaultdict(list), []
        for _ in range(self.config.rollout_steps):
            seats = self.batch.player.copy()
            actions = self._driver.next_actions(self.envs.games)
            games = np.flatnonzero(learners_turn := actions == NO_MOVE)
            observations = self.batch.observation.take(games, axis=0)
            masks = self.batch.action_mask.take(games, axis=0).view(bool)
            with self.learner.precision():
                scores = torch.from_numpy(policy.scores(observations, masks))
            chances = behaviour(scores, torch.from_numpy(masks)).numpy(force=True)
            chances = chances if behaviour is by_softmax else _checked(chances, masks)
            actions[games] = sample_actions(chances, random)
            for name, column in (
                *(("observations", observations), ("masks", masks), ("behaviour", chances)),
                ("actions", actions[games]),
                ("critic_inputs", self._critic_inputs(self.envs.games, games)),
            ):
                columns[name].append(column)
            steps.append((learners_turn, seats, *self.step(actions)))
        rollout = {name: np.concatenate(parts) for name, parts in columns.items()}
        learned, seats, rewards, ends = map(np.stack, zip(*steps, strict=True))
        values = np.zeros(learned.shape, np.float32)
        values[learned] = rollout["values"] = self.learner.expect(rollout["critic_inputs"])
        rollout["returns"] = lambda_returns(seats, values, rewards, ends, decay)[learned]
        rollout["chances"] = rollout["behaviour"][np.arange(learned.sum()), rollout["actions"]]
        rollout["advantages"] = rollout["returns"] - rollout["values"]
        return rollout


def _checked(chances: Array, masks: Array) -> Array:
    array = np.asarray(chances, np.float32)
    if array.shape != masks.shape or not (
        (array >= 0).all() and (abs(np.einsum("ij,ij->i", array, masks) - 1) < 0.01).all()
    ):
        raise DominoesError(
            f"a behaviour must give probabilities of shape {masks.shape} that add up to 1, with 0 "
            "for illegal moves and no NaN"
        )
    return np.asarray(array * masks)
