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
    """The `playouts` algorithm, as a generator that yields after each rollout.

    At each decision it simulates every likely move on the same deal, and trains the policy's logits
    to match the differences between their returns. Set its options after its name, as in
    `--algorithm playouts,outlier=10`.

    Args:
        learner: The networks and the optimiser, which `train` passes in.
        collector: The source of rollouts, which `train` passes in.
        breadth: How many moves are simulated. A move is always included if the most probable move
            is at most `breadth**2` times as probable. Other moves are included at random.
        choices: The minimum number of decisions in a simulation, at the start of the run. The
            critic estimates the rest of the round. Short simulations are faster and have less
            variance, and long ones have less bias.
        final_choices: The value of `choices` at the end of the run. It changes linearly.
        softness: The policy's temperature at the start of the run: the difference in return that
            corresponds to one logit, in units of the root mean square of the returns.
        final_softness: The value of `softness` at the end of the run. It changes linearly.
        outlier: The threshold of the Huber loss. A small one learns faster, but underweights the
            large returns that come from winning a round, so a long run does better with 10.
        player: The name of a small trained network that makes the learner's moves in simulations,
            for speed. By default the learner makes them itself.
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
