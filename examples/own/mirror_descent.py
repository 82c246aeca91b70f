"""An algorithm of your own: magnetic mirror descent (Sokota et al., arXiv 2206.05825).

dominoes-rl train --algorithm examples.own.mirror_descent:iterations,magnet=0.1 --table express-2

Each update gains what it can while it stays near two policies: the one that played the rollout, and
a magnet, which here is uniform. The magnet's pull is what makes self-play settle rather than cycle.
"""

import torch


def divergence(logs, other_logs, masks):
    """The mean Kullback-Leibler divergence of one policy from another, over the legal moves."""
    return torch.where(masks, logs.exp() * (logs - other_logs), 0).sum(dim=1).mean()


def iterations(learner, collector, magnet=0.1, final_magnet=0.02, proximity=0.1):
    while True:
        experience = collector.collect(decay=learner.config.gae_lambda)
        pull = learner.anneal(magnet, final_magnet)
        for batch in experience.minibatches():
            advantages = batch.advantages
            advantages = (advantages - advantages.mean()) / (advantages.std(correction=0) + 1e-8)

            logs = learner.scores(batch).log_softmax(dim=1)
            played = batch.behaviour.clamp(min=1e-8).log()
            uniform = -batch.masks.sum(dim=1, keepdim=True).log()
            gain = (batch.taken(logs - played).exp() * advantages).mean()
            from_magnet = divergence(logs, uniform, batch.masks)
            from_played = divergence(logs, played, batch.masks)

            loss = pull * from_magnet + proximity * from_played - gain
            learner.descend(loss + 0.5 * learner.critic_loss(batch))
            learner.record(from_magnet=from_magnet, from_played=from_played)
        yield
