"""Learning from playouts: a decision's likely moves are all tried, on the same deal.

Deals differ by many points and moves by a fraction of one. Two moves on one deal share its luck, so
their difference says more than either's result does. The network learns those differences as its
logits. That is soft policy iteration, on the "vine" samples of Schulman et al. (arXiv 1502.05477).
"""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout.collector import Collector
from dominoes_agents.learning.rollout.experience import Experience
from dominoes_env.errors import require_numbers


@torch.no_grad()
def _divergence(batch: Experience, scores: Tensor) -> Tensor:
    """How far the policy has moved since it played, among the moves that were tried."""
    some = slice(None, None, 16)  # enough for a metric
    chances = functional.normalize(batch.behaviour[some] * batch.tried[some], p=1)
    return functional.kl_div(scores[some].log_softmax(dim=1), chances, reduction="batchmean")


def iterations(
    learner: Learner,
    collector: Collector,
    breadth: float = 6.0,
    choices: float = 0.0,
    final_choices: float = 3.0,
    softness: float = 0.05,
    final_softness: float = 0.02,
    outlier: float = 0.5,
    player: str = "",
) -> Iterator[None]:
    """Play and learn without end, yielding after each rollout.

    Args:
        breadth: A move is always tried if the favourite is at most `breadth**2` times as likely,
            and otherwise now and then.
        choices: How many a playout has at least, before the critic values the rest of the round.
            Few are cheap and quiet, and many are true, so they grow over a run.
        final_choices: The same at the run's end.
        softness: What one logit is worth, where 1 is the spread of all values at the table.
        final_softness: The same at the run's end.
        outlier: Errors beyond this count only linearly. That learns sooner, but undervalues who
            wins the round, so a long run does better with 10.
        player: A small trained network that makes the learner's moves in playouts, for speed.
    """
    require_numbers(1, breadth=breadth)
    require_numbers(0, choices=choices, final_choices=final_choices)
    require_numbers(
        0, above=True, softness=softness, final_softness=final_softness, outlier=outlier
    )
    learner.train_mode = True
    while True:
        experience = collector.collect(critic=False)
        learner.record(entropy=-experience.chances.log().mean())
        favourites = experience.behaviour.amax(dim=1)
        draws = torch.rand(len(experience), generator=learner.generator, device=learner.device)
        bars = favourites * (draws / breadth) ** 2
        experience.tried = experience.behaviour > bars[:, None]
        in_doubt = experience.tried.sum(dim=1) > 1
        if in_doubt.sum() >= learner.config.minibatches:
            experience = experience.where(in_doubt)

        length = learner.anneal(choices, final_choices)
        values = experience.play_out(experience.tried, length, player or None)
        chances = experience.behaviour * experience.tried
        experience.returns = (chances * values).sum(dim=1) / chances.sum(dim=1)
        experience.targets = values / experience.spread_at_table(experience.returns)[:, None]

        logit_worth = learner.anneal(softness, final_softness)
        for batch in experience.minibatches():
            tried = batch.tried
            scores = learner.scores(batch, tried)
            errors = (logit_worth * scores - batch.targets) * tried
            # Only the differences between a decision's moves count, so their common error goes.
            common = errors.sum(dim=1, keepdim=True) / tried.sum(dim=1, keepdim=True) * tried
            misses = functional.huber_loss(errors, common, reduction="sum", delta=outlier)
            policy_loss, critic_loss = 2 * misses / len(batch), learner.critic_loss(batch)

            learner.descend(policy_loss + 0.5 * critic_loss)
            learner.record(
                policy_loss=policy_loss,
                critic_loss=critic_loss,
                approximate_kl=_divergence(batch, scores),
            )
        yield
