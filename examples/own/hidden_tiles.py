"""A second head with a loss of its own: PPO that also learns who holds the tiles it cannot see.

dominoes-rl train --network examples.own.hidden_tiles:Guesser \
    --algorithm examples.own.hidden_tiles:iterations --table express-pairs

The true hands are only the head's target in training. The network never gets them as an input.
"""

import torch
from torch import nn
from torch.nn import functional

from dominoes_agents.learning import MoveEncoder


class Guesser(nn.Module):
    """Returns the scores, and for each other seat and tile the logit that the seat holds it."""

    def __init__(self, observation_size, num_actions, rules, width=64):
        super().__init__()
        self.others, self.encoder = rules.players - 1, MoveEncoder(rules)
        self.trunk = nn.Sequential(nn.Linear(observation_size, 2 * width), nn.ReLU())
        self.holders = nn.Linear(2 * width, self.others * rules.num_tiles)
        self.of_position = nn.Linear(2 * width, width, bias=False)
        self.of_move = nn.Linear(self.encoder.width, width)
        self.scorer = nn.Sequential(
            nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1)
        )

    def forward(self, observations, masks):
        features = self.trunk(observations.clamp(max=2))
        position = self.of_position(features)[masks.nonzero()[:, 0]]
        scores = self.scorer(position + self.of_move(self.encoder(observations, masks)))
        holders = self.holders(features).unflatten(1, (self.others, -1))
        return scores.new_zeros(masks.shape).masked_scatter(masks, scores), holders


def iterations(learner, collector, guessing=1.0):
    config = learner.config
    if config.is_mixed:
        raise ValueError("this example takes one table")
    while True:
        experience = collector.collect(decay=config.gae_lambda)
        spread, centre = torch.std_mean(experience.advantages)
        experience.advantages = (experience.advantages - centre) / (spread + 1e-8)
        experience.others_hands = experience.hands[:, 1:].float()
        for batch in experience.minibatches():
            scores, holders = learner.outputs(batch)
            logs = scores.log_softmax(dim=1)
            ratios = batch.taken(logs).exp() / batch.chances
            clipped = ratios.clamp(1 - config.clip, 1 + config.clip)
            gain = torch.min(ratios * batch.advantages, clipped * batch.advantages).mean()
            entropy = -(logs.exp() * logs).sum(dim=1).mean()
            guess_loss = functional.binary_cross_entropy_with_logits(holders, batch.others_hands)

            bonus = learner.anneal(config.entropy, config.final_entropy) * entropy
            learner.descend(guessing * guess_loss + 0.5 * learner.critic_loss(batch) - gain - bonus)
            learner.record(guess_loss=guess_loss, entropy=entropy)
        yield
