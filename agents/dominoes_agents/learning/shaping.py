"""The default reward: the change in each seat's chance to win the match.

When the match ends that chance is 1 or 0, so its rewards add up to the result less the fair share.
"""

import numpy as np

from dominoes_agents.policies.checkpoints import REWARD_SCALE
from dominoes_agents.win_chances import win_chances
from dominoes_env import Array, Batch, VectorEnv
from dominoes_env.engine.api import (
    RUNNING,
    kernel,
    move_of,
    play,
    play_forced_moves,
    start_next_round,
    take_records,
)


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


class ShapedRewards:
    """Steps some games that have been reset, and pays in place of their environment."""

    def __init__(self, envs: VectorEnv) -> None:
        self._envs, self._win_chances = envs, win_chances(envs.rules, envs.games)

    def step(self, actions: Array) -> Batch:
        envs, before = self._envs, take_records(self._envs.games, slice(None))
        batch = envs.step(actions)
        now = win_chances(envs.rules, envs.games)
        outcomes = np.where(batch.terminated[:, None], batch.rewards > 0, now)
        if batch.truncated.any():  # those games have restarted, and their last scores are gone
            cut_short = take_records(before, batch.truncated)
            _play_to_the_end(cut_short, actions[batch.truncated])
            outcomes[batch.truncated] = win_chances(envs.rules, cut_short)
        batch.rewards[:], self._win_chances = REWARD_SCALE * (outcomes - self._win_chances), now
        return batch
