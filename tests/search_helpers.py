"""Makes positions for a searcher, and asks its belief directly."""

import numpy as np

from dominoes_agents import load_agent
from dominoes_env import VectorEnv


def after_self_play(rules, count, moves=25):
    """Games in which the seat on turn has a choice, and the generalist that played them."""
    envs, agent = VectorEnv(rules, count, seed=0, skip_forced=True), load_agent("generalist", rules)
    envs.reset()
    for _ in range(moves):
        envs.step(agent.act(envs.views()))
    return envs, agent


def sample(belief, views, count):
    return belief.sampler(views, np.random.default_rng(0))(np.arange(len(views)), count)


def tiles_placed_rightly(belief, envs, count=32):
    """How many tiles a belief's deals have in the hands that really hold them, on average."""
    games, starts, weights, _ = sample(belief, envs.views(), count)
    truth = envs.games["hands"].repeat(np.diff(starts), axis=0)
    right = np.bitwise_count(games["hands"] & truth).sum(axis=1)
    sums = [np.add.reduceat(terms, starts[:-1]) for terms in (right * weights, weights)]
    return np.mean(sums[0] / sums[1])
