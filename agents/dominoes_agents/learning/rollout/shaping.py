"""Reward shaping: shows a user's function every move, and adds up what it pays for them.

A step of a rollout is a choice and all the forced moves after it. The function sees each of those,
so they are played again here, one at a time, on a copy of the games.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from dominoes_agents.driver import NO_MOVE
from dominoes_agents.networks.pytorch.devices import Records, TensorDevice
from dominoes_agents.support.user_code import name_of
from dominoes_agents.support.user_errors import blamed
from dominoes_env import Array, DominoesError, Rules
from dominoes_env.engine import (
    BLOCKED,
    NOBODY,
    RUNNING,
    action_of,
    count_moves,
    count_pips,
    halves,
    move_of,
    moves_on_turn,
    play,
    pop_move,
    side_of,
    start_next_round,
)
from dominoes_env.jit import for_each_row
from dominoes_env.rules import MOST_PLAYERS

_MOVE = np.dtype(
    [
        ("next_action", np.int64),  # the forced one that follows, or NO_MOVE
        ("action", np.int16),
        ("seat", np.int16),
        ("tile", np.int16, 2),
        ("points", np.int16),
        ("end", np.int16),
        ("round_winner", np.int16),  # a side, or NOBODY
        ("round_points", np.int16),
        ("scores", np.int16, MOST_PLAYERS),  # this and the next two are by seat
        ("pips_left", np.int16, MOST_PLAYERS),
        ("tiles_left", np.int16, MOST_PLAYERS),
        ("is_forced", np.bool_),
        ("match_over", np.bool_),
    ],
    align=True,
)
_GAMES_A_THREAD = 500


@for_each_row
def _play_one_move(
    index: int, games: Array, rows: Array, actions: Array, goes_on: bool, moves: Array
) -> None:
    """With `goes_on`, a round that ends is followed by the match's next one."""
    game, noted = games[rows[index]], moves[index]
    table, move = game.table, move_of(game.table, actions[index])
    noted.action, noted.seat = actions[index], table.turn
    noted.is_forced = count_moves(moves_on_turn(game)) == 1
    noted.tile[0], noted.tile[1] = halves(move)
    play(game, move)
    has_winner = table.end != RUNNING and table.winning_seat != NOBODY
    noted.round_winner = side_of(table, table.winning_seat) if has_winner else NOBODY
    noted.points, noted.round_points = table.move_points, table.points
    noted.end, noted.match_over = table.end, table.match_over
    for seat in range(table.rules.players):
        noted.scores[seat] = table.scores[side_of(table, seat)]
        noted.pips_left[seat] = count_pips(game.hands[seat])
        noted.tiles_left[seat] = table.hand_sizes[seat]
    if goes_on and table.end != RUNNING and not table.match_over:
        start_next_round(game)
    noted.next_action = NO_MOVE
    if table.end == RUNNING and count_moves(moves_on_turn(game)) == 1:
        noted.next_action = action_of(table, pop_move(moves_on_turn(game))[0])


class Step:
    """A batch of n moves, by any seats, as passed to a reward shaping function (`Config.shaping`).

    Every member except `rules` is a tensor on the device of the games. It describes the moment
    after the move and after any draws and passes that followed. A dimension of size `players` is
    indexed by seat.
    """

    def __init__(self, rules: Rules, moves: Records) -> None:
        self.rules = rules
        """The rules of all these moves. In a run on several tables, each table has separate
        calls."""
        self._moves = moves

    def __len__(self) -> int:
        return len(self._moves)

    def _numbers(self, field: str) -> Tensor:
        numbers: Tensor = self._moves[field]
        return (numbers[:, : self.rules.players] if numbers.ndim == 2 else numbers).long()

    @functools.cached_property
    def _seats(self) -> Tensor:
        return torch.arange(self.rules.players, device=self._moves.raw.device)

    @property
    def seat(self) -> Tensor:
        """int64 (n,): the seat that moved."""
        return self._numbers("seat")

    @property
    def mover(self) -> Tensor:
        """bool (n, players): true for the seat that moved."""
        return self._seats == self.seat[:, None]

    @property
    def mover_side(self) -> Tensor:
        """bool (n, players): true for the seat that moved, and for its partner."""
        return self._seats % self.rules.num_sides == self.seat[:, None] % self.rules.num_sides

    @property
    def action(self) -> Tensor:
        """int64 (n,): the action that was taken."""
        return self._numbers("action")

    @property
    def is_forced(self) -> Tensor:
        """bool (n,): whether the move was the only legal one."""
        return self._numbers("is_forced").bool()

    @property
    def tile(self) -> Tensor:
        """int64 (n, 2): the numbers on the tile's touching half and on the half left open."""
        return self._numbers("tile")

    @property
    def is_double(self) -> Tensor:
        """bool (n,): whether the tile is a double, with the same number on both halves."""
        return self.tile[:, 0] == self.tile[:, 1]

    @property
    def points(self) -> Tensor:
        """int64 (n,): the points that the mover's side scored during play, as in All Fives.

        The points for winning a round are in `round_points`.
        """
        return self._numbers("points")

    @property
    def round_over(self) -> Tensor:
        """bool (n,): whether the round has ended, in any way."""
        return self._numbers("end") != RUNNING

    @property
    def went_out(self) -> Tensor:
        """bool (n,): whether the seat that moved played its last tile."""
        return self.tiles_left.gather(1, self.seat[:, None])[:, 0] == 0

    @property
    def blocked(self) -> Tensor:
        """bool (n,): whether the round has ended because nobody can play."""
        return self._numbers("end") == BLOCKED

    @property
    def won_round(self) -> Tensor:
        """bool (n, players): true for each seat of the side that has just won the round."""
        return self._seats % self.rules.num_sides == self._numbers("round_winner")[:, None]

    @property
    def round_points(self) -> Tensor:
        """int64 (n,): the points that the round's winner scored for winning it, or 0."""
        return self._numbers("round_points")

    @property
    def match_over(self) -> Tensor:
        """bool (n,): whether the episode has ended."""
        return self._numbers("match_over").bool()

    @property
    def scores(self) -> Tensor:
        """int64 (n, players): the score of each seat's side."""
        return self._numbers("scores")

    @property
    def pips_left(self) -> Tensor:
        """int64 (n, players): the total number of pips on the tiles in each hand."""
        return self._numbers("pips_left")

    @property
    def tiles_left(self) -> Tensor:
        """int64 (n, players): the number of tiles in each hand."""
        return self._numbers("tiles_left")


Shaping = Callable[[Step], Any]


class Bonuses:
    """What a `shaping` function pays at one table."""

    def __init__(self, shaping: Shaping, rules: Rules, kernels: TensorDevice) -> None:
        self._shaping, self._rules, self._kernels = shaping, rules, kernels

    def of_choices(self, games: Records, rows: Tensor, actions: Tensor, goes_on: bool) -> Tensor:
        """float32 (rows, players): for an action in each of `games[rows]`, and the forced moves.

        With `goes_on`, those include any that open the match's next round. `games` stay unchanged.
        """
        kernels = self._kernels
        games, playing = kernels.take(games, rows), kernels.arange(len(rows))
        bonuses: Tensor = kernels.zeros((len(rows), self._rules.players), np.float32)
        while len(playing):
            moves = kernels.zeros(len(playing), _MOVE)
            launch = kernels.launcher(_play_one_move, len(playing), _GAMES_A_THREAD)
            launch(games, playing, actions.contiguous(), goes_on, moves)
            bonuses[playing] += self._ask(Step(self._rules, moves))
            forced = kernels.nonzero(moves["next_action"] != NO_MOVE)
            playing, actions = playing[forced], moves["next_action"][forced]
        if not bonuses.sum().isfinite():
            raise DominoesError(f"{name_of(self._shaping)} must return finite numbers")
        return bonuses

    @torch.no_grad()
    def _ask(self, step: Step) -> Tensor:
        name, shape = name_of(self._shaping), (len(step), self._rules.players)
        with blamed(f"{name}(step) failed"):
            bonus = self._shaping(step)
        if not isinstance(bonus, Tensor) or bonus.shape != shape:
            got = tuple(bonus.shape) if isinstance(bonus, Tensor) else type(bonus).__name__
            raise DominoesError(
                f"{name} must return a tensor of shape (moves, players) = {shape}, not {got}. "
                "To pay the side that moved, write amounts[:, None] * step.mover_side"
            )
        return bonus.to(self._kernels.place, torch.float32)
