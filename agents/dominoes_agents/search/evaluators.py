"""Provides evaluators, which value a move on one deal by playing the round on."""

import functools
from collections.abc import Sequence

import numpy as np

from dominoes_agents.bots.kernels import COUNTER, choose_move
from dominoes_agents.core.win_chances import strengths_for, win_chance, win_chances
from dominoes_agents.networks.playouts import playout_values
from dominoes_agents.search.player_model import PlayerModel
from dominoes_env import Array, Rules
from dominoes_env.engine import RUNNING, move_of, play, side_of
from dominoes_env.jit import for_each_row, local_copy, resolve_threads, take_records
from dominoes_env.match.view import views_of


class Evaluator:
    """The base class. `named_weights` has the arrays of any network that it uses."""

    named_weights: Sequence[tuple[str, Array]] = ()

    def chances(self, deals: Array, chosen: Array, actions: Array) -> Array:
        """Return the mover's win probability after each action, on its deal in `deals[chosen]`."""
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
        self._rules = rules
        self._threads = resolve_threads(threads)

    def chances(self, deals: Array, chosen: Array, actions: Array) -> Array:
        chances = np.empty(len(chosen))
        strengths = strengths_for(self._rules)
        _finish_round(len(chosen), self._threads, deals, chosen, actions, strengths, chances)
        return chances


class ModelPlayouts(Evaluator):
    """A model of the players plays every seat to the round's end."""

    def __init__(self, model: PlayerModel) -> None:
        self._model = model

    def chances(self, deals: Array, chosen: Array, actions: Array) -> Array:
        games = take_records(deals, chosen)
        chances_by_score = functools.partial(win_chances, self._model.rules)
        return np.asarray(playout_values(games, actions, self._choose, chances_by_score))

    def _choose(self, games: Array, rows: Array, searchers: Array) -> Array:
        return self._model.moves(views_of(self._model.rules, games, rows), searchers)
