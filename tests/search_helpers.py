"""Asks a searcher's belief directly."""

import numpy as np


def sample(belief, views, count):
    return belief.sampler(views, np.random.default_rng(0))(np.arange(len(views)), count)


def tiles_placed_rightly(belief, envs, count=32):
    """How many tiles a belief's deals have in the hands that really hold them, on average."""
    games, starts, weights, _ = sample(belief, envs.views(), count)
    truth = envs.games["hands"].repeat(np.diff(starts), axis=0)
    right = np.bitwise_count(games["hands"] & truth).sum(axis=1)
    sums = [np.add.reduceat(terms, starts[:-1]) for terms in (right * weights, weights)]
    return np.mean(sums[0] / sums[1])
