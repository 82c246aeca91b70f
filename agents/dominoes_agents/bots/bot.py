"""Wraps the compiled bots as agents."""

import numpy as np

from dominoes_agents.bots.kernels import CODES, choose_actions, score_actions, write_chances
from dominoes_agents.core.agent import Agent
from dominoes_env import Array, DominoesError, Rules, Views
from dominoes_env.engine import STREAM
from dominoes_env.errors import one_of
from dominoes_env.rules import resolve_rules

BOT_NAMES = tuple(name for name in CODES if name != "greedy")
"""The names of the rule-based bots that can play under any rules."""


def bot_names(rules: Rules | str) -> tuple[str, ...]:
    """Return the names of the rule-based bots that can play under these rules."""
    return tuple(CODES) if resolve_rules(rules).count_ends else BOT_NAMES


class Bot(Agent):
    """An `Agent` that follows a fixed heuristic, such as playing the tile with the most pips.

    Args:
        name: One of `bot_names(rules)`. docs/reference/agents.md says how each bot plays.
        rules: A `Rules` object, or the name of a table such as `"draw-2"`.
        seed: The seed of the bot's random choices, such as tie-breaks.
    """

    batch_size = 16384

    def __init__(self, name: str, rules: Rules | str, seed: int | None = None) -> None:
        name = one_of("a bot", name, tuple(CODES))
        rules = resolve_rules(rules)
        if name not in bot_names(rules):
            raise DominoesError(
                f"{name} takes the points of the count, and {rules} has no count_ends"
            )
        super().__init__(name, rules, seed)
        self.code = CODES[name]
        """The number by which `kernels.choose_move` knows this bot."""

    def score(self, views: Views) -> Array:
        self._check(views)
        scores = np.full((len(views), self.rules.num_actions), -np.inf, np.float32)
        score_actions(self.code, views.records, scores)
        return scores

    def probabilities(self, views: Views) -> Array:
        self._check(views)
        probabilities = np.zeros((len(views), self.rules.num_actions))
        write_chances(self.code, views.records, probabilities)
        return probabilities

    def act(self, views: Views) -> Array:
        self._check(views)
        actions = np.empty(len(views), np.int64)
        streams = np.zeros(1, STREAM)
        choose_actions(self.code, views.records, self._next_seed(), streams, actions)
        return actions
