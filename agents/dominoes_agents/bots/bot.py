"""The compiled bots as agents."""

import numpy as np

from dominoes_agents.agent import Agent
from dominoes_agents.bots.kernels import COUNTER, HEAVY, RANDOM, TIPS, choose_actions, score_actions
from dominoes_env import Rules, Views
from dominoes_env.engine.state import Array
from dominoes_env.engine.streams import STREAM
from dominoes_env.errors import one_of

_CODES = {
    "random": RANDOM,
    "heavy": HEAVY,
    "tips": TIPS,
    "counter": COUNTER,
}
BOT_NAMES = tuple(_CODES)
NOT_A_BOT = -1


class Bot(Agent):
    batch_size = 16384

    def __init__(self, name: str, rules: Rules, seed: int | None = None) -> None:
        name = one_of("a bot", name, BOT_NAMES)
        super().__init__(name, rules, seed)
        self.code = _CODES[name]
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


def bot_code(agent: Agent) -> int:
    """The code with which a kernel can play for this agent, or NOT_A_BOT."""
    return agent.code if type(agent) is Bot else NOT_A_BOT
