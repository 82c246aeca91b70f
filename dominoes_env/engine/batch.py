"""The entry points behind `VectorEnv`."""

from typing import Any, NamedTuple

import numpy as np

from dominoes_env.engine.bits import widen
from dominoes_env.engine.compiler import helper, inline, kernel
from dominoes_env.engine.deal import start_match, start_next_round
from dominoes_env.engine.episodes import TaskState, is_terminated, pay_move
from dominoes_env.engine.observation import observe
from dominoes_env.engine.sets import Moves, count_moves, pop_move
from dominoes_env.engine.state import RUNNING, Array, GameState
from dominoes_env.engine.streams import STREAM, seed_stream
from dominoes_env.engine.table import action_of, is_among, move_of
from dominoes_env.engine.threads import for_each_row
from dominoes_env.engine.turns import moves_on_turn, play, play_forced_moves, random_move

# Kept apart from the games, so that checking and sampling actions need not fetch those.
CHOICE = np.dtype([("moves", np.int64, 4), ("stream", STREAM)], align=True)


class Batch(NamedTuple):
    """What `VectorEnv` returns. The next `step` or `reset` overwrites these arrays."""

    observation: Array
    """int8 (num_envs, size), for the seat on turn."""
    action_mask: Array
    """int8 (num_envs, actions)."""
    player: Array
    """int8 (num_envs,): the seat on turn."""
    rewards: Array
    """float32 (num_envs, players): what the step earned each seat."""
    terminated: Array
    """bool (num_envs,): the step ended an episode; the observation is from the next one."""
    truncated: Array
    """bool (num_envs,): the same, for a match that reached `max_rounds`."""

    def copy(self) -> "Batch":
        """A batch with arrays of its own, which no step overwrites."""
        return Batch(*(array.copy() for array in self))


@helper
def _start_episode(game: GameState, skip_forced: bool) -> None:
    table = game.table
    start_match(game, game.match)
    if skip_forced:
        play_forced_moves(game)
        # What happens before an episode's first choice has no step of its own to carry its reward.
        if (
            table.end != RUNNING
            or table.scores[0] | table.scores[1] | table.scores[2] | table.scores[3]
        ):
            start_match(game, game.match)


@helper
def _take_position(game: GameState, start: GameState) -> None:
    game.table = start.table
    for seat in range(len(game.hands)):
        game.hands[seat] = start.hands[seat]
    for place in range(len(game.deck)):
        game.deck[place] = start.deck[place]


@inline
def _play_on(
    game: GameState, move: int, task: TaskState, skip_forced: bool, rewards: Array
) -> None:
    table = game.table
    while True:
        play(game, move)
        pay_move(table, task, rewards)
        if table.match_over:
            return
        if table.end != RUNNING:
            start_next_round(game)
        if not skip_forced or count_moves(moves_on_turn(game)) > 1:
            return
        move, _ = pop_move(moves_on_turn(game))


@inline
def _moves_in(choice: Any) -> Moves:
    return choice.moves[0], choice.moves[1], choice.moves[2], choice.moves[3]


@for_each_row
def step(
    row: int,
    games: Array,
    choices: Array,
    actions: Array,
    starts: Array,
    restart: bool,
    tasks: Array,
    skip_forced: bool,
    offsets: Array,
    out: Batch,
) -> None:
    """Take a legal action; or with no actions at all, start the match that the game names.

    If there are `starts`, an episode begins at the position that they hold for its row. Without
    `restart`, a game that has ended stays as it is.
    """
    game, choice, task = games[row], choices[row], tasks[0]
    table = game.table
    for seat in range(table.rules.players):
        out.rewards[row, seat] = 0
    if len(actions) and table.match_over:
        return
    out.terminated[row] = out.truncated[row] = False
    if len(actions):
        _play_on(game, move_of(table, actions[row]), task, skip_forced, out.rewards[row])
    else:
        seed_stream(choice.stream, game.seed, game.match, -1)
        game.stream = choice.stream
    if len(actions) and table.match_over:
        out.terminated[row] = is_terminated(table, task)
        out.truncated[row] = not out.terminated[row]
        game.match += len(games)
        if not restart:
            return
    if table.match_over or not len(actions):
        if len(starts):
            _take_position(game, starts[row])
        else:
            _start_episode(game, skip_forced)
    out.player[row] = table.turn
    choice.moves[0], choice.moves[1], choice.moves[2], choice.moves[3] = moves_on_turn(game)
    observe(game, widen(table.turn), offsets[0], out.observation[row], out.action_mask[row])


@kernel
def first_illegal(games: Array, choices: Array, actions: Array) -> int:
    """The first row with an illegal action, or the number of games."""
    for row in range(len(games)):
        legal = is_among(games[0].table, _moves_in(choices[row]), actions[row])
        if not legal and not games[row].table.match_over:
            return row
    return len(games)


@for_each_row
def sample(row: int, games: Array, choices: Array, actions: Array) -> None:
    choice = choices[row]
    actions[row] = action_of(games[0].table, random_move(_moves_in(choice), choice.stream))
