"""Sampled deals, weighted by how well they explain the moves that the other seats chose."""

import numpy as np
from scipy import special

from dominoes_agents.agent import Agent
from dominoes_agents.learning.networks import ILLEGAL_SCORE
from dominoes_agents.search.guide import logits_of
from dominoes_env import Array, Views
from dominoes_env.engine.api import (
    action_of,
    count_moves,
    kernel,
    logged_move,
    moves_on_turn,
    play,
    rewind,
    take_records,
)
from dominoes_env.sampler import sample_records
from dominoes_env.view import views_of

# Others may not play as the network would: its opinions are softened, and no move is ruled out.
_TEMPERATURE = 1.5
_SURPRISE = 0.05
_DEALS_WEIGHED_FOR_ONE_KEPT = 3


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


def _log_likelihoods(guide: Agent, targets: Array) -> Array:
    games = take_records(targets, slice(None))
    totals = np.zeros(len(games))
    rows, actions, resume = np.arange(len(games)), np.empty(len(games), np.int64), False
    while len(rows := rows[: _replay(games, targets, rows, resume, actions)]):
        logits = logits_of(guide, views_of(guide.rules, games, rows))
        chances = special.softmax(logits / _TEMPERATURE, axis=1)
        chosen = chances[np.arange(len(rows)), actions[: len(rows)]]
        at_random = 1 / (logits > ILLEGAL_SCORE).sum(axis=1)
        totals[rows] += np.log((1 - _SURPRISE) * chosen + _SURPRISE * at_random)
        resume = True
    return totals


def likely_deals(
    views: Views, guide: Agent | None, samples: int, random: np.random.Generator
) -> tuple[Array, Array]:
    """`GAME` records, (views, samples), and weights of that shape with rows that sum to 1.

    With no guide, all deals that fit count the same.
    """
    weighed = samples * (1 if guide is None else _DEALS_WEIGHED_FOR_ONE_KEPT)
    deals = sample_records(views, weighed, int(random.integers(2**63)), sweeps=2).ravel()
    logs = np.zeros(len(deals)) if guide is None else _log_likelihoods(guide, deals)
    weights = special.softmax(logs.reshape(len(views), weighed), axis=1)
    # Priority sampling (Duffield, Lund and Thorup) keeps no deal twice, and is unbiased.
    priorities = weights / (1 - random.random(weights.shape))
    order = np.argsort(-priorities, axis=1)
    kept = order[:, :samples]
    weights = np.take_along_axis(weights, kept, axis=1)
    if weighed > samples:
        threshold = np.take_along_axis(priorities, order[:, samples : samples + 1], axis=1)
        weights = np.maximum(weights, threshold)
    rows = (kept + weighed * np.arange(len(views))[:, None]).ravel()
    weights /= weights.sum(axis=1, keepdims=True)
    return take_records(deals, rows).reshape(kept.shape), weights
