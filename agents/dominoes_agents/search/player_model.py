"""A searcher's model of how the seats play, and the belief about hidden tiles that it gives."""

import numpy as np

from dominoes_agents.core.agent import Agent, act_checked, probabilities_checked
from dominoes_agents.networks.network_agent import NetworkAgent, softmax
from dominoes_agents.networks.policy import ILLEGAL_SCORE
from dominoes_agents.search.beliefs import Likelihoods, WeighedBelief
from dominoes_env import Array, Views
from dominoes_env.engine import next_action, replay_move, replay_until_turn, rewind
from dominoes_env.jit import kernel, take_records
from dominoes_env.match.sampler import Dealer
from dominoes_env.match.view import views_of

# Added to every probability, so that a deterministic guide rules no move out.
_DOUBT = 0.02
# Others may not play as the guide would: its opinions are softened, and no move is ruled out.
_TEMPERATURE = 1.5
_SURPRISE = 0.05


def logits_of(guide: Agent, views: Views) -> Array:
    """Return the guide's logits, float (views, actions), with ILLEGAL_SCORE for illegal moves."""
    if isinstance(guide, NetworkAgent) and guide.has_logits:
        return guide.network_scores(views)
    logits = np.log(probabilities_checked(guide, views) + _DOUBT)
    return np.where(views.observe()[1], logits, ILLEGAL_SCORE)


class PlayerModel:
    """Takes every seat to play as the `guide` agent does.

    In its methods, `searchers` has the searcher's own seat for each view, so that a subclass can
    model that seat otherwise than the rest.
    """

    drawn_for_one_kept = 3
    """How many deals are drawn for each one kept. A sharper model finds fewer deals likely."""

    def __init__(self, guide: Agent) -> None:
        self.guide, self.rules = guide, guide.rules

    def moves(self, views: Views, searchers: Array) -> Array:
        """Return the action that each seat takes in a playout."""
        return act_checked(self.guide, views)

    def probabilities_of(self, views: Views, actions: Array, searchers: Array) -> Array:
        """Return the probability with which each seat would have taken its action."""
        logits = logits_of(self.guide, views)
        chosen = softmax(logits / _TEMPERATURE)[np.arange(len(views)), actions]
        at_random = 1 / (logits > ILLEGAL_SCORE).sum(axis=1)
        return np.asarray((1 - _SURPRISE) * chosen + _SURPRISE * at_random)


@kernel
def _advance_to_choices(
    games: Array, deals: Array, rows: Array, resume: bool, actions: Array
) -> int:
    """Replay each of `games[rows]` up to the next choice of a seat other than the searcher's.

    The rows that come to such a choice move to the front of `rows`, with the chosen `actions`.
    Return their number. With `resume`, the games stand at their previous choices.
    """
    waiting = 0
    for row in rows:
        game, now = games[row], deals[row].table
        if resume:
            replay_move(game, now)
        else:
            rewind(game)
        if replay_until_turn(game, now, ~(1 << now.turn), True):
            rows[waiting], actions[waiting] = row, next_action(game, now)
            waiting += 1
    return waiting


class ReplayBelief(WeighedBelief):
    """Replays the round under each deal, and asks a model how likely the others' choices were."""

    def __init__(self, model: PlayerModel) -> None:
        self._model = model
        self.drawn_for_one_kept = model.drawn_for_one_kept

    def likelihoods(self, views: Views, dealers: list[Dealer]) -> Likelihoods:
        return lambda rows, deals: self._likelihoods_of(deals.ravel()).reshape(deals.shape)

    def _likelihoods_of(self, deals: Array) -> Array:
        """Multiply the probabilities of the other seats' choices, one choice a deal at a time."""
        games = take_records(deals, slice(None))
        likelihoods = np.ones(len(deals))
        rows = np.arange(len(deals))
        actions = np.empty(len(deals), np.int64)
        waiting = _advance_to_choices(games, deals, rows, False, actions)
        while waiting:
            rows = rows[:waiting]
            views = views_of(self._model.rules, games, rows)
            searchers = deals["table"]["turn"][rows]
            likelihoods[rows] *= self._model.probabilities_of(views, actions[:waiting], searchers)
            waiting = _advance_to_choices(games, deals, rows, True, actions)
        return likelihoods
