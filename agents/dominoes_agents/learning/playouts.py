"""Learning from playouts: a decision's likely moves are all tried, on the same deal.

Deals differ by many points and moves by a fraction of one. Two moves on one deal share its luck, so
their difference says more than either's result does. The network learns those differences as its
logits. That is soft policy iteration, on the "vine" samples of Schulman et al. (arXiv 1502.05477).
"""

from collections.abc import Iterator

import torch

from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout import Collector
from dominoes_env import DominoesError


def iterations(
    learner: Learner,
    collector: Collector,
    choices: int = 3,
    breadth: float = 4.0,
    softness: float = 0.05,
    final_softness: float = 0.02,
    player: str = "",
) -> Iterator[dict[str, float]]:
    """Play and learn without end, yielding each rollout's last metrics.

    A move is tried if it is at least `1 / breadth**2` as likely as the favourite, and now and then
    if it is less so. A playout has about so many `choices`, which a smaller `player` may make, and
    the critic values the rest. `softness` is the worth of one logit, in spreads of all the values.
    """
    if not (choices >= 0 and breadth >= 1 and softness > 0 and final_softness > 0):
        raise DominoesError("playouts takes choices from 0, breadth from 1 and softness above 0")
    while True:
        experience = collector.collect(critic=False)
        bars = (torch.rand_like(experience.chances) / breadth).square()
        experience.tried = experience.behaviour > (bars * experience.behaviour.amax(dim=1))[:, None]
        experience = experience.where(experience.tried.sum(dim=1) > 1)

        values = experience.play_out(experience.tried, choices, player or None)
        chances = experience.behaviour * experience.tried
        experience.returns = (chances * values).sum(dim=1) / chances.sum(dim=1)
        experience.targets = values / experience.spread_at_table(experience.returns)[:, None]

        logit_worth = learner.anneal(softness, final_softness)
        for batch in experience.minibatches():
            errors = (
                logit_worth * learner.scores(batch, batch.tried) - batch.targets
            ) * batch.tried
            # Only the differences between a decision's moves count, so their common error goes.
            common = errors.sum(dim=1).square() / batch.tried.sum(dim=1)
            policy_loss = (errors.square().sum(dim=1) - common).mean()
            critic_loss = learner.critic_loss(batch)
            learner.descend(policy_loss + 0.5 * critic_loss)
        yield {"policy_loss": policy_loss.item(), "critic_loss": critic_loss.item()}
