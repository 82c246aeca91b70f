"""Sampled deals, weighted by how well they explain the moves that the other seats chose."""

import numpy as np
from scipy import special

from dominoes_agents.search.guide import Imagination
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


def _log_likelihoods(imagination: Imagination, targets: Array) -> Array:
    games = take_records(targets, slice(None))
    totals = np.zeros(len(games))
    rows, actions, resume = np.arange(len(games)), np.empty(len(games), np.int64), False
    while len(rows := rows[: _replay(games, targets, rows, resume, actions)]):
        views, searchers = views_of(imagination.rules, games, rows), targets["table"]["turn"][rows]
        totals[rows] += np.log(imagination.chances_of(views, actions[: len(rows)], searchers))
        resume = True
    return totals


def keep_by_priority(
    weights: Array, count: int, random: np.random.Generator
) -> tuple[Array, Array]:
    """The places and new weights of at most `count` along the last axis.

    Priority sampling (Duffield, Lund and Thorup) keeps nothing twice, and is unbiased.
    """
    priorities = weights / (1 - random.random(weights.shape))
    order = np.argsort(-priorities)
    kept, runner_up = order[..., :count], order[..., count : count + 1]
    threshold = np.take_along_axis(priorities, runner_up, -1).sum(axis=-1, keepdims=True)
    return kept, np.maximum(np.take_along_axis(weights, kept, -1), threshold)


def likely_deals(
    views: Views, imagination: Imagination | None, samples: int, random: np.random.Generator
) -> tuple[Array, Array]:
    """`GAME` records, (views, samples), and weights of that shape with rows that sum to 1.

    With no imagination, all deals that fit count the same.
    """
    weighed = samples * (imagination.deals_weighed_for_one_kept if imagination else 1)
    deals = sample_records(views, weighed, int(random.integers(2**63)), sweeps=2).ravel()
    logs = _log_likelihoods(imagination, deals) if imagination else np.zeros(len(deals))
    weights = special.softmax(logs.reshape(len(views), weighed), axis=1)
    kept, weights = keep_by_priority(weights, samples, random)
    rows = (kept + weighed * np.arange(len(views))[:, None]).ravel()
    weights /= weights.sum(axis=1, keepdims=True)
    return take_records(deals, rows).reshape(kept.shape), weights
