"""The record of each step of a rollout, and the kernels that follow a seat from step to step.

A rollout's steps lie in one array, all games' first steps before their second ones. A step's index
there is its *place*. A seat's decision earns all that the seat is paid until its next decision,
whoever moves in between.
"""

import numpy as np

from dominoes_agents.networks.pytorch.devices import Records, TensorDevice
from dominoes_env import Array
from dominoes_env.jit import for_each_row
from dominoes_env.rules import MOST_PLAYERS

STEP = np.dtype(
    [
        # What happened.
        ("episode", np.int64),
        ("action", np.int64),
        ("rewards", np.float32, MOST_PLAYERS),  # by seat
        ("chance", np.float32),  # the action's probability, if the learner drew it
        ("seat", np.int8),  # who moved, or NOBODY if the game waited
        ("is_learners", np.bool_),
        ("ends_returns", np.bool_),  # no earlier decision earns what follows this step
        ("ends_episode", np.bool_),
        # What `link_decisions` finds for the seat that moved.
        ("following", np.int64),  # the place of its next decision, or where it has none this one
        ("paid", np.float32),  # until then
        ("done", np.bool_),  # its episode ended first
        ("is_complete", np.bool_),  # the rollout has its next decision, or the end of its episode
        # The critic's value, and what `write_returns` makes of it.
        ("value", np.float32),
        ("returns", np.float32),
    ],
    align=True,
)
_GAMES_A_THREAD = 256


@for_each_row
def _link_decisions(game: int, games: int, players: int, steps: Array) -> None:
    for seat in range(players):
        paid, following, done = np.float32(0), -1, False
        for place in range(len(steps) - games + game, -1, -games):
            step = steps[place]
            if step.ends_episode:
                paid, following, done = np.float32(0), -1, True
            paid += step.rewards[seat]
            if step.seat == seat:
                step.paid, step.done, step.is_complete = paid, done, done or following >= 0
                step.following = following if following >= 0 else place
                paid, following, done = np.float32(0), place, False


def link_decisions(kernels: TensorDevice, steps: Records, games: int, players: int) -> None:
    """Fill in each step's `following`, `paid`, `done` and `is_complete`."""
    kernels.run(_link_decisions, games, games, players, steps, rows_a_thread=_GAMES_A_THREAD)


@for_each_row
def _write_returns(game: int, games: int, players: int, decay: float, steps: Array) -> None:
    for seat in range(players):
        ahead = np.nan
        for place in range(len(steps) - games + game, -1, -games):
            step = steps[place]
            ahead = step.rewards[seat] + (0.0 if step.ends_returns else ahead)
            if step.seat == seat:
                step.returns = ahead
                ahead = step.value + (0.0 if np.isnan(ahead) else decay * (ahead - step.value))


def write_returns(
    kernels: TensorDevice, steps: Records, games: int, players: int, decay: float
) -> None:
    """Fill in each step's TD(λ) return, or NaN where its outcome lies beyond the rollout."""
    kernels.run(
        _write_returns, games, games, players, float(decay), steps, rows_a_thread=_GAMES_A_THREAD
    )
