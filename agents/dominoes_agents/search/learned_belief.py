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
    """Write the moment before each move of another seat, and its action, for deal after deal.

    In a moment, the mover holds every tile that the searcher cannot rule out for it. `starts` gets
    the first row of each deal's moments. The last row of `moments` is room to replay in.
    """
    game = moments[len(moments) - 1]
    found = 0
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
    """Return what the seat on turn held at an earlier moment, under a deal."""
    seat, tiles = then.turn, then.rules.tiles
    hand = (deal.hands[seat] | deal.table.laid[seat]) & ~then.laid[seat]
    for place in range(tiles - then.boneyard_size, tiles - deal.table.boneyard_size):
        hand &= ~(1 << deal.deck[place])
    return widen(hand)


@inline
def _score(vectors: Array, hand: int, last_layer: Array, total: Array) -> float:
    """Return one move's logit for a hand, by adding up its tiles' `vectors`.

    The last vector is the empty hand's. `last_layer` has the output weights, and `total` is room
    for the sum.
    """
    for feature in range(FEATURES):
        total[feature] = vectors[len(vectors) - 1, feature]
    while hand:
        tile = lowest_bit(hand)
        for feature in range(FEATURES):
            total[feature] += vectors[tile, feature]
        hand &= hand - 1
    score = np.float32(0)
    for feature in range(FEATURES):
        score += last_layer[feature] * total[feature] * (total[feature] > 0)
    return float(score)


@inline
def _likelihood(then: Table, hand: int, taken: int, rows: Array, network: _Arrays) -> float:
    """Return the probability that the seat on turn, holding `hand`, takes the action `taken`.

    `rows` has each action's row among the network's vectors.
    """
    vectors, last_layer, total = network
    moves = legal_moves(then, hand)
    choices = count_moves(moves)
    if choices == 1:
        return 1.0
    of_taken = of_all = 0.0
    while any_moves(moves):
        move, moves = pop_move(moves)
        odds = np.exp(_score(vectors[rows[action_of(then, move)]], hand, last_layer, total))
        of_taken += odds * (action_of(then, move) == taken)
        of_all += odds
    return (1 - _SURPRISE) * of_taken / of_all + _SURPRISE / choices


@kernel
def _weigh(deals: Array, past: _Arrays, network: _Arrays, weights: Array) -> None:
    """Multiply each deal's weight by the probability of every earlier move under that deal."""
    moments, actions, rows = past
    for index in range(len(deals)):
        for moment in range(len(moments)):
            then = moments[moment].table
            hand = _hand_at(then, deals[index])
            weights[index] *= _likelihood(then, hand, actions[moment], rows[moment], network)


class LearnedBelief(WeighedBelief):
    """Weighs deals with a network that predicts moves.

    The network looks at each past position once, and any number of hands are then weighed.
    """

    sweeps = 1
    merges = True

    def __init__(self, rules: Rules, threads: int | None = 1) -> None:
        self._predictor = MovePredictor(rules, threads)
        self.named_weights = sorted(self._predictor.arrays.items())
        self.drawn_for_one_kept = 2 * rules.players - 1  # each hand makes a likely deal rarer

    def likelihoods(self, views: Views, dealers: list[Dealer]) -> Likelihoods:
        most = int(views.records["table"]["log_size"].sum())
        moments = np.zeros(most + 1, GAME)
        actions = np.zeros(most, np.int64)
        starts = np.zeros(len(views) + 1, np.int64)
        _find_moments(join_records([one.deal(1) for one in dealers]), moments, actions, starts)
        observations, masks = views_of(views.rules, moments, np.arange(starts[-1])).observe()
        vectors = self._predictor.vectors(observations, masks)
        last_layer = self._predictor.last
        network = vectors, last_layer / _TEMPERATURE, np.empty_like(last_layer)
        vector_rows = masks.cumsum().reshape(masks.shape) - 1  # each legal action has one

        def weigh(rows: Array, deals: Array) -> Array:
            weights = np.ones(deals.shape)
            for place, row in enumerate(rows):
                own = slice(starts[row], starts[row + 1])
                past = moments[own], actions[own], vector_rows[own]
                _weigh(deals[place], past, network, weights[place])
            return weights

        return weigh
