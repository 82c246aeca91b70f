"""Many imagined games stepped together, so that a network can decide for all in one call."""

import numpy as np

from dominoes_agents.chances import seat_chances
from dominoes_agents.learning.networks import Policy
from dominoes_env import Array
from dominoes_env.engine.api import (
    RUNNING,
    kernel,
    move_of,
    observe,
    play,
    play_forced_moves,
    take_records,
)
from dominoes_env.observation import layout_of


@kernel
def _observe_movers(
    games: Array, rows: Array, offsets: Array, observations: Array, masks: Array
) -> None:
    for index in range(len(rows)):
        game = games[rows[index]]
        observe(game, game.table.turn, offsets[0], observations[index], masks[index])


def score_movers(policy: Policy, games: Array, rows: Array) -> Array:
    """The network's scores for the seats on turn in `games[rows]`, each from its own view."""
    layout = layout_of(policy.rules)
    observations = np.empty((len(rows), layout.size), np.int8)
    masks = np.empty((len(rows), policy.rules.num_actions), np.int8)
    _observe_movers(games, rows, layout.offsets, observations, masks)
    return policy.scores(observations, masks)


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


def play_out_with(policy: Policy, deals: Array, positions: Array, actions: Array) -> Array:
    """float (actions, samples): the mover's chance to win the match once the round is played out.

    Each action is tried on every deal of its position. `deals` is shaped (positions, samples).
    """
    samples = deals.shape[1]
    games = take_records(deals.ravel(), (positions[:, None] * samples + np.arange(samples)).ravel())
    seats = games["table"]["turn"].astype(np.int64)
    rows = np.arange(len(games))
    choices = np.repeat(actions, samples)
    while len(rows := rows[: _step(games, rows, choices)]):
        choices = score_movers(policy, games, rows).argmax(axis=1)
    chances: Array = seat_chances(policy.rules, games)[np.arange(len(games)), seats]
    return chances.reshape(-1, samples)
