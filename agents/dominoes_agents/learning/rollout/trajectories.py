"""One table's part of a rollout. What no algorithm reads is never worked out."""

import functools
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from dominoes_agents.learning.rollout.credit import DONE, is_complete, lambda_returns, transitions
from dominoes_env import Array

if TYPE_CHECKING:
    from dominoes_agents.learning.rollout.playouts import Judge


class Steps(NamedTuple):
    """What happened in every game at every step, whoever moved. Arrays are (steps, games, ...)."""

    learners_turn: Array
    seats: Array
    episodes: Array
    rewards: Array
    account_closed: Array
    episode_ended: Array


class Trajectories:
    """Has a column for each member of `Experience`, with a row for each of the learner's decisions.

    `positions` has the `GAME` records before all `steps`, and `decisions` the columns so far.
    """

    def __init__(
        self, judge: "Judge", positions: Array, steps: Steps, decisions: dict[str, Array]
    ) -> None:
        self.policy, self._judge, self._positions = judge.policy, judge, positions
        self._steps, self._own, self.columns = steps, steps.learners_turn, decisions
        self._places = np.flatnonzero(self._own)  # of the decisions, among the positions
        self.advantage_scale = 1.0
        self.complete = is_complete(steps.seats, steps.episode_ended)[self._own]

    def add_returns(self, critic: bool, decay: float) -> None:
        values = np.zeros(len(self._places), np.float32)
        if critic:
            values = self._judge.expect(self._positions, self._places)
        self._decay = decay
        returns = self._returns(self._steps.rewards, values)
        self.columns |= {"values": values, "returns": returns, "advantages": returns - values}

    def _returns(self, rewards: Array, values: Array | float) -> Array:
        steps, everywhere = self._steps, np.zeros(self._own.shape, np.float32)
        everywhere[self._own] = values
        returns = lambda_returns(
            steps.seats, everywhere, rewards, steps.account_closed, self._decay
        )
        return np.asarray(returns[self._own])

    def returns_of_bonus(self, rows: Array, bonus: Array) -> Array:
        """What a further reward for each of some decisions adds to their returns."""
        rewards, places = np.zeros_like(self._steps.rewards), self._places[rows]
        rewards.reshape(self._own.size, -1)[places, self._steps.seats.flat[places]] = bonus
        return np.asarray(self._returns(rewards, 0.0)[rows])

    def play_out(self, rows: Array, actions: Array, choices: float, player: str | None) -> Array:
        places, games = self._places[rows], self._places[rows] % self._own.shape[1]
        return self._judge.play_out(self._positions, places, games, actions, choices, player)

    def take(self, name: str, rows: Array) -> Array:
        if name == "critic_inputs":
            return self._judge.critic_inputs(self._positions, self._places[rows])
        if name == "states":
            return self._judge.states(self._positions, self._places[rows])
        if name.startswith("next_"):
            name, rows = name.removeprefix("next_"), self._transitions["following"][rows]
        if name not in self.columns:
            self.columns[name] = self._work_out(name)
        return self.columns[name].take(rows, axis=0)

    def _work_out(self, name: str) -> Array:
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
