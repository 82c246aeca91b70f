"""The kernels behind `VectorEnv`, and the `Batch` that they fill."""

import copy
from typing import Any, NamedTuple

import numpy as np

from dominoes_env.engine.deal import start_match, start_next_round
from dominoes_env.engine.episodes import TaskState, is_terminated, pay_move
from dominoes_env.engine.observation import Shape, add_history, by_shape, write_seat
from dominoes_env.engine.sets import Moves, count_moves, nth_place, pop_move
from dominoes_env.engine.state import GAME, RUNNING, GameState
from dominoes_env.engine.streams import STREAM, random_below, seed_stream
from dominoes_env.engine.table import ACTION_AT, PLACE_OF_ACTION, move_of
from dominoes_env.engine.turns import follow_move, make_move, moves_on_turn, play_forced_moves
from dominoes_env.jit import Array, for_each_row, helper, inline, lowest_bit, widen
from dominoes_env.jit.devices import Buffer
from dominoes_env.jit.intrinsics import (
    copy_record,
    fetch_add,
    keep_lowest,
    load_word,
    prefetch,
    store_word,
)
from dominoes_env.rules import MOST_PLAYERS

# Kept apart from the games, so that checking and sampling actions need not fetch those.
CHOICE = np.dtype(
    [
        ("moves", np.int64, 4),
        ("stream", STREAM),
        ("last_scores", np.int16, MOST_PLAYERS),  # with which the game's last episode ended
    ],
    align=True,
)
BLOCK = 32
"""The `size` of a block of games on the CPU, where one call of a kernel here takes a block."""
WAIT = -1
"""In place of an action: the game stays as it is."""
_GAME_BYTES, _BUSY_CACHE_LINES = GAME.itemsize, 6
_LINES_BEFORE_HISTORY = 8  # at most, in an observation


class Batch(NamedTuple):
    """The named tuple that `reset` and `step` return in `VectorEnv` and `TensorEnv`.

    Its fields are NumPy arrays from `VectorEnv`, and torch tensors from `TensorEnv`. Later steps do
    not change them, unless the environment was created with `copy=False`.
    """

    observation: Buffer
    """int8 (num_envs, observation size): the observation of the seat that acts next."""
    action_mask: Buffer
    """int8 (num_envs, actions): 1 for each legal action of that seat, and 0 for the others."""
    player: Buffer
    """int8 (num_envs,): the seat that acts next."""
    rewards: Buffer
    """float32 (num_envs, players): each seat's reward for this step, indexed by seat."""
    terminated: Buffer
    """bool (num_envs,): whether this step ended an episode. If so, `observation`, `action_mask` and
    `player` already belong to the next episode."""
    truncated: Buffer
    """bool (num_envs,): whether this step cut a match short at `max_rounds`. The next episode then
    starts in the same way."""

    def copy(self) -> "Batch":
        """Return a batch with copies of the arrays, which no later step overwrites."""
        return Batch(*(copy.deepcopy(array) for array in self))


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
    copy_record(game.table, start.table)
    for seat in range(len(game.hands)):
        game.hands[seat] = start.hands[seat]
    for place in range(len(game.deck)):
        game.deck[place] = start.deck[place]


@inline
def _play_on(game: GameState, task: TaskState, skip_forced: bool, rewards: Array) -> None:
    table = game.table
    while True:
        follow_move(game)
        pay_move(table, task, rewards)
        if table.match_over:
            return
        if table.end != RUNNING:
            start_next_round(game)
        if not skip_forced or count_moves(moves_on_turn(game)) > 1:
            return
        make_move(game, pop_move(moves_on_turn(game))[0])


@inline
def _moves_in(choice: Any) -> Moves:
    return choice.moves[0], choice.moves[1], choice.moves[2], choice.moves[3]


@inline
def _note_moves(game: GameState, choice: Any) -> int:
    moves = moves_on_turn(game)
    choice.moves[0], choice.moves[1], choice.moves[2], choice.moves[3] = moves
    return count_moves(moves)


@inline
def _rows_of(block: int, size: int, count: int) -> tuple[int, int]:
    return block * size, min((block + 1) * size, count)


@inline
def _is_choice(choice: Any, suits: int, action: int) -> bool:
    """Whether an action, which can be any number at all, is among a game's legal moves."""
    if not 0 <= action < 2 * suits * suits:
        return False
    place = PLACE_OF_ACTION[suits, action]
    return bool(choice.moves[place >> 6] >> (place & 63) & 1)


@inline
def _first_illegal(first: int, stop: int, games: Array, choices: Array, actions: Array) -> int:
    """Return the first of these rows with an illegal action, or else `stop`."""
    suits = games[0].table.rules.suits
    for row in range(first, stop):
        if not _is_choice(choices[row], suits, actions[row]) and not games[row].table.match_over:
            return row
    return stop


@inline
def _fetch_outputs(out: Batch, row: int) -> None:
    """New arrays are seldom in the cache, and the moves hide the wait for them."""
    for line in range(min((out.observation.shape[1] + 63) >> 6, _LINES_BEFORE_HISTORY)):
        prefetch(out.observation[row], 64 * line)
    prefetch(out.action_mask[row], 0)


@by_shape
@inline
def _show(shape: Shape, first: int, stop: int, games: Array, choices: Array, out: Batch) -> None:
    for row in range(first, stop):
        game, moves = games[row], _moves_in(choices[row])
        if not game.table.match_over:
            seat = out.player[row] = widen(game.table.turn)
            observation, mask = out.observation[row], out.action_mask[row]
            write_seat(shape, game.table, seat, game.hands[seat], moves, observation, mask)


@for_each_row
def step(
    block: int,
    size: int,
    games: Array,
    choices: Array,
    actions: Array,
    starts: Array,
    restart: bool,
    tasks: Array,
    skip_forced: bool,
    illegal: Array,
    out: Batch,
) -> None:
    """Take legal actions; or with no actions at all, start the matches that the games name.

    If there are `starts`, an episode begins at the position that they hold for its row. Without
    `restart`, a game that has ended stays as it is.

    A batch of one block can save the call of `check`: if `illegal` is not empty, it gets the first
    row with an illegal action, or else the number of games. In the first case nothing is played.
    """
    (first, stop), task, is_reset = _rows_of(block, size, len(games)), tasks[0], len(actions) == 0
    if len(illegal):
        illegal[0] = _first_illegal(first, stop, games, choices, actions)
        if illegal[0] < stop:
            return
    for place in range((stop - first) * out.rewards.shape[1]):
        out.rewards[first, place] = 0  # and on through the block's other rows
    # One bit for each row whose move leads to a draw, a pass, a payment or a deal. With those set
    # aside, the loops over all rows have no branch to mispredict.
    eventful, pays_points = is_reset * ((1 << stop - first) - 1), widen(task.pays_points)
    for row in range(stop if is_reset else first, stop):
        game, table = games[row], games[row].table
        for line in range(_BUSY_CACHE_LINES):
            prefetch(game, 4 * _GAME_BYTES + 64 * line)
        if not table.match_over:
            _fetch_outputs(out, row)
            out.terminated[row] = out.truncated[row] = False
            if actions[row] == WAIT:
                continue
            make_move(game, move_of(table, actions[row]))
            is_stuck = _note_moves(game, choices[row]) <= skip_forced
            gains = (game.hands[table.mover] == 0) | table.end | table.move_points * pays_points
            eventful |= (is_stuck | gains != 0) << row - first
    while eventful:
        row, eventful = first + lowest_bit(eventful), eventful & (eventful - 1)
        game, choice, table = games[row], choices[row], games[row].table
        if is_reset:
            seed_stream(choice.stream, game.seed, game.match, -1)
            game.stream = choice.stream
        else:
            _play_on(game, task, skip_forced, out.rewards[row])
        has_ended = table.match_over and not is_reset
        out.terminated[row] = has_ended and is_terminated(table, task)
        out.truncated[row] = has_ended and not out.terminated[row]
        game.match += len(games) * has_ended
        for side in range(MOST_PLAYERS * has_ended):
            choice.last_scores[side] = table.scores[side]
        if is_reset or (has_ended and restart):
            if len(starts):
                _take_position(game, starts[row])
            else:
                _start_episode(game, skip_forced)
        if not table.match_over:
            _note_moves(game, choice)
    _show(games[first].table, (first, stop, games, choices, out))


@inline
def _copy_row(source: Array, target: Array, row: int) -> None:
    given, out = source[row], target[row]
    for place in range(len(out) >> 3):
        store_word(out, 8 * place, load_word(given, 8 * place))
    for place in range(len(out) & ~7, len(out)):
        out[place] = given[place]


@for_each_row
def show_finished(block: int, games: Array, last: Batch, out: Batch) -> None:
    """Fill the rows of `out` that `step` skips: those of playouts that have ended and stay so."""
    first, stop = _rows_of(block, BLOCK, len(games))
    for row in range(first, stop):
        if games[row].table.match_over:
            out.player[row], out.terminated[row], out.truncated[row] = last.player[row], True, False
            _copy_row(last.observation, out.observation, row)
            _copy_row(last.action_mask, out.action_mask, row)


@for_each_row
def show_history(row: int, games: Array, offsets: Array, observations: Array) -> None:
    table = games[row].table
    if not table.match_over:
        add_history(table, table.turn, games[row].deck, offsets[0], observations[row])


@for_each_row
def check(
    block: int, size: int, games: Array, choices: Array, actions: Array, illegal: Array
) -> None:
    """Lower `illegal[0]` to the first row with an illegal action."""
    first, stop = _rows_of(block, size, len(actions))
    row = _first_illegal(first, stop, games, choices, actions)
    if row < stop:
        keep_lowest(illegal, row)


@for_each_row
def drop_illegal(
    row: int, games: Array, choices: Array, actions: Array, kept: Array, count: Array
) -> None:
    """Copy the actions to `kept`, but WAIT for each illegal one, and add those to `count[0]`."""
    if _is_choice(choices[row], games[0].table.rules.suits, actions[row]):
        kept[row] = actions[row]
    else:
        kept[row] = WAIT
        fetch_add(count, 1)


@for_each_row
def sample(block: int, size: int, games: Array, choices: Array, actions: Array) -> None:
    (first, stop), rules = _rows_of(block, size, len(actions)), games[0].table.rules
    for row in range(first, stop):  # a loop of its own, so that several rows overlap in time
        actions[row] = random_below(choices[row].stream, count_moves(_moves_in(choices[row])))
    action_at = ACTION_AT[rules.suits]
    for row in range(first, stop):
        actions[row] = action_at[nth_place(_moves_in(choices[row]), actions[row])]
