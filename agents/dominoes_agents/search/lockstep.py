"""Many imagined games stepped together, so that a network can decide for all in one call."""

import numpy as np

from dominoes_agents.search.guide import Imagination
from dominoes_agents.win_chances import win_chances
from dominoes_env import Array
from dominoes_env.engine.api import (
    NOBODY,
    RUNNING,
    kernel,
    move_of,
    play,
    play_forced_moves,
    side_of,
    take_records,
)
from dominoes_env.view import views_of


@kernel
def play_to_choices(games: Array, rows: Array, actions: Array, stops: Array) -> int:
    """Play on to each game's next choice. Keep the rows that go on, and return how many.

    A game stops where the choice is that of its side in `stops`.
    """
    going = 0
    for index in range(len(rows)):
        game, stop = games[rows[index]], stops[rows[index]]
        play(game, move_of(game.table, actions[index]))
        play_forced_moves(game)
        rows[going] = rows[index]
        going += game.table.end == RUNNING and side_of(game.table, game.table.turn) != stop
    return going


def play_out_with(
    imagination: Imagination, deals: Array, positions: Array, actions: Array
) -> Array:
    """float (actions, samples): the mover's chance to win the match once the round is played out.

    Each action is tried on every deal of its position. `deals` is shaped (positions, samples).
    """
    samples = deals.shape[1]
    games = take_records(deals.ravel(), (positions[:, None] * samples + np.arange(samples)).ravel())
    seats = games["table"]["turn"].astype(np.int64)
    rows, never = np.arange(len(games)), np.full(len(games), NOBODY)
    choices = np.repeat(actions, samples)
    while len(rows := rows[: play_to_choices(games, rows, choices, never)]):
        choices = imagination.moves(views_of(imagination.rules, games, rows), seats[rows])
    chances: Array = win_chances(imagination.rules, games)[np.arange(len(games)), seats]
    return chances.reshape(-1, samples)
