"""Provides the option `noise=0.2`, which weakens any agent with random moves."""

from numbers import Real
from typing import Any

import numpy as np

from dominoes_agents.core.agent import Agent, act_checked, probabilities_checked
from dominoes_agents.core.answers import sample_actions
from dominoes_env import Array, DominoesError, Views

_INHERITED = "value_name", "value_format", "batch_size", "files", "trained_for", "is_searcher"


class NoisyAgent(Agent):
    """Makes a share of another agent's choices at random. Its values stay that agent's."""

    checks_own_answers = True

    def __init__(self, agent: Agent, noise: float, seed: int | None = None) -> None:
        if isinstance(noise, bool) or not isinstance(noise, Real) or not 0 <= noise <= 1:
            raise DominoesError(f"noise must be a number from 0 to 1, not {noise!r:.60}")
        self.agent: Agent = agent
        self.noise: float = float(noise)
        for attribute in _INHERITED:
            setattr(self, attribute, getattr(agent, attribute))
        super().__init__(f"{agent.name},noise={noise}", agent.rules, seed)

    def reseed(self, seed: int | None) -> None:
        super().reseed(seed)
        if seed is not None:
            self.agent.reseed(self._next_seed())

    def resolved_options(self) -> dict[str, Any]:
        return self.agent.resolved_options() | {"noise": self.noise}

    def score(self, views: Views) -> Array:
        return self.agent.score(views)

    def probabilities(self, views: Views) -> Array:
        intended = probabilities_checked(self.agent, views)
        masks = views.observe()[1]
        uniform = masks / masks.sum(axis=1, keepdims=True)
        return np.asarray(intended + self.noise * (uniform - intended))

    def act(self, views: Views) -> Array:
        intended = act_checked(self.agent, views)
        at_random = sample_actions(views.observe()[1].astype(float), self._random)
        return np.where(self._random.random(len(views)) < self.noise, at_random, intended)
