"""Deep Monte Carlo (Zha et al., arXiv 2106.06135): regress each move's value on its outcome.

The critic's value is taken off the outcome first. It is the same for every move of a position, so
their order stands, but most of the luck of the deal goes with it.
"""

from collections.abc import Iterator

import numpy as np
import torch

from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout import Collector
from dominoes_env import Array


def iterations(learner: Learner, collector: Collector) -> Iterator[tuple[int, dict[str, float]]]:
    """Play and learn without end, yielding each rollout's size and last metrics."""
    config, policy = learner.config, learner.policy
    action_ids = np.arange(learner.rules.num_actions)

    def behaviour(observations: Array, masks: Array) -> Array:
        epsilon = learner.anneal(config.epsilon, config.final_epsilon)
        best = policy.scores(observations, masks).argmax(axis=1, keepdims=True) == action_ids
        return np.array((1 - epsilon) * best + epsilon * masks / masks.sum(axis=1, keepdims=True))

    while True:
        experience = collector.collect(behaviour, learner.critic, decay=1.0)
        for batch in experience.minibatches(config, collector.random):
            # Masking all but the move that was made spares scoring the others.
            made = batch.actions[:, None] == action_ids
            values = learner.scores(batch.observations, made)[learner.tensor(made)]
            outcomes = learner.tensor(batch.returns - batch.values)
            value_loss = torch.nn.functional.mse_loss(values, outcomes)
            critic_loss = learner.critic_loss(batch)

            learner.descend(value_loss + 0.5 * critic_loss)
        metrics = {"value_loss": value_loss.item(), "critic_loss": critic_loss.item()}
        yield len(experience.actions), metrics
