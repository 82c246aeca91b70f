"""Many imagined games stepped together, so that a network can decide for all in one call."""

import numpy as np

from dominoes_agents.chances import seat_chances
from dominoes_agents.search.guide import Imagination
from dominoes_env import Array
from dominoes_env.engine.api import RUNNING, kernel, move_of, play, play_forced_moves, take_records
from dominoes_env.view import views_of


@kernel
def _step(games: Array, rows: Array, actions: Array) -> int:
    """Play on to each game's next choice. Keep the rows still running, and return how many."""
    running = 0
    for index in range(len(rows)):
        game = games[rows[index]]
        play(game, move_of(game.table, actions[index]))
        play_forced_moves(game)
        rows[running] = rows[index]
        running += game.table.end == RUNNING
    return running


def play_out_with(
    imagination: Imagination, deals: Array, positions: Array, actions: Array
) -> Array:
    """float (actions, samples): the mover's chance to win the match once the round is played out.

    Each action is tried on every deal of its position. `deals` is shaped (positions, samples).
    """
    samples = deals.shape[1]
    games = take_records(deals.ravel(), (positions[:, None] * samples + np.arange(samples)).ravel())
    seats = games["table"]["turn"].astype(np.int64)
    rows = np.arange(len(games))
    choices = np.repeat(actions, samples)
    while len(rows := rows[: _step(games, rows, choices)]):
        choices = imagination.moves(views_of(imagination.rules, games, rows), seats[rows])
    chances: Array = seat_chances(imagination.rules, games)[np.arange(len(games)), seats]
    return chances.reshape(-1, samples)
