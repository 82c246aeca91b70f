"""The kernels behind `OneSeatVectorEnv`."""

from typing import Any, NamedTuple

import numpy as np
from numba import prange

from dominoes_agents.one_seat.turns import (
    IDLE_ACTION,
    LEARNER,
    NO_MOVE,
    SEATING,
    next_move,
    opponent_of,
    take_seats,
)
from dominoes_env.engine.bits import widen
from dominoes_env.engine.compiler import inline, kernel, parallel_kernel
from dominoes_env.engine.deal import start_match, start_next_round
from dominoes_env.engine.episodes import is_terminated, pay_round, pay_side
from dominoes_env.engine.observation import observe
from dominoes_env.engine.scoring import match_is_over
from dominoes_env.engine.state import BLOCKED, RUNNING, Array, GameState
from dominoes_env.engine.table import is_legal, move_of, side_of
from dominoes_env.engine.turns import play
from dominoes_env.rules import MOST_PLAYERS

EPISODE = np.dtype(
    [
        ("seating", SEATING),
        ("owed", np.float64, MOST_PLAYERS),  # earned since the last step that paid
        ("steps", np.int64),
        ("just_dealt", np.bool_),
        ("forfeited", np.bool_),
        ("end_shown", np.bool_),
    ],
    align=True,
)


class Setup(NamedTuple):
    """What all games share. The arrays but `bots` hold one record."""

    lineup: Array
    bots: Array
    task: Array
    offsets: Array
    forfeit_cost: float
    most_steps: int


class Shown(NamedTuple):
    """What a step returns, one row a game."""

    observation: Array
    action_mask: Array
    reward: Array
    terminated: Array
    truncated: Array
    seat: Array
    opponent: Array


@inline
def _start_episode(game: GameState, episode: Any, setup: Setup, match: int) -> None:
    start_match(game, match)
    take_seats(game, episode.seating, setup.lineup[0])
    for seat in range(MOST_PLAYERS):
        episode.owed[seat] = 0
    episode.steps = 0
    episode.just_dealt, episode.forfeited, episode.end_shown = True, False, False


@inline
def _play(game: GameState, episode: Any, setup: Setup, move: int) -> None:
    """Make a move and deal again when due, so that a round stays ended only with its episode."""
    play(game, move)
    if game.table.end != RUNNING:
        pay_round(game.table, setup.task[0], episode.owed)
        if not match_is_over(game.table):
            start_next_round(game)


@inline
def _is_illegal(game: GameState, action: int) -> bool:
    table = game.table
    return table.end == RUNNING and not is_legal(table, game.hands[table.turn], action)


@inline
def _play_bots(game: GameState, episode: Any, setup: Setup) -> None:
    while game.table.end == RUNNING:
        move = next_move(game, episode.seating, setup.lineup[0], setup.bots)
        if move == NO_MOVE:
            return
        _play(game, episode, setup, move)
    episode.seating.waiting_for = LEARNER


@inline
def _show(game: GameState, episode: Any, setup: Setup, out: Shown, row: int) -> None:
    """Write one row of `out`. A new episode keeps its reward and its end for its first step."""
    table, seat, mask = game.table, episode.seating.seat, out.action_mask[row]
    observe(game, seat, setup.offsets[0], out.observation[row], mask)
    out.seat[row], out.opponent[row] = seat, opponent_of(episode.seating, setup.lineup[0])
    out.reward[row], out.terminated[row], out.truncated[row] = 0, False, False
    if table.end != RUNNING:
        mask[IDLE_ACTION] = 1
    if episode.just_dealt:
        episode.just_dealt = False
        return
    out.reward[row], episode.owed[seat] = episode.owed[seat], 0
    if table.end != RUNNING:
        out.terminated[row] = episode.forfeited or is_terminated(table, setup.task[0])
        out.truncated[row], episode.end_shown = not out.terminated[row], True
    episode.steps += 1
    if episode.steps == setup.most_steps:
        out.truncated[row] = episode.end_shown = True


@kernel
def first_illegal(games: Array, episodes: Array, actions: Array) -> int:
    """The first row with an illegal action, or the number of games."""
    for row in range(len(games)):
        if not episodes[row].end_shown and _is_illegal(games[row], actions[row]):
            return row
    return len(games)


@kernel
def advance(
    games: Array, episodes: Array, setup: Setup, out: Shown, rows: Array, actions: Array
) -> int:
    """Take an action in each of `rows` and play on. Return how many then wait for an agent.

    The others have come back to the learner, and are written to `out`.
    """
    waiting = 0
    for index in range(len(rows)):
        row, action = rows[index], actions[index]
        game, episode = games[row], episodes[row]
        table = game.table
        if episode.end_shown:
            _start_episode(game, episode, setup, game.match + len(games))
        elif _is_illegal(game, action):
            pay_side(table, side_of(table, table.turn), -setup.forfeit_cost, episode.owed)
            table.end, episode.forfeited = BLOCKED, True
        elif table.end == RUNNING:
            _play(game, episode, setup, move_of(table, action))
        _play_bots(game, episode, setup)
        if episode.seating.waiting_for == LEARNER:
            _show(game, episode, setup, out, row)
        else:
            waiting += 1
    return waiting


@parallel_kernel
def advance_in_parallel(
    threads: int,
    games: Array,
    episodes: Array,
    setup: Setup,
    out: Shown,
    rows: Array,
    actions: Array,
) -> int:
    waiting = 0
    for thread in prange(threads):
        first = len(rows) * widen(thread) // threads
        stop = len(rows) * (widen(thread) + 1) // threads
        waiting += advance(games, episodes, setup, out, rows[first:stop], actions[first:stop])
    return waiting
