"""Who sits where in an episode, and whose answer it waits for.

Every random choice comes from a stream that the seed and the match's number alone start, so the
single environment and the batch play the same episodes.
"""

from typing import Any, TypeAlias

import numpy as np

from dominoes_agents.bots.bot import NOT_A_BOT
from dominoes_agents.bots.kernels import choose_move
from dominoes_env.engine.compiler import inline, kernel
from dominoes_env.engine.sets import count_moves, pop_move
from dominoes_env.engine.state import Array, GameState
from dominoes_env.engine.streams import random_below, seed_stream
from dominoes_env.engine.table import action_of, side_of
from dominoes_env.engine.turns import moves_on_turn

ANY_SEAT = LEARNER = NO_MOVE = -1
IDLE_ACTION = 0
"""The one action that the mask shows once the episode is over, since trainers need one."""
_TICKETS = 2**31

LINEUP = np.dtype(
    [
        ("seat", np.int64),  # or ANY_SEAT
        ("opponents", np.int64),  # the pools' sizes; partners are numbered after opponents
        ("partners", np.int64),
        ("skip_forced", np.bool_),
    ],
    align=True,
)
SEATING = np.dtype(
    [
        ("seat", np.int64),
        # Tickets rather than indices, so that they stay valid when a pool is replaced.
        ("opponent_ticket", np.uint32),
        ("partner_ticket", np.uint32),
        ("waiting_for", np.int64),  # an agent's index, or LEARNER
        ("agent_seed", np.int64),  # for that agent's next answer
    ],
    align=True,
)
Lineup: TypeAlias = Any
Seating: TypeAlias = Any


@kernel
def take_seats(game: GameState, seating: Seating, lineup: Lineup) -> None:
    seed_stream(game.stream, game.seed, game.match, -1)
    drawn = random_below(game.stream, game.table.rules.players)
    seating.seat = drawn if lineup.seat == ANY_SEAT else lineup.seat
    seating.opponent_ticket = random_below(game.stream, _TICKETS)
    seating.partner_ticket = random_below(game.stream, _TICKETS)


@inline
def opponent_of(seating: Seating, lineup: Lineup) -> int:
    return int(seating.opponent_ticket % lineup.opponents) if lineup.opponents > 1 else 0


@inline
def _agent_on_turn(game: GameState, seating: Seating, lineup: Lineup) -> int:
    table = game.table
    if table.turn == seating.seat:
        return LEARNER
    if lineup.partners and side_of(table, table.turn) == side_of(table, seating.seat):
        return int(lineup.opponents + seating.partner_ticket % lineup.partners)
    return opponent_of(seating, lineup)


@inline
def next_move(game: GameState, seating: Seating, lineup: Lineup, bots: Array) -> int:
    """A bot's move or a forced one; or NO_MOVE, with `seating` saying whom to ask."""
    agent = seating.waiting_for = _agent_on_turn(game, seating, lineup)
    if agent == LEARNER and not lineup.skip_forced:
        return NO_MOVE
    if agent != LEARNER and bots[agent] != NOT_A_BOT:
        return choose_move(bots[agent], game.table, game.hands[game.table.turn], game.stream)
    moves = moves_on_turn(game)
    if count_moves(moves) == 1:
        return pop_move(moves)[0]
    if agent != LEARNER:
        seating.agent_seed = random_below(game.stream, _TICKETS)
    return NO_MOVE


@kernel
def seat_one_game(games: Array, seatings: Array, lineups: Array) -> None:
    take_seats(games[0], seatings[0], lineups[0])


@kernel
def next_action(games: Array, seatings: Array, lineups: Array, bots: Array) -> int:
    move = next_move(games[0], seatings[0], lineups[0], bots)
    return NO_MOVE if move == NO_MOVE else action_of(games[0].table, move)


@kernel
def opponent_of_one_game(seatings: Array, lineups: Array) -> int:
    return opponent_of(seatings[0], lineups[0])
