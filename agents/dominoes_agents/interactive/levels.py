"""Weakens a person's opponents, by giving a share of their choices to a beginner.

The beginner is `heavy`, which plays the heaviest tile that fits. At the easy level it makes every
choice, so a person who plays like it wins the fair share under any rules, with nothing to tune.
Random moves would not do: the share of them that makes a match fair differs from table to table.
"""

import numpy as np

from dominoes_agents.bots import Bot
from dominoes_agents.core.agent import Agent, act_checked
from dominoes_env import Array, Views

BEGINNER = "heavy"
FULL_STRENGTH = "full strength"
LEVELS = {"easy": 1.0, "medium": 0.8, "strong": 0.5, FULL_STRENGTH: 0.0}
"""The share of an opponent's choices that the beginner makes, at each level."""


def describe_level(level: str) -> str:
    """Say how the opponents play at a level."""
    share = LEVELS[level]
    if share == 0:
        return "Opponents play as well as they can."
    moves = "every move" if share == 1 else f"{share:.0%} of their moves"
    return f"Opponents make {moves} as a beginner would: the heaviest tile that fits."


class _Weakened(Agent):
    """An agent that leaves some of its choices to the beginner, and is not asked about those."""

    checks_own_answers = True

    def __init__(self, agent: Agent, level: str, seed: int | None) -> None:
        self._agent = agent
        self._beginner = Bot(BEGINNER, agent.rules)
        self._share = LEVELS[level]
        self.batch_size = agent.batch_size
        name = level
        if self._share < 1:
            name = f"{level}: {agent.name}"
            self.trained_for = agent.trained_for
        super().__init__(name, agent.rules, seed)

    def reseed(self, seed: int | None) -> None:
        super().reseed(seed)
        self._agent.reseed(self._next_seed())
        self._beginner.reseed(self._next_seed())

    def act(self, views: Views) -> Array:
        actions = self._beginner.act(views)
        own = np.flatnonzero(self._random.random(len(views)) >= self._share)
        if len(own):
            actions[own] = act_checked(self._agent, views[own])
        return actions


def at_level(agent: Agent, level: str, seed: int | None = None) -> Agent:
    """Return the agent as it plays at one of the `LEVELS`, under a name that says so."""
    # The beginner's moves would make `random` stronger. The easy level is the same for all.
    is_weak_already = agent.name == "random" and LEVELS[level] < 1
    return agent if level == FULL_STRENGTH or is_weak_already else _Weakened(agent, level, seed)
