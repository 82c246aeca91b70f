"""Wraps a user's object or function as an `Agent`."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from dominoes_agents.core.agent import Agent
from dominoes_agents.core.answers import (
    as_agent_error,
    call_agent,
    legal_action,
    legal_actions,
    read_probabilities,
    sample_actions,
)
from dominoes_agents.support.user_errors import FAILURES
from dominoes_env import Array, Rules, Views
from dominoes_env.errors import lowercase
from dominoes_env.match.observation import History, read_history


class ChoosingAgent(Agent):
    """Wraps an object with `choose(view)`, which returns anything that `Game.play` takes."""

    value_name = "choice"
    batch_size = 64
    checks_own_answers = True

    def __init__(self, name: str, rules: Rules, chooser: Any) -> None:
        super().__init__(name, rules)
        self.chooser = chooser
        if isinstance(chooser, Agent):
            self.trained_for, self.files = chooser.trained_for, chooser.files

    def reseed(self, seed: int | None) -> None:
        super().reseed(seed)
        if seed is not None and isinstance(self.chooser, Agent):
            self.chooser.reseed(seed)

    def probabilities(self, views: Views) -> Array:
        own = getattr(type(self.chooser), "probabilities", Agent.probabilities)
        if own is Agent.probabilities:
            return super().probabilities(views)
        return own(self.chooser, views)

    def act(self, views: Views) -> Array:
        self._check(views)
        actions = np.empty(len(views), np.int64)
        for row, view in enumerate(views):
            try:
                move = self.chooser.choose(view)
            except FAILURES as error:
                raise as_agent_error(error, row) from error
            actions[row] = legal_action(view, move, row)
        return actions


_HISTORY_WORDS = ("true", "false", "full", "1", "0")


def _wanted_history(function: Any) -> History:
    """Read the `history` attribute of a function, of a method's object, or behind a partial."""
    for owner in (function, getattr(function, "__self__", None)):
        wanted = getattr(owner, "history", None)
        # Any other kind of value, such as a model's log of its training, is not meant for us.
        if isinstance(wanted, int | str | np.bool_) and lowercase(str(wanted)) in _HISTORY_WORDS:
            return read_history(wanted)
    return isinstance(function, functools.partial) and _wanted_history(function.func)


class FunctionAgent(Agent):
    """Wraps `function(observations, masks)`, which returns actions or probabilities for a batch.

    The attribute `history`, on the function or on a method's object, asks for the history.
    """

    value_name = "choice"
    checks_own_answers = True

    def __init__(
        self,
        name: str,
        rules: Rules,
        function: Callable[[Array, Array], Any],
        seed: int | None = None,
    ) -> None:
        super().__init__(name, rules, seed)
        self.function = function

    def _answer(self, views: Views) -> Array:
        """Call the function, and return its checked actions (1-D) or probabilities (2-D)."""
        self._check(views)
        history = _wanted_history(self.function)
        answer = call_agent(lambda some: np.asarray(self.function(*some.observe(history))), views)
        if answer.ndim == 2 and answer.dtype.kind == "f":
            return read_probabilities(answer, views)
        return legal_actions(answer, views)

    def probabilities(self, views: Views) -> Array:
        answer = self._answer(views)
        return answer if answer.ndim == 2 else np.eye(self.rules.num_actions)[answer]

    def act(self, views: Views) -> Array:
        answer = self._answer(views)
        return sample_actions(answer, self._random) if answer.ndim == 2 else answer
