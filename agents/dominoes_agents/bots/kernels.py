"""Every bot behind one compiled call. It gets the public table and one hand, nothing else."""

import numpy as np

from dominoes_agents.bots.counter import counter_score, weights_for
from dominoes_agents.bots.tips import tips_score
from dominoes_env import Array
from dominoes_env.engine.api import (
    Moves,
    Stream,
    Table,
    action_of,
    any_moves,
    count_after,
    count_moves,
    halves,
    helper,
    inline,
    kernel,
    legal_moves,
    points_for,
    pop_move,
    random_below,
    random_move,
    seed_stream,
)

NOT_A_BOT, RANDOM, HEAVY, TIPS, COUNTER, GREEDY = range(-1, 5)
CODES = {"random": RANDOM, "heavy": HEAVY, "tips": TIPS, "counter": COUNTER, "greedy": GREEDY}


@inline
def score_move(bot: int, table: Table, hand: int, move: int) -> float:
    if bot == COUNTER:
        return counter_score(table, hand, move, weights_for(table))
    if bot == TIPS:
        return tips_score(hand, move)
    if bot == GREEDY:
        return 1.0 * points_for(count_after(table, move))
    touching, left_open = halves(move)
    return 1.0 * (touching + left_open) * (bot == HEAVY)


@inline
def choose_move(bot: int, table: Table, hand: int, stream: Stream) -> int:
    """The bot's move for the seat on turn, which holds `hand`."""
    moves = legal_moves(table, hand)
    if bot == RANDOM or count_moves(moves) == 1:
        return random_move(moves, stream)
    return _best_move(bot, table, hand, moves, stream)


@helper
def _best_move(bot: int, table: Table, hand: int, moves: Moves, stream: Stream) -> int:
    best_move, best_score, ties = 0, -np.inf, 0
    while any_moves(moves):
        move, moves = pop_move(moves)
        score = score_move(bot, table, hand, move)
        if score == best_score:
            ties += 1
            best_move = move if random_below(stream, ties) == 0 else best_move
        better = score > best_score  # as arithmetic, since a branch here is unpredictable
        best_move += better * (move - best_move)
        ties += better * (1 - ties)
        best_score = max(best_score, score)
    return best_move


@kernel
def choose_actions(bot: int, views: Array, seed: int, streams: Array, actions: Array) -> None:
    seed_stream(streams[0], seed, 0, 0)
    for row in range(len(views)):
        view = views[row]
        actions[row] = action_of(view.table, choose_move(bot, view.table, view.hand, streams[0]))


@kernel
def score_actions(bot: int, views: Array, scores: Array) -> None:
    for row in range(len(views)):
        view = views[row]
        moves = legal_moves(view.table, view.hand)
        while any_moves(moves):
            move, moves = pop_move(moves)
            scores[row, action_of(view.table, move)] = score_move(bot, view.table, view.hand, move)
