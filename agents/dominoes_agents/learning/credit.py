"""Turns rewards by seat into a return for each decision."""

import numpy as np

from dominoes_env import Array


def lambda_returns(seats: Array, values: Array, rewards: Array, ends: Array, decay: float) -> Array:
    """The TD(λ) return of every decision, or NaN where its outcome lies beyond the rollout.

    A seat's decision answers for all that the seat earns until its own next decision, whoever
    moves in between, and then follows on from that one.

    `seats`, `values` and `ends` are (steps, games): who decided, the critic's value for that seat,
    and whether the step closed the account. `rewards` is (steps, games, players).
    """
    steps, games, players = rewards.shape
    rows = np.arange(games)
    returns = np.empty((steps, games), np.float32)
    ahead = np.full((games, players), np.nan, np.float32)
    for step in reversed(range(steps)):
        ahead[ends[step]] = 0
        ahead += rewards[step]
        outcome = returns[step] = ahead[rows, seats[step]]
        followed = np.where(np.isnan(outcome), values[step], outcome)
        ahead[rows, seats[step]] = (1 - decay) * values[step] + decay * followed
    return returns
