"""Evaluators, which say what a move is worth on one deal by playing the round on."""

import itertools
import math
from collections.abc import Callable, Sequence

import numpy as np

from dominoes_agents.bots.kernels import COUNTER, choose_move
from dominoes_agents.search.player_model import PlayerModel
from dominoes_agents.win_chances import strengths_for, win_chance, win_chances
from dominoes_env import Array, Rules
from dominoes_env.engine.api import (
    RUNNING,
    for_each_row,
    kernel,
    local_copy,
    move_of,
    play,
    play_forced_moves,
    resolve_threads,
    side_of,
    take_records,
)
from dominoes_env.view import views_of


class Evaluator:
    named_weights: Sequence[tuple[str, Array]] = ()

    def chances(self, deals: Array, chosen: Array, actions: Array) -> Array:
        """The mover's chance to win the match after each action, on its deal in `deals[chosen]`."""
        raise NotImplementedError


@for_each_row
def _finish_round(
    row: int, deals: Array, chosen: Array, actions: Array, strengths: Array, chances: Array
) -> None:
    game = local_copy(deals[chosen[row]])
    table = game.table
    side, move = side_of(table, table.turn), move_of(table, actions[row])
    play(game, move)
    while table.end == RUNNING:
        play(game, choose_move(COUNTER, table, game.hands[table.turn], game.stream))
    chances[row] = win_chance(table, side, strengths)


class CounterPlayouts(Evaluator):
    """`counter` plays every seat to the round's end, in one kernel."""

    def __init__(self, rules: Rules, threads: int | None = 1) -> None:
        self._rules, self._threads = rules, resolve_threads(threads)

    def chances(self, deals: Array, chosen: Array, actions: Array) -> Array:
        chances = np.empty(len(chosen))
        _finish_round(
            len(chosen), self._threads, deals, chosen, actions, strengths_for(self._rules), chances
        )
        return chances


@kernel
def _play_to_choices(games: Array, rows: Array, actions: Array, seats: Array, cut: bool) -> int:
    """Play on to each game's next choice. Keep the rows that go on, and return how many."""
    going = 0
    for index in range(len(rows)):
        game, seat = games[rows[index]], seats[rows[index]]
        play(game, move_of(game.table, actions[index]))
        play_forced_moves(game)
        is_own = side_of(game.table, game.table.turn) == side_of(game.table, seat)
        rows[going] = rows[index]
        going += game.table.end == RUNNING and not (cut and is_own)
    return going


def play_in_step(
    rules: Rules,
    games: Array,
    actions: Array,
    choose: Callable[[Array, Array, Array], Array],
    choices: float = math.inf,
) -> Array:
    """Play the games on together, so that `choose(games, rows, movers)` decides for all at once.

    After so many `choices`, a game stops as soon as the first mover's side has one. Return that
    mover's chances, going by the scores.
    """
    rows, seats = np.arange(len(games)), games["table"]["turn"].astype(np.int64)
    for made in itertools.count():
        if not len(rows := rows[: _play_to_choices(games, rows, actions, seats, made >= choices)]):
            break
        actions = choose(games, rows, seats[rows])
    return np.asarray(win_chances(rules, games)[np.arange(len(games)), seats])


class ModelPlayouts(Evaluator):
    """A model of the players plays every seat to the round's end."""

    def __init__(self, model: PlayerModel) -> None:
        self._model = model

    def chances(self, deals: Array, chosen: Array, actions: Array) -> Array:
        return play_in_step(self._model.rules, take_records(deals, chosen), actions, self._choose)

    def _choose(self, games: Array, rows: Array, searchers: Array) -> Array:
        return self._model.moves(views_of(self._model.rules, games, rows), searchers)
