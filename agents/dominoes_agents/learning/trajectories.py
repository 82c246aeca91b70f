"""One table's part of a rollout. What no algorithm reads is never worked out."""

import copy
import functools
from typing import NamedTuple

import numpy as np

from dominoes_agents.learning.credit import DONE, is_complete, lambda_returns, transitions
from dominoes_agents.learning.networks import TorchPolicy
from dominoes_env import Array, DominoesError, VectorEnv


class Steps(NamedTuple):
    """What happened in every game at every step, whoever moved. Arrays are (steps, games, ...)."""

    learners_turn: Array
    seats: Array
    episodes: Array
    actions: Array
    rewards: Array
    account_closed: Array
    episode_ended: Array


class Trajectories:
    """Has a column for each member of `Experience`, with a row for each of the learner's decisions.

    `start` is the games as they stood before the first step, and `decisions` the columns so far.
    """

    def __init__(
        self, policy: TorchPolicy, start: VectorEnv, steps: Steps, decisions: dict[str, Array]
    ) -> None:
        self.policy, self._start, self._steps = policy, start, steps
        self._own, self.columns = steps.learners_turn, decisions
        self.complete = is_complete(steps.seats, steps.episode_ended)[self._own]

    def judge(self, values: Array, decay: float) -> None:
        """Add the returns, given the critic's `values`."""
        steps, everywhere = self._steps, np.zeros(self._own.shape, np.float32)
        everywhere[self._own] = values
        returns = lambda_returns(
            steps.seats, everywhere, steps.rewards, steps.account_closed, decay
        )
        self.columns |= {"values": values, "returns": returns[self._own]}
        self.columns["advantages"] = self.columns["returns"] - values

    def take(self, name: str, rows: Array) -> Array:
        if name.startswith("next_"):
            name, rows = name.removeprefix("next_"), self._transitions["following"][rows]
        if name not in self.columns:
            self.columns[name] = self._work_out(name)
        return self.columns[name].take(rows, axis=0)

    def _work_out(self, name: str) -> Array:
        if name == "critic_inputs":
            raise DominoesError("this rollout was collected with critic=False")
        if name == "states":
            return self._replay_states()
        if name in ("seats", "episodes"):
            return np.asarray(getattr(self._steps, name)[self._own], np.int64)
        return self._transitions[name]

    @functools.cached_property
    def _transitions(self) -> dict[str, Array]:
        """`following` is the row of the seat's next decision, or where there is none its own."""
        steps, own = self._steps, self._own
        paid, next_steps = transitions(steps.seats, steps.rewards, steps.episode_ended)
        rows = own.cumsum().reshape(own.shape) - 1
        following = np.where(next_steps < 0, rows, np.take_along_axis(rows, next_steps, axis=0))
        return {"rewards": paid[own], "done": next_steps[own] == DONE, "following": following[own]}

    def _replay_states(self) -> Array:
        envs, states = copy.deepcopy(self._start), []
        for own, actions in zip(self._own, self._steps.actions, strict=True):
            states.append(envs.state()[own])
            envs.step(actions)
        return np.concatenate(states)
