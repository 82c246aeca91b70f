"""Weighs deals by how well they explain the other seats' moves, as a network predicts them."""

import numpy as np

from dominoes_agents.networks.move_predictor import FEATURES, MovePredictor
from dominoes_agents.search.beliefs import Likelihoods, WeighedBelief
from dominoes_env import Array, Rules, Views
from dominoes_env.engine import (
    GAME,
    GameState,
    Table,
    action_of,
    any_moves,
    count_moves,
    laid_tiles,
    legal_moves,
    next_action,
    pop_move,
    replay_move,
    replay_until_turn,
    rewind,
)
from dominoes_env.jit import inline, join_records, kernel, lowest_bit, widen
from dominoes_env.match.sampler import Dealer
from dominoes_env.match.view import views_of

# Others may not play as is predicted: the predictions are softened, and no move is ruled out.
_TEMPERATURE = 1.8
_SURPRISE = 0.02
_Arrays = tuple[Array, Array, Array]


@kernel
def _find_moments(deals: Array, moments: Array, actions: Array, starts: Array) -> None:
    """Note the position before each move of another seat, and its action, deal after deal.

    In a moment, the mover holds every tile that the searcher cannot rule out for it.
    """
    game, found = moments[len(moments) - 1], 0
    for index in range(len(deals)):
        now = deals[index].table
        game.table, game.deck = now, deals[index].deck
        unseen = (1 << now.rules.tiles) - 1 & ~deals[index].hands[now.turn] & ~laid_tiles(now)
        rewind(game)
        while replay_until_turn(game, now, ~(1 << now.turn), False):
            seat = game.table.turn
            moments[found], actions[found] = game, next_action(game, now)
            moments[found].hands[seat] = unseen | now.laid[seat] & ~game.table.laid[seat]
            found += 1
            replay_move(game, now)
        starts[index + 1] = found


@inline
def _hand_at(then: Table, deal: GameState) -> int:
    """What the seat on turn held at an earlier moment."""
    seat, tiles = then.turn, then.rules.tiles
    hand = (deal.hands[seat] | deal.table.laid[seat]) & ~then.laid[seat]
    for place in range(tiles - then.boneyard_size, tiles - deal.table.boneyard_size):
        hand &= ~(1 << deal.deck[place])
    return widen(hand)


@inline
def _score(vectors: Array, hand: int, last: Array, total: Array) -> float:
    """The last of the tiles' `vectors` is the empty hand's."""
    for feature in range(FEATURES):
        total[feature] = vectors[len(vectors) - 1, feature]
    while hand:
        tile = lowest_bit(hand)
        for feature in range(FEATURES):
            total[feature] += vectors[tile, feature]
        hand &= hand - 1
    score = np.float32(0)
    for feature in range(FEATURES):
        score += last[feature] * total[feature] * (total[feature] > 0)
    return float(score)


@inline
def _likelihood(then: Table, hand: int, taken: int, rows: Array, network: _Arrays) -> float:
    """That the seat on turn takes an action. `rows` has each action's place among the vectors."""
    (vectors, last, total), moves = network, legal_moves(then, hand)
    choices, of_taken, of_all = count_moves(moves), 0.0, 0.0
    if choices == 1:
        return 1.0
    while any_moves(moves):
        move, moves = pop_move(moves)
        odds = np.exp(_score(vectors[rows[action_of(then, move)]], hand, last, total))
        of_taken += odds * (action_of(then, move) == taken)
        of_all += odds
    return (1 - _SURPRISE) * of_taken / of_all + _SURPRISE / choices


@kernel
def _weigh(deals: Array, past: _Arrays, network: _Arrays, weights: Array) -> None:
    moments, actions, rows = past
    for index in range(len(deals)):
        for moment in range(len(moments)):
            then = moments[moment].table
            hand = _hand_at(then, deals[index])
            weights[index] *= _likelihood(then, hand, actions[moment], rows[moment], network)


class LearnedBelief(WeighedBelief):
    """The network looks at each past position once, and any number of hands are then weighed."""

    sweeps, merges = 1, True

    def __init__(self, rules: Rules, threads: int | None = 1) -> None:
        self._predictor = MovePredictor(rules, threads)
        self.named_weights = sorted(self._predictor.arrays.items())
        self.drawn_for_one_kept = 2 * rules.players - 1  # each hand makes a likely deal rarer

    def likelihoods(self, views: Views, dealers: list[Dealer]) -> Likelihoods:
        most = int(views.records["table"]["log_size"].sum())
        moments, actions = np.zeros(most + 1, GAME), np.zeros(most, np.int64)
        starts = np.zeros(len(views) + 1, np.int64)
        _find_moments(join_records([one.deal(1) for one in dealers]), moments, actions, starts)
        observations, masks = views_of(views.rules, moments, np.arange(starts[-1])).observe()
        vectors, last = self._predictor.vectors(observations, masks), self._predictor.last
        network = vectors, last / _TEMPERATURE, np.empty_like(last)
        moves = masks.cumsum().reshape(masks.shape) - 1

        def weigh(rows: Array, deals: Array) -> Array:
            weights = np.ones(deals.shape)
            for place, row in enumerate(rows):
                own = slice(*starts[row : row + 2])
                past = moments[own], actions[own], moves[own]
                _weigh(deals[place], past, network, weights[place])
            return weights

        return weigh
