"""Follows each seat from one of its decisions to its next, whoever moves in between.

Arrays are shaped (steps, games): `seats` says who decided, and `ends` whether the step closed an
account or an episode. `rewards` is (steps, games, players).
"""

import numpy as np

from dominoes_env import Array
from dominoes_env.jit import kernel

DONE, BEYOND = -1, -2
"""In place of a next decision: the episode ended first, or the rollout did."""


@kernel
def _write_returns(
    seats: Array, values: Array, rewards: Array, ends: Array, decay: float, returns: Array
) -> None:
    steps, games, players = rewards.shape
    for game in range(games):
        for seat in range(players):
            ahead = np.nan
            for step in range(steps - 1, -1, -1):
                ahead = rewards[step, game, seat] + (0.0 if ends[step, game] else ahead)
                if seats[step, game] == seat:
                    returns[step, game], value = ahead, values[step, game]
                    ahead = value + (0.0 if np.isnan(ahead) else decay * (ahead - value))


def lambda_returns(seats: Array, values: Array, rewards: Array, ends: Array, decay: float) -> Array:
    """The TD(λ) return of every decision, or NaN where its outcome lies beyond the rollout.

    A decision answers for all that its seat earns until its next one, and then follows on from
    that. `values` are the critic's, for the seat that decided.
    """
    returns = np.empty(seats.shape, np.float32)
    _write_returns(seats, values, rewards, ends, float(decay), returns)
    return returns


def is_complete(seats: Array, ends: Array) -> Array:
    """Whether the rollout has each decision's next one, or the end of its episode."""
    to_come = np.bitwise_or.accumulate((1 << seats)[::-1])[::-1]
    complete: Array = np.logical_or.accumulate(ends[::-1])[::-1]
    complete[:-1] |= (to_come[1:] >> seats[:-1] & 1).astype(bool)
    return complete


def transitions(seats: Array, rewards: Array, ends: Array) -> tuple[Array, Array]:
    """What each decision's seat was paid until its next one, and the step of that."""
    steps, games, players = rewards.shape
    paid, following = np.empty(seats.shape, np.float32), np.empty(seats.shape, np.int64)
    owed, upcoming = np.zeros((games, players), np.float32), np.full((games, players), BEYOND)
    for step in reversed(range(steps)):
        owed[ends[step]], upcoming[ends[step]] = 0, DONE
        owed += rewards[step]
        movers = np.arange(games), seats[step]
        paid[step], following[step] = owed[movers], upcoming[movers]
        owed[movers], upcoming[movers] = 0, step
    return paid, following
