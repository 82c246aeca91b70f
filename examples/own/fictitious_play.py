"""Two networks and two memories: neural fictitious self-play (Heinrich and Silver, 1603.01121).

dominoes-rl train --algorithm examples.own.fictitious_play:iterations --table express-small \
    --episode round --reward points --evaluate exploitability

A Q-network learns a best response to the recent play. The learner's own network learns the average
of all the best responses so far, and that average is what nears an equilibrium.
"""

import copy

import torch
from torch.nn import functional

TRANSITION = (
    "observations",
    "masks",
    "actions",
    "rewards",
    "done",
    "next_observations",
    "next_masks",
)


def uniform(learner, *shape):
    """Random numbers from the run's own generator, which nothing else in the process draws from."""
    return torch.rand(
        shape, generator=learner.generator, device=learner.device, dtype=torch.float64
    )


def remember_evenly(learner, columns, size):
    """Keep a uniform sample of all the rows ever given: those with the lowest random keys."""
    memory = learner.state  # so that checkpoints keep it
    columns["keys"] = uniform(learner, len(columns["actions"]))
    joined = {name: torch.cat([memory.get(name, new[:0]), new]) for name, new in columns.items()}
    kept = joined["keys"].topk(min(size, len(joined["keys"])), largest=False, sorted=False).indices
    memory |= {name: column[kept] for name, column in joined.items()}


def draw(learner, memory, names, count):
    rows = (uniform(learner, count) * len(memory["actions"])).long()
    return [memory[name][rows] for name in names]


def iterations(
    learner, collector, anticipation=0.3, epsilon=0.2, batch=512, recent=4, reservoir=300_000
):
    """A seat plays its best response in the share `anticipation` of the episodes."""
    q_network = learner.add_module("q_network", copy.deepcopy(learner.network))
    target = learner.add_module("target", copy.deepcopy(q_network).requires_grad_(False))
    modes, rollouts = uniform(learner, 2**18, learner.rules.players) < anticipation, []

    def is_responding(episodes, seats):
        return modes[episodes.to(modes.device) % len(modes), seats.to(modes.device)]

    def behaviour(scores, masks, observations, seats, episodes):
        chances, rows = scores.softmax(dim=1), is_responding(episodes, seats).to(scores.device)
        values = learner.evaluate(observations[rows], masks[rows], q_network)
        best = values.argmax(dim=1).to(scores.device)
        at_random = learner.anneal(epsilon, 0) * masks[rows] / masks[rows].sum(dim=1, keepdim=True)
        sure = functional.one_hot(best, masks.shape[1]) * (1 - learner.anneal(epsilon, 0))
        chances[rows] = sure + at_random
        return chances

    while True:
        experience = collector.collect(behaviour, critic=False)
        rollouts = [*rollouts, [getattr(experience, name) for name in TRANSITION]][-recent:]
        replay = dict(zip(TRANSITION, map(torch.cat, zip(*rollouts, strict=True)), strict=True))
        rows = is_responding(experience.episodes, experience.seats)
        responses = {name: getattr(experience, name)[rows] for name in TRANSITION[:3]}
        responses["observations"] = responses["observations"].to(torch.int8)
        remember_evenly(learner, responses, reservoir)

        target.load_state_dict(q_network.state_dict())
        for _ in range(2 * learner.config.minibatches):
            seen, masks, actions, rewards, done, *following = draw(
                learner, replay, TRANSITION, batch
            )
            with torch.no_grad():
                ahead = learner.evaluate(*following, target).max(dim=1).values
            taken = functional.one_hot(actions, masks.shape[1]).bool()
            values = learner.evaluate(seen, taken, q_network)[taken]
            value_loss = functional.mse_loss(values, rewards + ahead * ~done)

            seen, masks, actions = draw(learner, learner.state, TRANSITION[:3], batch)
            average_loss = functional.cross_entropy(learner.evaluate(seen, masks), actions)
            learner.descend(value_loss + average_loss)
            learner.record(value_loss=value_loss, average_loss=average_loss)
        yield
