"""Many imagined games stepped together, so that a network can decide for all in one call."""

import numpy as np

from dominoes_agents.chances import match_chance
from dominoes_agents.learning.networks import MoveNetwork
from dominoes_env.engine.batch import play_forced_moves
from dominoes_env.engine.bits import widen
from dominoes_env.engine.compiler import kernel
from dominoes_env.engine.observation import observe
from dominoes_env.engine.state import RUNNING, Array, take_records
from dominoes_env.engine.table import move_of, side_of
from dominoes_env.engine.turns import play
from dominoes_env.observation import layout_of


@kernel
def _observe_movers(
    games: Array, rows: Array, offsets: Array, observations: Array, masks: Array
) -> None:
    for index in range(len(rows)):
        game = games[rows[index]]
        seat = widen(game.table.turn)
        observe(game, seat, offsets[0], observations[index], masks[index])


def score_movers(network: MoveNetwork, games: Array, rows: Array) -> Array:
    """The network's scores for the seats on turn in `games[rows]`, each from its own view."""
    layout = layout_of(network.rules)
    observations = np.empty((len(rows), layout.size), np.int8)
    masks = np.empty((len(rows), network.rules.num_actions), np.int8)
    _observe_movers(games, rows, layout.offsets, observations, masks)
    return network.scores(observations, masks)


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


@kernel
def _write_chances(games: Array, seats: Array, chances: Array) -> None:
    for row in range(len(games)):
        chances[row] = match_chance(games[row].table, side_of(games[row].table, seats[row]))


def play_out_with(network: MoveNetwork, deals: Array, positions: Array, actions: Array) -> Array:
    """float (actions, samples): the mover's chance to win the match once the round is played out.

    Each action is tried on every deal of its position. `deals` is shaped (positions, samples).
    """
    samples = deals.shape[1]
    games = take_records(deals.ravel(), (positions[:, None] * samples + np.arange(samples)).ravel())
    seats = games["table"]["turn"].astype(np.int64)
    rows = np.arange(len(games))
    choices = np.repeat(actions, samples)
    while len(rows := rows[: _step(games, rows, choices)]):
        choices = score_movers(network, games, rows).argmax(axis=1)
    chances = np.empty(len(games))
    _write_chances(games, seats, chances)
    return chances.reshape(-1, samples)
