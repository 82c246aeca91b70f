"""Any agent that gives probabilities, as `champion` consults it."""

import numpy as np

from dominoes_agents.agent import Agent, act_checked, probabilities_checked
from dominoes_agents.learning.networks import ILLEGAL_SCORE
from dominoes_agents.learning.policy import PolicyAgent
from dominoes_env import Array, Views

# An agent that is sure of its move has no view on the others, so none may be ruled out.
_DOUBT = 0.02


def logits_of(guide: Agent, views: Views) -> Array:
    """float (views, actions), with ILLEGAL_SCORE for illegal moves."""
    if isinstance(guide, PolicyAgent) and guide.has_logits:
        return guide.network_scores(views)
    logits = np.log(probabilities_checked(guide, views) + _DOUBT)
    return np.where(views.observe()[1], logits, ILLEGAL_SCORE)


def moves_of(guide: Agent, views: Views) -> Array:
    return guide.act(views) if type(guide) is PolicyAgent else act_checked(guide, views)
