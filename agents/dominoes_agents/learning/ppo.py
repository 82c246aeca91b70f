"""Proximal policy optimisation with action masks (Schulman et al., arXiv 1707.06347)."""

from collections.abc import Iterator

import torch

from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout.collector import Collector
from dominoes_env.errors import require_numbers


def iterations(learner: Learner, collector: Collector, share: float = 0.3) -> Iterator[None]:
    """Play and learn without end, yielding after each rollout.

    A move that was all but certain, or went as expected, teaches little. So only a `share` of the
    decisions is learnt from, picked by what they can teach and weighted to stand for all.
    """
    require_numbers(0, above=True, share=share)
    config = learner.config
    while True:
        experience = collector.collect(decay=config.gae_lambda)
        spread, centre = torch.std_mean(experience.advantages, correction=0)
        spread += 1e-8
        surprise = (experience.advantages - centre).abs() / spread + 0.2
        doubt = 1.15 - experience.chances
        entropy_bonus = learner.anneal(config.entropy, config.final_entropy)
        for batch in experience.sample(share, surprise * doubt).minibatches():
            advantages = batch.weights * (batch.advantages - centre) / spread
            scores = learner.scores(batch)
            probabilities, logs = scores.softmax(dim=1), scores.log_softmax(dim=1)
            ratios = batch.taken(probabilities) / batch.chances
            clipped = ratios.clamp(1 - config.clip, 1 + config.clip)
            policy_loss = -torch.min(ratios * advantages, clipped * advantages).mean()
            entropy = -(batch.weights * (probabilities * logs).sum(dim=1)).mean()
            critic_loss = learner.critic_loss(batch)

            learner.descend(policy_loss - entropy_bonus * entropy + 0.5 * critic_loss)
            learner.record(
                policy_loss=policy_loss,
                critic_loss=critic_loss,
                entropy=entropy,
                approximate_kl=(batch.weights * (ratios - 1 - ratios.clamp(min=1e-9).log())).mean(),
                clipped_share=(batch.weights * (ratios != clipped)).mean(),
            )
        yield
