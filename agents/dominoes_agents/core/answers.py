"""Checks what an agent answers, and draws actions from probabilities."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dominoes_agents.support.user_errors import FAILURES
from dominoes_env import Array, DominoesError, View, Views
from dominoes_env.envs.vector import read_actions
from dominoes_env.jit import kernel


class AgentError(DominoesError):
    """An agent raised or answered with no legal move. `row` is the view, where that is known."""

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row


@kernel
def _draw_actions(probabilities: Array, shares: Array, actions: Array) -> None:
    for row in range(len(actions)):
        chances = probabilities[row]
        total = passed = chances[0] - chances[0]
        for action in range(len(chances)):
            total += chances[action]
        for action in range(len(chances)):
            passed += chances[action]
            if passed > shares[row] * total:
                actions[row] = action
                break


def sample_actions(probabilities: Array, random: np.random.Generator) -> Array:
    """One action from each row."""
    actions = np.zeros(len(probabilities), np.int64)
    _draw_actions(probabilities, random.random(len(actions)), actions)
    return actions


def read_probabilities(answer: Any, views: Views) -> Array:
    """A user's probabilities, if they are some."""
    chances, masks = np.asarray(answer, float), views.observe()[1]
    if chances.shape != masks.shape:
        raise AgentError(
            f"answered wrongly: probabilities must have shape {masks.shape}, not {chances.shape}"
        )
    for fault, rows in (
        ("be finite and not negative", ~(np.isfinite(chances) & (chances >= 0)).all(axis=1)),
        ("be 0 for illegal moves", (chances * (masks == 0) > 1e-6).any(axis=1)),
        ("add up to 1", abs(chances.sum(axis=1) - 1) > 0.01),
    ):
        if rows.any():
            raise AgentError(f"answered wrongly: probabilities must {fault}", int(rows.argmax()))
    return np.asarray(chances * masks / (chances * masks).sum(axis=1, keepdims=True))


def as_agent_error(error: BaseException, row: int | None) -> AgentError:
    return AgentError(f"raised {type(error).__name__}: {error}", row)


def call_agent(ask: Callable[[Views], Array], views: Views) -> Array:
    try:
        return ask(views)
    except AgentError:
        raise
    except FAILURES as error:
        raise as_agent_error(error, _first_failure(ask, views)) from error


def legal_actions(answer: Any, views: Views) -> Array:
    try:
        actions, masks = read_actions(answer, len(views)), views.observe()[1]
    except (ValueError, TypeError, RuntimeError) as error:
        raise AgentError(f"answered wrongly: {error}") from None
    picked = np.arange(masks.shape[1]) == actions[:, None]
    for row in np.flatnonzero(~(picked & masks).any(axis=1))[:1].tolist():
        legal_action(views[row], int(actions[row]), row)
    return actions


def _first_failure(ask: Callable[[Views], Any], views: Views) -> int | None:
    for row, view in enumerate(views):
        try:
            ask(view.as_batch())
        except FAILURES:
            return row
    return None


def legal_action(view: View, move: Any, row: int) -> int:
    try:
        return view.rules.action_of(view.find_move(move))
    except DominoesError as error:
        raise AgentError(f"played illegally: {error}", row) from None
