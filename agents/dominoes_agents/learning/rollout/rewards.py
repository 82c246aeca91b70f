"""The default reward: the change in each seat's chance to win the match.

When the match ends that chance is 1 or 0, so its rewards add up to the result less the fair share.
"""

import numpy as np

from dominoes_agents.core.win_chances import win_chances
from dominoes_agents.learning.config import Config
from dominoes_agents.networks.checkpoints import REWARD_SCALE
from dominoes_env import Array, Batch, Rules, VectorEnv
from dominoes_env.engine import (
    RUNNING,
    move_of,
    pay_move,
    pay_side,
    play,
    play_forced_moves,
    start_next_round,
)
from dominoes_env.jit import kernel, take_records
from dominoes_env.task import Task


@kernel
def _play_to_the_end(games: Array, actions: Array) -> None:
    """For games in which only forced moves follow their action."""
    for row in range(len(games)):
        game = games[row]
        play(game, move_of(game.table, actions[row]))
        while not game.table.match_over:
            if game.table.end != RUNNING:
                start_next_round(game)
            play_forced_moves(game)


@kernel
def _write_paid(games: Array, tasks: Array, paid: Array) -> None:
    for row in range(len(games)):
        table = games[row].table
        if tasks[0].pays_points:
            for side in range(table.rules.sides):
                pay_side(table, side, table.scores[side] * 1.0, paid[row])
        else:
            pay_move(table, tasks[0], paid[row])


def paid_so_far(rules: Rules, config: Config, games: Array) -> Array:
    """(games, players), but for a constant. A match's result counts by the chance to win it."""
    if config.reward is None or (config.reward, config.episode) == ("win", "match"):
        scale = rules.num_sides / (rules.num_sides - 1) if config.reward else REWARD_SCALE
        return scale * win_chances(rules, games)
    paid = np.zeros((len(games), rules.players), np.float32)
    _write_paid(games, Task(rules, config.episode, config.reward).to_kernel(), paid)
    return paid


class ShapedRewards:
    """Steps some games that have been reset, and pays in place of their environment."""

    def __init__(self, envs: VectorEnv) -> None:
        self._envs, self._win_chances = envs, win_chances(envs.rules, envs.games)

    def step(self, actions: Array, before: Array) -> Batch:
        """`before` is a copy of the games as they stand."""
        envs, batch = self._envs, self._envs.step(actions)
        now = win_chances(envs.rules, envs.games)
        outcomes = np.where(batch.terminated[:, None], batch.rewards > 0, now)
        if batch.truncated.any():  # those games have restarted, and their last scores are gone
            cut_short = take_records(before, batch.truncated)
            _play_to_the_end(cut_short, actions[batch.truncated])
            outcomes[batch.truncated] = win_chances(envs.rules, cut_short)
        batch.rewards[:], self._win_chances = REWARD_SCALE * (outcomes - self._win_chances), now
        return batch
