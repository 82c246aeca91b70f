"""Deep Monte Carlo (Zha et al., arXiv 2106.06135): regress each move's value on its outcome.

The critic's value is taken off the outcome first. It is the same for every move of a position, so
their order stands, but most of the luck of the deal goes with it.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout.collector import Collector


def iterations(learner: Learner, collector: Collector) -> Iterator[None]:
    """Play and learn without end, yielding after each rollout."""
    config, learner.train_mode = learner.config, True

    def mostly_best(scores: Tensor, masks: Tensor) -> Tensor:
        epsilon = learner.anneal(config.epsilon, config.final_epsilon)
        best = torch.nn.functional.one_hot(scores.argmax(dim=1), masks.shape[1])
        return (1 - epsilon) * best + epsilon * masks / masks.sum(dim=1, keepdim=True)

    while True:
        for batch in collector.collect(mostly_best).minibatches():
            value_loss = torch.nn.functional.mse_loss(learner.taken_scores(batch), batch.advantages)
            critic_loss = learner.critic_loss(batch)
            learner.descend(value_loss + 0.5 * critic_loss)
            learner.record(value_loss=value_loss, critic_loss=critic_loss)
        yield


iterations.scores = "values"  # type: ignore[attr-defined]
