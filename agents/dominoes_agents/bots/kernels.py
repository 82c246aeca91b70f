"""Provides the kernels that play any bot. A bot sees only the public state and its own hand."""

import numpy as np

from dominoes_agents.bots.counter import MATCH_WON, counter_score
from dominoes_agents.bots.tips import tips_score
from dominoes_env import Array
from dominoes_env.engine import (
    EXACT,
    Moves,
    Stream,
    Table,
    action_of,
    any_moves,
    count_moves,
    foreseen_award,
    halves,
    legal_moves,
    points_needed,
    pop_move,
    random_below,
    random_move,
    seed_stream,
    tile_set_of,
)
from dominoes_env.jit import helper, inline, kernel

NOT_A_BOT, RANDOM, HEAVY, TIPS, COUNTER, GREEDY = range(-1, 5)
CODES = {"random": RANDOM, "heavy": HEAVY, "tips": TIPS, "counter": COUNTER, "greedy": GREEDY}


@inline
def score_move(bot: int, table: Table, hand: int, move: int, count_ends: bool) -> float:
    """Return the bot's score for a legal move. Higher is better."""
    if bot == COUNTER:
        return counter_score(table, hand, move, count_ends)
    if count_ends and bot != RANDOM:
        needed = points_needed(table, table.turn)
        points = foreseen_award(table, move, needed, hand == tile_set_of(move))
        if bot == GREEDY:
            return 1.0 * points
        # An exact finish seldom comes by chance, so even a bot that ignores the count takes it.
        if table.rules.finish == EXACT and points == needed:
            return MATCH_WON
    if bot == TIPS:
        return tips_score(hand, move)
    touching, left_open = halves(move)
    return 1.0 * (touching + left_open) * (bot == HEAVY)


@inline
def choose_move(bot: int, table: Table, hand: int, stream: Stream) -> int:
    """Return the bot's move for the seat on turn, which holds `hand`."""
    moves = legal_moves(table, hand)
    if bot == RANDOM or count_moves(moves) == 1:
        return random_move(moves, stream)
    if table.rules.count_ends:
        return _best_under_counts(bot, table, hand, stream)
    # The constants give the other games a loop that pays nothing for the count.
    return _best_move(bot, table, hand, (moves[0], moves[1], 0, 0), stream, False)


@helper
def _best_under_counts(bot: int, table: Table, hand: int, stream: Stream) -> int:
    return _best_move(bot, table, hand, legal_moves(table, hand), stream, True)


@inline
def _best_move(
    bot: int, table: Table, hand: int, moves: Moves, stream: Stream, count_ends: bool
) -> int:
    """Return the move with the highest score, breaking ties uniformly at random."""
    best_move, best_score, ties = 0, -np.inf, 0
    while any_moves(moves):
        move, moves = pop_move(moves)
        score = score_move(bot, table, hand, move, count_ends)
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
    """Write the bot's action for each view. `streams` is scratch space for one stream."""
    seed_stream(streams[0], seed, 0, 0)
    for row in range(len(views)):
        view = views[row]
        actions[row] = action_of(view.table, choose_move(bot, view.table, view.hand, streams[0]))


@kernel
def score_actions(bot: int, views: Array, scores: Array) -> None:
    """Write the score of each legal action, and leave the other entries as they are."""
    for row in range(len(views)):
        view = views[row]
        moves = legal_moves(view.table, view.hand)
        while any_moves(moves):
            move, moves = pop_move(moves)
            score = score_move(bot, view.table, view.hand, move, view.table.rules.count_ends)
            scores[row, action_of(view.table, move)] = score


@kernel
def write_chances(bot: int, views: Array, chances: Array) -> None:
    """Write the bot's policy into rows of zeros: its best moves share the probability evenly."""
    for row in range(len(views)):
        table, hand, out = views[row].table, views[row].hand, chances[row]
        moves, best, ties = legal_moves(table, hand), -np.inf, 0
        while any_moves(moves):
            move, moves = pop_move(moves)
            score = score_move(bot, table, hand, move, table.rules.count_ends)
            out[action_of(table, move)] = score
            ties = 1 if score > best else ties + (score == best)
            best = max(best, score)
        moves = legal_moves(table, hand)
        while any_moves(moves):
            move, moves = pop_move(moves)
            out[action_of(table, move)] = (out[action_of(table, move)] == best) / ties
