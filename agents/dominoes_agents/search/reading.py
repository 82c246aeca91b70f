"""How well a sampled deal explains the other seats' moves, as a `Reader` foretells them."""

import numpy as np
import torch

from dominoes_agents.learning.checkpoints import read_checkpoint, section
from dominoes_agents.learning.reader import FEATURES, Reader
from dominoes_agents.policies.shipped import WEIGHTS
from dominoes_env import Array, Rules
from dominoes_env.engine.api import (
    GAME,
    GameState,
    Table,
    action_of,
    any_moves,
    count_moves,
    inline,
    kernel,
    laid_tiles,
    legal_moves,
    logged_move,
    lowest_bit,
    play,
    pop_move,
    rewind,
    widen,
)
from dominoes_env.observation import layout_of
from dominoes_env.view import views_of

READER = WEIGHTS / "champion-reader.safetensors"
# Others may not play as the reader expects: its opinions are softened, and no move is ruled out.
_TEMPERATURE = 2.2
_SURPRISE = 0.02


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
        while game.table.log_size < now.log_size:
            seat, move = game.table.turn, logged_move(now, game.table.log_size)
            if seat != now.turn:
                moments[found], actions[found] = game, action_of(now, move)
                moments[found].hands[seat] = unseen | now.laid[seat] & ~game.table.laid[seat]
                found += 1
            play(game, move)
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
    """As `Reader.forward`. The last of the tiles' `vectors` is the empty hand's."""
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
def _chance(
    then: Table, hand: int, taken: int, rows: Array, vectors: Array, last: Array, total: Array
) -> float:
    moves, of_taken, of_all = legal_moves(then, hand), 0.0, 0.0
    while any_moves(moves):
        move, moves = pop_move(moves)
        action = action_of(then, move)
        odds = np.exp(_score(vectors[rows[action]], hand, last, total))
        of_taken += odds * (action == taken)
        of_all += odds
    return of_taken / of_all


@kernel
def _weigh(
    deals: Array,
    moments: Array,
    actions: Array,
    rows: Array,
    vectors: Array,
    last: Array,
    total: Array,
    weights: Array,
) -> None:
    for index in range(len(deals)):
        for moment in range(len(moments)):
            then = moments[moment].table
            hand = _hand_at(then, deals[index])
            choices = count_moves(legal_moves(then, hand))
            if choices > 1:
                chance = _chance(then, hand, actions[moment], rows[moment], vectors, last, total)
                weights[index] *= (1 - _SURPRISE) * chance + _SURPRISE / choices


class Reading:
    """The rounds so far of some views, given by one deal each, ready to weigh any number."""

    @torch.no_grad()
    def __init__(self, reader: Reader, rules: Rules, deals: Array) -> None:
        most = int(deals["table"]["log_size"].sum())
        self._moments, self._actions = np.zeros(most + 1, GAME), np.zeros(most, np.int64)
        self._starts = np.zeros(len(deals) + 1, np.int64)
        _find_moments(deals, self._moments, self._actions, self._starts)
        observations, masks = views_of(rules, self._moments, np.arange(self._starts[-1])).observe()
        base, terms = reader.vectors(observations, masks)
        self._vectors = torch.cat([reader.tile_terms @ terms, base[:, None]], dim=1).numpy()
        self._rows = masks.cumsum().reshape(masks.shape) - 1
        self._last = (reader.last.weight[0] / _TEMPERATURE).numpy()

    def likelihoods(self, view: int, deals: Array) -> Array:
        own, weights = slice(*self._starts[view : view + 2]), np.ones(len(deals))
        moments = self._moments[own], self._actions[own], self._rows[own]
        _weigh(deals, *moments, self._vectors, self._last, np.empty_like(self._last), weights)
        return weights


def load_reader(rules: Rules) -> Reader:
    with torch.random.fork_rng(devices=[]):
        reader = Reader(layout_of(rules).size, rules.num_actions, rules)
    reader.load_state_dict(section("policy", read_checkpoint(READER)[1]))
    return reader.float()
