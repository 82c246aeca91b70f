"""Proximal policy optimisation with action masks (Schulman et al., arXiv 1707.06347)."""

from collections.abc import Iterator

import torch

from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout import Collector
from dominoes_env import Array


def iterations(learner: Learner, collector: Collector) -> Iterator[tuple[int, dict[str, float]]]:
    """Play and learn without end, yielding each rollout's size and last metrics."""
    config, policy = learner.config, learner.policy

    def behaviour(observations: Array, masks: Array) -> Array:
        return torch.from_numpy(policy.scores(observations, masks)).softmax(dim=1).numpy()

    while True:
        experience = collector.collect(behaviour, learner.critic, config.gae_lambda)
        entropy_bonus = learner.anneal(config.entropy, config.final_entropy)
        for batch in experience.minibatches(config, collector.random):
            advantages = learner.tensor(batch.returns - batch.values)
            advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)

            logits = learner.scores(batch.observations, batch.masks)
            probabilities, logs = logits.softmax(dim=1), logits.log_softmax(dim=1)
            taken = probabilities.gather(1, learner.tensor(batch.actions)[:, None])[:, 0]
            ratios = taken / learner.tensor(batch.probabilities)
            clipped = ratios.clamp(1 - config.clip, 1 + config.clip)
            policy_loss = -torch.min(ratios * advantages, clipped * advantages).mean()
            entropy = -(probabilities * logs).sum(dim=1).mean()
            critic_loss = learner.critic_loss(batch)

            learner.descend(policy_loss - entropy_bonus * entropy + 0.5 * critic_loss)
        metrics = {
            "policy_loss": policy_loss.item(),
            "critic_loss": critic_loss.item(),
            "entropy": entropy.item(),
            "clipped_share": (ratios != clipped).float().mean().item(),
        }
        yield len(experience.actions), metrics
