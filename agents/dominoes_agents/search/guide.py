"""Any agent that gives probabilities, as `champion` consults it."""

import numpy as np
from scipy import special

from dominoes_agents.agent import Agent, act_checked, probabilities_checked
from dominoes_agents.policies.network_agent import NetworkAgent
from dominoes_agents.policies.policy import ILLEGAL_SCORE
from dominoes_env import Array, Views

# An agent that is sure of its move has no view on the others, so none may be ruled out.
_DOUBT = 0.02
# Others may not play as the guide would: its opinions are softened, and no move is ruled out.
_TEMPERATURE = 1.5
_SURPRISE = 0.05


def logits_of(guide: Agent, views: Views) -> Array:
    """float (views, actions), with ILLEGAL_SCORE for illegal moves."""
    if isinstance(guide, NetworkAgent) and guide.has_logits:
        return guide.network_scores(views)
    logits = np.log(probabilities_checked(guide, views) + _DOUBT)
    return np.where(views.observe()[1], logits, ILLEGAL_SCORE)


def moves_of(guide: Agent, views: Views) -> Array:
    return guide.act(views) if type(guide) is NetworkAgent else act_checked(guide, views)


class Imagination:
    """How a searcher takes the seats to play: all as its guide. `searchers` has its own seats."""

    deals_weighed_for_one_kept = 3

    def __init__(self, guide: Agent) -> None:
        self.guide, self.rules = guide, guide.rules

    def moves(self, views: Views, searchers: Array) -> Array:
        return moves_of(self.guide, views)

    def chances_of(self, views: Views, actions: Array, searchers: Array) -> Array:
        """How likely each seat was to take its action."""
        logits = logits_of(self.guide, views)
        chosen = special.softmax(logits / _TEMPERATURE, axis=1)[np.arange(len(views)), actions]
        at_random = 1 / (logits > ILLEGAL_SCORE).sum(axis=1)
        return np.asarray((1 - _SURPRISE) * chosen + _SURPRISE * at_random)
