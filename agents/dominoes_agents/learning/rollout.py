"""Collects experience on the compiled batch, for both algorithms."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from dominoes_agents.agent import Agent
from dominoes_agents.chances import seat_chances
from dominoes_agents.driver import CALLER, GAME_DICE_FOR_BOTS, NO_MOVE, Driver
from dominoes_agents.learning.config import Config
from dominoes_agents.learning.credit import REWARD_SCALE, lambda_returns
from dominoes_agents.learning.critic import critic_features
from dominoes_agents.learning.networks import Scorer
from dominoes_agents.learning.policy import sample_actions
from dominoes_env import Array, DominoesError, Rules, VectorEnv

Behaviour = Callable[[Array, Array], Array]
"""From observations and masks to each action's probability."""


class Experience(NamedTuple):
    """The learner's decisions, one a row."""

    observations: Array
    masks: Array
    actions: Array
    probabilities: Array
    critic_inputs: Array
    values: Array
    returns: Array

    def take(self, rows: Array) -> "Experience":
        return Experience(*(column[rows] for column in self))

    def minibatches(self, config: Config, random: np.random.Generator) -> Iterator["Experience"]:
        """A fixed number of them, so that parallel processes take their steps together."""
        if len(self.actions) < config.minibatches:
            raise DominoesError(
                f"a rollout gave {len(self.actions)} decisions for {config.minibatches} "
                "minibatches; raise num_envs or rollout_steps"
            )
        for _ in range(config.epochs):
            for rows in np.array_split(random.permutation(len(self.actions)), config.minibatches):
                yield self.take(rows)


class Collector:
    """Plays the learner against `opponents`, where None stands for self-play.

    A step's reward is the change in each seat's chance to win the match. When the match ends that
    chance is 1 or 0, so a match's rewards add up to its result less the fair share.
    """

    def __init__(
        self, rules: Rules, config: Config, opponents: Sequence[Agent | None], seed: int
    ) -> None:
        self.rules, self.config = rules, config
        self.random = np.random.default_rng(seed)
        self.envs = VectorEnv(rules, config.num_envs, seed, skip_forced=True, threads=1)
        self.batch = self.envs.reset()
        games = np.arange(config.num_envs)
        indices = np.cumsum([opponent is not None for opponent in opponents]) - 1
        rivals = np.where([one is None for one in opponents], CALLER, indices)[
            games % len(opponents)
        ]
        learner_side = games // len(opponents) % rules.num_sides
        own_seats = np.arange(rules.players) % rules.num_sides == learner_side[:, None]
        lineups = np.where(own_seats, CALLER, rivals[:, None])
        agents = [opponent for opponent in opponents if opponent is not None]
        self._driver = Driver(rules, agents, lineups, GAME_DICE_FOR_BOTS)
        self._chances = seat_chances(rules, self.envs.games).astype(np.float32)
        # Compile what the first rollout would, so that a run's clock does not count it.
        critic_features(rules, config.critic, self.envs.games, games)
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
        chances = seat_chances(self.rules, self.envs.games).astype(np.float32)
        outcome = np.where(batch.terminated[:, None], batch.rewards > 0, chances)
        rewards, self._chances = REWARD_SCALE * (outcome - self._chances), chances
        return rewards, round_ended if self.config.credit == "round" else match_ended

    def collect(self, behaviour: Behaviour, critic: Scorer, decay: float) -> Experience:
        games = np.arange(self.envs.num_envs)
        decisions, steps = [], []
        for _ in range(self.config.rollout_steps):
            seats = self.batch.player.copy()
            actions = self._driver.next_actions(self.envs.games)
            learners_turn = actions == NO_MOVE
            rows = np.flatnonzero(learners_turn)
            observations, masks = self.batch.observation[rows], self.batch.action_mask[rows]
            probabilities = behaviour(observations, masks)
            chosen = actions[rows] = sample_actions(probabilities, self.random)
            inputs = critic_features(self.rules, self.config.critic, self.envs.games, rows)
            values = np.zeros(len(games), np.float32)
            with torch.inference_mode():
                device = next(critic.parameters()).device
                values[rows] = critic(torch.from_numpy(inputs).to(device)).cpu().numpy()
            taken = probabilities[np.arange(len(rows)), chosen]
            decisions.append((observations, masks, chosen, taken, inputs))
            steps.append((learners_turn, seats, values, *self.step(actions)))
        learned, seats, values, rewards, ends = map(np.stack, zip(*steps, strict=True))
        returns = lambda_returns(seats, values, rewards, ends, decay)[learned]
        columns = (*map(np.concatenate, zip(*decisions, strict=True)), values[learned], returns)
        return Experience(*columns).take(~np.isnan(returns))
