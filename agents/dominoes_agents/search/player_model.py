"""How a searcher takes the seats to play, and the belief that follows from it."""

import numpy as np

from dominoes_agents.core.agent import Agent, act_checked, probabilities_checked
from dominoes_agents.networks.network_agent import NetworkAgent, softmax
from dominoes_agents.networks.policy import ILLEGAL_SCORE
from dominoes_agents.search.beliefs import Likelihoods, WeighedBelief
from dominoes_env import Array, Views
from dominoes_env.engine import action_of, count_moves, logged_move, moves_on_turn, play, rewind
from dominoes_env.jit import kernel, take_records
from dominoes_env.match.sampler import Dealer
from dominoes_env.match.view import views_of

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


class PlayerModel:
    """Every seat plays as the guide does. `searchers` has the searcher's own seat for each view."""

    drawn_for_one_kept = 3
    """The surer a model is, the rarer is a deal that explains the round."""

    def __init__(self, guide: Agent) -> None:
        self.guide, self.rules = guide, guide.rules

    def moves(self, views: Views, searchers: Array) -> Array:
        return act_checked(self.guide, views)

    def probabilities_of(self, views: Views, actions: Array, searchers: Array) -> Array:
        """How likely each seat was to take its action."""
        logits = logits_of(self.guide, views)
        chosen = softmax(logits / _TEMPERATURE)[np.arange(len(views)), actions]
        at_random = 1 / (logits > ILLEGAL_SCORE).sum(axis=1)
        return np.asarray((1 - _SURPRISE) * chosen + _SURPRISE * at_random)


@kernel
def _replay(games: Array, targets: Array, rows: Array, resume: bool, actions: Array) -> int:
    """Replay each target's moves up to another seat's next choice, and note what it chose.

    Keep the rows that have come to such a choice, and return how many.
    """
    waiting = 0
    for row in rows:
        game, target = games[row], targets[row].table
        table, move_due = game.table, resume
        if not resume:
            rewind(game)
        while table.log_size < target.log_size:
            move = logged_move(target, table.log_size)
            if not move_due and table.turn != target.turn and count_moves(moves_on_turn(game)) > 1:
                rows[waiting], actions[waiting] = row, action_of(table, move)
                waiting += 1
                break
            play(game, move)
            move_due = False
    return waiting


class ReplayBelief(WeighedBelief):
    """Replays the round under each deal, and asks a model how likely the others' choices were."""

    def __init__(self, model: PlayerModel) -> None:
        self._model, self.drawn_for_one_kept = model, model.drawn_for_one_kept

    def likelihoods(self, views: Views, dealers: list[Dealer]) -> Likelihoods:
        return lambda rows, deals: self._of(deals.ravel()).reshape(deals.shape)

    def _of(self, deals: Array) -> Array:
        games, likelihoods = take_records(deals, slice(None)), np.ones(len(deals))
        rows, actions, resume = np.arange(len(games)), np.empty(len(games), np.int64), False
        while len(rows := rows[: _replay(games, deals, rows, resume, actions)]):
            views, seats = views_of(self._model.rules, games, rows), deals["table"]["turn"][rows]
            likelihoods[rows] *= self._model.probabilities_of(views, actions[: len(rows)], seats)
            resume = True
        return likelihoods
