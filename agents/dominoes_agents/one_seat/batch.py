"""The kernels that step the games of `OneSeatVectorEnv`."""

from typing import Any, NamedTuple

import numpy as np

from dominoes_agents.driver import NO_MOVE, can_go_on, next_move
from dominoes_agents.one_seat.pools import draw_seats
from dominoes_env import Array
from dominoes_env.engine import (
    GameState,
    forfeit,
    is_legal,
    is_terminated,
    observe,
    pay_move,
    play,
    start_match,
)
from dominoes_env.envs.parallel import IDLE_ACTION
from dominoes_env.jit import for_each_row, inline, kernel
from dominoes_env.rules import MOST_PLAYERS

EPISODE = np.dtype(
    [
        ("pending_rewards", np.float64, MOST_PLAYERS),  # rewards that no step has returned yet
        ("steps", np.int64),  # observations returned so far, with the episode's first
        ("forfeited", np.bool_),
        ("end_shown", np.bool_),  # a step has returned `terminated` or `truncated`
    ],
    align=True,
)


class StepResults(NamedTuple):
    """What a step returns, one row a game."""

    observation: Array
    action_mask: Array
    reward: Array
    terminated: Array
    truncated: Array
    seat: Array
    opponent: Array


class Episodes(NamedTuple):
    """All that a step works on: arrays with a row for each game, then what all games share."""

    games: Array
    progress: Array
    seatings: Array
    drawn: Array
    choices: Array
    agents: Array
    task: Array
    offsets: Array
    skip_forced: bool
    forfeit_cost: float
    most_steps: int


@inline
def _show(game: GameState, episode: Any, batch: Episodes, out: StepResults, row: int) -> None:
    """Write one row of `out`. A new episode keeps its reward and its end for its first step."""
    table, seat = game.table, batch.drawn[row].seat
    out.seat[row], out.opponent[row] = seat, batch.drawn[row].opponent
    observe(game, seat, batch.offsets[0], out.observation[row], out.action_mask[row])
    if table.match_over:
        out.action_mask[row, IDLE_ACTION] = 1
    if episode.steps:
        out.reward[row], episode.pending_rewards[seat] = episode.pending_rewards[seat], 0
        terminated = table.match_over and (episode.forfeited or is_terminated(table, batch.task[0]))
        truncated = (table.match_over and not terminated) or episode.steps == batch.most_steps
        out.terminated[row], out.truncated[row] = terminated, truncated
        episode.end_shown = terminated or truncated
    episode.steps += 1


@kernel
def first_illegal(games: Array, progress: Array, actions: Array) -> int:
    """Return the first row with an illegal action, or else the number of games."""
    for row in range(len(games)):
        ignored = progress[row].end_shown or games[row].table.match_over
        if not (ignored or is_legal(games[row], actions[row])):
            return row
    return len(games)


@for_each_row
def advance(row: int, batch: Episodes, out: StepResults, actions: Array, restart: bool) -> None:
    """Take the learner's action, if `actions` has any, and play the bots' moves.

    The game's row of `out` is written unless an agent in Python is to move. With `restart`, a game
    whose end has been shown starts its next episode instead of taking an action.
    """
    game, episode, seating = batch.games[row], batch.progress[row], batch.seatings[row]
    if restart and episode.end_shown:
        start_match(game, game.match + len(batch.games))
        draw_seats(game, seating, batch.drawn[row], batch.choices[0])
        for seat in range(MOST_PLAYERS):
            episode.pending_rewards[seat] = 0
        episode.steps, episode.forfeited, episode.end_shown = 0, False, False
    elif len(actions) and is_legal(game, actions[row]):
        seating.answer = actions[row]
    elif len(actions) and not game.table.match_over:
        forfeit(game.table, batch.forfeit_cost, episode.pending_rewards)
        episode.forfeited = True
    elif not (len(actions) or can_go_on(seating)):
        return
    while True:
        move = next_move(game, seating, batch.agents, batch.skip_forced)
        if move == NO_MOVE:
            break
        play(game, move)
        pay_move(game.table, batch.task[0], episode.pending_rewards)
    if seating.waiting_for < 0:
        _show(game, episode, batch, out, row)
