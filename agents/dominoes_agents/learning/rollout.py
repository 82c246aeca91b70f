"""Collects experience on the compiled batch, for both algorithms."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch

from dominoes_agents.agent import Agent, AgentError, act_checked
from dominoes_agents.chances import match_chance
from dominoes_agents.learning.config import Config
from dominoes_agents.learning.credit import REWARD_SCALE, lambda_returns
from dominoes_agents.learning.critic import critic_features, critic_width
from dominoes_agents.learning.networks import Scorer
from dominoes_agents.learning.policy import sample_actions
from dominoes_env import DominoesError, Rules, VectorEnv
from dominoes_env.engine.compiler import kernel
from dominoes_env.engine.state import Array, take_records
from dominoes_env.engine.table import side_of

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


@kernel
def _write_chances(games: Array, chances: Array) -> None:
    for row in range(len(games)):
        table = games[row].table
        for seat in range(table.rules.players):
            chances[row, seat] = match_chance(table, side_of(table, seat))


class Collector:
    """Plays the learner against `opponents`, where None stands for self-play.

    A step's reward is the change in each seat's chance to win the match. When the match ends that
    chance is 1 or 0, so a match's rewards add up to its result less the fair share.
    """

    def __init__(
        self, rules: Rules, config: Config, opponents: Sequence[Agent | None], seed: int
    ) -> None:
        self.config, self.opponents = config, opponents
        self.random = np.random.default_rng(seed)
        self.envs = VectorEnv(rules, config.num_envs, seed, skip_forced=True, threads=1)
        self.batch = self.envs.reset()
        self._critic_width = critic_width(rules, config.critic)
        games = np.arange(config.num_envs)
        self._opponent_of = games % len(opponents)
        learner_side = games // len(opponents) % rules.num_sides
        self_play = np.array([opponent is None for opponent in opponents])[self._opponent_of]
        own_seats = np.arange(rules.players) % rules.num_sides == learner_side[:, None]
        self._learner_seats = own_seats | self_play[:, None]
        self._chances = self._current_chances(games)
        # Compile what the first rollout would, so that a run's clock does not count it.
        critic_features(self.envs.games, games, self._critic_width)
        self.step(self.envs.sample_actions())

    def _current_chances(self, rows: Array) -> Array:
        chances = np.empty((len(rows), self.envs.rules.players), np.float32)
        _write_chances(take_records(self.envs.games, rows), chances)
        return chances

    def _opponents_actions(self, learners_turn: Array) -> Array:
        actions = np.zeros(self.envs.num_envs, np.int64)
        for index, opponent in enumerate(self.opponents):
            rows = np.flatnonzero(~learners_turn & (self._opponent_of == index))
            if opponent is not None and len(rows):
                try:
                    actions[rows] = act_checked(opponent, self.envs.views(rows))
                except AgentError as error:
                    raise AgentError(f"the opponent {opponent.name} {error}") from error
        return actions

    def step(self, actions: Array) -> tuple[Array, Array]:
        """Each seat's reward, and whether the step closed the account that `credit` keeps."""
        round_numbers = self.envs.games["table"]["round"]
        before = round_numbers.copy()
        batch = self.batch = self.envs.step(actions)
        match_ended = batch.terminated | batch.truncated
        round_ended = match_ended | (round_numbers != before)
        rows = np.flatnonzero(round_ended)
        chances = self._current_chances(rows)
        outcome = np.where(batch.terminated[rows, None], batch.rewards[rows] > 0, chances)
        rewards = np.zeros_like(self._chances)
        rewards[rows] = REWARD_SCALE * (outcome - self._chances[rows])
        self._chances[rows] = chances
        return rewards, round_ended if self.config.credit == "round" else match_ended

    def collect(self, behaviour: Behaviour, critic: Scorer, decay: float) -> Experience:
        games = np.arange(self.envs.num_envs)
        decisions, steps = [], []
        for _ in range(self.config.rollout_steps):
            seats = self.batch.player.copy()
            learners_turn = self._learner_seats[games, seats]
            rows = np.flatnonzero(learners_turn)
            observations, masks = self.batch.observation[rows], self.batch.action_mask[rows]
            probabilities = behaviour(observations, masks)
            actions = self._opponents_actions(learners_turn)
            chosen = actions[rows] = sample_actions(probabilities, self.random)
            inputs = critic_features(self.envs.games, rows, self._critic_width)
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
