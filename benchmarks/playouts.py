"""The engine at its barest: random matches on one thread, with no observation."""

import functools

from benchmarks.timing import Work
from dominoes_env import Array, Rules
from dominoes_env.engine import (
    RUNNING,
    moves_on_turn,
    new_games,
    play,
    random_move,
    start_match,
    start_next_round,
)
from dominoes_env.jit import kernel


@kernel
def _play_rounds(games: Array, rounds: int) -> int:
    game, moves = games[0], 0
    start_match(game, game.match + 1)
    for _ in range(rounds):
        while game.table.end == RUNNING:
            play(game, random_move(moves_on_turn(game), game.stream))
            moves += 1
        if game.table.match_over:
            start_match(game, game.match + 1)
        else:
            start_next_round(game)
    return moves


def bare_playouts(rules: Rules, rounds: int = 2000) -> Work:
    return functools.partial(_play_rounds, new_games(rules, 1), rounds)
