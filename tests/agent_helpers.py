"""Positions in which an agent has a choice, and a user's own agent to ask about them."""

import numpy as np

from dominoes_agents import Agent
from dominoes_env import ALL_TABLES, VectorEnv


def some_views(count=64, steps=5, rules=ALL_TABLES["express-2"]):
    envs = VectorEnv(rules, count, seed=0, skip_forced=True)
    envs.reset()
    for _ in range(steps):
        envs.step(envs.sample_actions())
    return envs.views()


def by_action(observations, masks):
    weights = masks * np.arange(1.0, masks.shape[1] + 1)
    return weights / weights.sum(axis=1, keepdims=True)


class ByAction(Agent):
    def probabilities(self, views):
        return by_action(*views.observe())
