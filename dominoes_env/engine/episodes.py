"""Kernels for rewards and for the end of an episode, which every environment shares."""

from typing import Any, TypeAlias

import numpy as np

from dominoes_env.engine.state import BLOCKED, NOBODY, RUNNING, Table
from dominoes_env.engine.table import side_of
from dominoes_env.jit import Array, helper, inline

TASK = np.dtype([("single_round", np.bool_), ("pays_points", np.bool_)], align=True)
TaskState: TypeAlias = Any


@helper
def pay_side(table: Table, side: int, amount: float, rewards: Array) -> None:
    """Add `amount` to the reward of each seat of `side`. The other sides share its negative."""
    share = -amount / (table.rules.sides - 1)
    for seat in range(table.rules.players):
        rewards[seat] += amount if side_of(table, seat) == side else share


@helper
def _round_winner(table: Table) -> int:
    """Return the side that won the round, or NOBODY.

    Where points are earned in play, that is the one side with the most points from this round.
    """
    winner = side_of(table, table.winning_seat)
    if not (table.rules.count_ends or table.rules.all_pass or table.rules.opening_pass):
        return winner
    best, most = NOBODY, -1
    for side in range(table.rules.sides):
        total = table.earned[side] + table.points * (side == winner)
        if total >= most:
            best, most = side if total > most else NOBODY, total
    return best


@inline
def pay_move(table: Table, task: TaskState, rewards: Array) -> None:
    """Add each seat's reward for the move that was just made, and for any round that it ended."""
    if task.pays_points:
        if table.move_points:
            pay_side(table, side_of(table, table.mover), table.move_points * 1.0, rewards)
        if table.points:
            pay_side(table, side_of(table, table.winning_seat), table.points * 1.0, rewards)
    elif table.end != RUNNING:
        side = _round_winner(table) if task.single_round else table.match_winner
        if side != NOBODY:
            pay_side(table, side, 1.0, rewards)


@inline
def is_terminated(table: Table, task: TaskState) -> bool:
    """Return whether a finished episode is terminated, and not truncated by `max_rounds`."""
    return bool(task.single_round or table.match_winner != NOBODY)


@inline
def forfeit(table: Table, cost: float, rewards: Array) -> None:
    """End the match at the expense of the side on turn."""
    pay_side(table, side_of(table, table.turn), -cost, rewards)
    table.end, table.match_over = BLOCKED, True
