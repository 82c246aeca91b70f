"""The compiled bots as agents."""

import numpy as np

from dominoes_agents.agent import Agent
from dominoes_agents.bots.kernels import CODES, choose_actions, score_actions
from dominoes_env import Array, Rules, Views
from dominoes_env.engine.api import STREAM
from dominoes_env.errors import one_of

BOT_NAMES = tuple(CODES)


class Bot(Agent):
    batch_size = 16384

    def __init__(self, name: str, rules: Rules, seed: int | None = None) -> None:
        name = one_of("a bot", name, BOT_NAMES)
        super().__init__(name, rules, seed)
        self.code = CODES[name]
        """What `kernels.choose_move` takes."""

    def score(self, views: Views) -> Array:
        self._check(views)
        scores = np.full((len(views), self.rules.num_actions), -np.inf, np.float32)
        score_actions(self.code, views.records, scores)
        return scores

    def act(self, views: Views) -> Array:
        self._check(views)
        actions, streams = np.empty(len(views), np.int64), np.zeros(1, STREAM)
        choose_actions(self.code, views.records, self._next_seed(), streams, actions)
        return actions
