"""What a learner is paid for. By default that is the change in its chance to win the match.

When the match ends that chance is 1 or 0, so its rewards add up to the result less the fair share.
"""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from torch import Tensor

from dominoes_agents.core.win_chances import chance_by_scores, strengths_for, win_chance
from dominoes_agents.learning.rollout.shaping import Shaping
from dominoes_agents.networks.checkpoints import REWARD_SCALE
from dominoes_agents.networks.pytorch.devices import Records, TensorDevice
from dominoes_env import Array, Rules
from dominoes_env.engine import Table, pay_move, pay_side, side_of
from dominoes_env.jit import for_each_row, inline
from dominoes_env.task import Episode, Reward, Task

_POINTS_A_UNIT = 10.0  # brings a round's points near a spread of 1, as the other rewards have
_GAMES_A_THREAD = 2000


@dataclass(frozen=True)
class Objective:
    """What a run plays and is paid for, as the settings of the same names in `Config` say."""

    episode: Episode = "match"
    reward: Reward | None = None
    credit: Literal["round", "match"] = "round"
    shaping: Shaping | None = None

    @property
    def pays_chances(self) -> bool:
        return self.reward is None

    @property
    def ends_returns_with_round(self) -> bool:
        return self.pays_chances and self.credit == "round"

    @property
    def unit(self) -> float:
        """The usual size of a return."""
        return _POINTS_A_UNIT if self.reward == "points" else 1.0

    def environment_task(self, rules: Rules) -> Task:
        """To be paid chances for single rounds, it plays matches that are cut short after one."""
        if self.reward is None:
            return Task(Task(rules, self.episode).episode_rules, "match", "win")
        return Task(rules, self.episode, self.reward)


@inline
def change_in_chance(
    before: Table, after: Table, last_scores: Array, outcome: Any, seat: int, strengths: Array
) -> float:
    """A seat's default reward for one step. `outcome` is (terminated, truncated, won).

    After an episode's last step the game has begun again, and only `last_scores` are left of it.
    """
    (terminated, truncated, won), side = outcome, side_of(before, seat)
    if terminated:
        chance = 1.0 * won
    elif truncated:
        chance = chance_by_scores(last_scores, before.rules.sides, side, strengths)
    else:
        chance = win_chance(after, side, strengths)
    return float(REWARD_SCALE * (chance - win_chance(before, side, strengths)))


@for_each_row
def _write_chances(row: int, games: Array, strengths: Array, scale: float, paid: Array) -> None:
    table = games[row].table
    for seat in range(table.rules.players):
        paid[row, seat] = scale * win_chance(table, side_of(table, seat), strengths)


@for_each_row
def _write_payments(row: int, games: Array, tasks: Array, paid: Array) -> None:
    table = games[row].table
    if tasks[0].pays_points:
        for side in range(table.rules.sides):
            pay_side(table, side, table.scores[side] * 1.0, paid[row])
    else:
        pay_move(table, tasks[0], paid[row])


def paid_so_far(
    kernels: TensorDevice, rules: Rules, objective: Objective, games: Records
) -> Tensor:
    """float32 (games, players): each seat's return up to now, but for a constant.

    A playout ends with its round, so the result of a match counts by the chance to win it.
    """
    paid: Tensor = kernels.zeros((len(games), rules.players), np.float32)
    launch = {"count": len(games), "rows_a_thread": _GAMES_A_THREAD}
    if objective.reward is None:
        kernels.launcher(_write_chances, **launch)(games, strengths_for(rules), REWARD_SCALE, paid)
    elif (objective.reward, objective.episode) == ("win", "match"):
        scale = rules.num_sides / (rules.num_sides - 1)  # from a loss to a win
        kernels.launcher(_write_chances, **launch)(games, strengths_for(rules), scale, paid)
    else:
        task = Task(rules, objective.episode, objective.reward)
        kernels.launcher(_write_payments, **launch)(games, task.to_kernel(), paid)
    return paid
