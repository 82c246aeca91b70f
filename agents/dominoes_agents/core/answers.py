"""Checks what an agent answers, and draws actions from probabilities."""

from collections.abc import Callable
from typing import Any

import numpy as np

from dominoes_agents.support.user_errors import FAILURES
from dominoes_env import Array, DominoesError, View, Views
from dominoes_env.envs.vector import read_actions
from dominoes_env.jit import kernel


class AgentError(DominoesError):
    """The `DominoesError` raised when an agent fails or returns an invalid or illegal action."""

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row
        """The index in the batch of the view on which the agent failed, or None if it is
        unknown."""


@kernel
def _draw_actions(probabilities: Array, uniforms: Array, actions: Array) -> None:
    for row in range(len(actions)):
        weights = probabilities[row]
        total = cumulative = weights[0] - weights[0]  # a zero of the array's own type
        for action in range(len(weights)):
            total += weights[action]
        for action in range(len(weights)):
            cumulative += weights[action]
            if cumulative > uniforms[row] * total:
                actions[row] = action
                break


def sample_actions(probabilities: Array, random: np.random.Generator) -> Array:
    """Sample one action from each row of probabilities, which need not be normalised."""
    actions = np.zeros(len(probabilities), np.int64)
    _draw_actions(probabilities, random.random(len(actions)), actions)
    return actions


def read_probabilities(answer: Any, views: Views) -> Array:
    """Check that an agent's answer is a policy over the legal moves, and normalise it."""
    given = np.asarray(answer, float)
    masks = views.observe()[1]
    if given.shape != masks.shape:
        raise AgentError(
            f"answered wrongly: probabilities must have shape {masks.shape}, not {given.shape}"
        )
    for fault, rows in (
        ("be finite and not negative", ~(np.isfinite(given) & (given >= 0)).all(axis=1)),
        ("be 0 for illegal moves", (given * (masks == 0) > 1e-6).any(axis=1)),
        ("add up to 1", abs(given.sum(axis=1) - 1) > 0.01),
    ):
        if rows.any():
            raise AgentError(f"answered wrongly: probabilities must {fault}", int(rows.argmax()))
    legal = given * masks
    return np.asarray(legal / legal.sum(axis=1, keepdims=True))


def as_agent_error(error: BaseException, row: int | None) -> AgentError:
    return AgentError(f"raised {type(error).__name__}: {error}", row)


def call_agent(ask: Callable[[Views], Array], views: Views) -> Array:
    """Return `ask(views)`. Any failure becomes an `AgentError` that names the view."""
    try:
        return ask(views)
    except AgentError:
        raise
    except FAILURES as error:
        raise as_agent_error(error, _first_failure(ask, views)) from error


def legal_actions(answer: Any, views: Views) -> Array:
    """Check that an agent's answer is a legal action for each view, and return the actions."""
    try:
        actions = read_actions(answer, len(views))
    except (ValueError, TypeError, RuntimeError) as error:
        raise AgentError(f"answered wrongly: {error}") from None
    masks = views.observe()[1]
    picked = np.arange(masks.shape[1]) == actions[:, None]
    is_legal = (picked & masks).any(axis=1)
    if not is_legal.all():
        row = int(is_legal.argmin())
        legal_action(views[row], int(actions[row]), row)  # raises, and says why it is illegal
    return actions


def _first_failure(ask: Callable[[Views], Any], views: Views) -> int | None:
    """Find the first view on which `ask` fails, by asking about each alone."""
    for row, view in enumerate(views):
        try:
            ask(view.as_batch())
        except FAILURES:
            return row
    return None


def legal_action(view: View, move: Any, row: int) -> int:
    """Return the action for a move in any notation, or raise if the move is illegal."""
    try:
        return view.rules.action_of(view.find_move(move))
    except DominoesError as error:
        raise AgentError(f"played illegally: {error}", row) from None
