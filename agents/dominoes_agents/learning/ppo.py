"""Proximal policy optimisation with action masks (Schulman et al., arXiv 1707.06347)."""

from collections.abc import Iterator

import torch

from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout import Collector


def iterations(learner: Learner, collector: Collector) -> Iterator[dict[str, float]]:
    """Play and learn without end, yielding each rollout's last metrics."""
    config = learner.config
    while True:
        experience = collector.collect(decay=config.gae_lambda)
        entropy_bonus = learner.anneal(config.entropy, config.final_entropy)
        for batch in experience.minibatches():
            advantages = batch.advantages
            advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)

            scores = learner.scores(batch)
            probabilities, logs = scores.softmax(dim=1), scores.log_softmax(dim=1)
            ratios = batch.taken(probabilities) / batch.taken(batch.behaviour)
            clipped = ratios.clamp(1 - config.clip, 1 + config.clip)
            policy_loss = -torch.min(ratios * advantages, clipped * advantages).mean()
            entropy = -(probabilities * logs).sum(dim=1).mean()
            critic_loss = learner.critic_loss(batch)

            learner.descend(policy_loss - entropy_bonus * entropy + 0.5 * critic_loss)
        yield {
            "policy_loss": policy_loss.item(),
            "critic_loss": critic_loss.item(),
            "entropy": entropy.item(),
            "clipped_share": (ratios != clipped).float().mean().item(),
        }
