"""What an agent is, and how a user's object or function becomes one."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_env import Array, DominoesError, Move, Rules, View, Views
from dominoes_env.errors import resolve_seed
from dominoes_env.observation import History, read_history
from dominoes_env.vector import read_actions

FAILURES = (Exception, SystemExit)
"""What a user's code can end with. `sys.exit()` there must not pass for our own success."""


def same_game(first: Rules, second: Rules) -> bool:
    """Whether two sets of rules differ at most in when a match is cut short."""
    return first == second or first.replace(max_rounds=second.max_rounds) == second


class AgentError(DominoesError):
    """An agent raised or answered with no legal move. `row` is the view, where that is known."""

    def __init__(self, message: str, row: int | None = None) -> None:
        super().__init__(message)
        self.row = row


class Agent(ABC):
    """Picks moves from a seat's view. A subclass implements `score`, or `act` as well.

    Batches go through `act`. To write only `choose`, use a plain class.
    """

    value_name, value_format = "score", ".2f"
    """What `move_values` returns, and how to display it."""
    batch_size = 2048
    """How many matches the arena plays at once with this agent. Slow agents take fewer."""
    files: tuple[Path, ...] = ()
    """What it was loaded from, which no command may then write to."""

    def __init__(self, name: str, rules: Rules, seed: int | None = None) -> None:
        self.name, self.rules = name, rules
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        self._random = np.random.default_rng(resolve_seed(seed) % 2**64)

    def _next_seed(self) -> int:
        return int(self._random.integers(2**63))

    @abstractmethod
    def score(self, views: Views) -> Array:
        """float (views, actions): higher for a better move, and -inf for an illegal one."""

    def act(self, views: Views) -> Array:
        """int64 (views,): an action for each view. Every view must be of a seat on turn."""
        actions: Array = self.score(views).argmax(axis=1)
        return actions

    def choose(self, view: View) -> Move:
        self._check(view.as_batch())
        legal = view.legal_moves()
        return legal[0] if len(legal) == 1 else self.rules.move_of(self.act(view.as_batch())[0])

    def move_values(self, view: View) -> dict[Move, float]:
        """Every legal move with its value, best first."""
        scores = self.score(view.as_batch())[0]
        values = {move: float(scores[self.rules.action_of(move)]) for move in view.legal_moves()}
        return dict(sorted(values.items(), key=lambda entry: -entry[1]))

    def _check(self, views: Views) -> None:
        """Kernels trust their input, so whatever hands views to one calls this first."""
        if not isinstance(views, Views):
            raise DominoesError(f"{self.name} takes Views, not {type(views).__name__}")
        if not same_game(self.rules, views.rules):
            raise DominoesError(f"{self.name} was loaded for {self.rules}, not for {views.rules}")
        tables = views.records["table"]
        if (tables["turn"] != views.records["seat"]).any() or tables["end"].any():
            raise DominoesError("an agent needs the view of the seat on turn in a running match")

    def __repr__(self) -> str:
        return f"<{self.name} for {self.rules}>"


class _UserAgent(Agent):
    value_name = "choice"

    def score(self, views: Views) -> Array:
        scores = np.where(views.observe()[1], 0, -np.inf).astype(np.float32)
        scores[np.arange(len(views)), self.act(views)] = 1
        return scores


def blame(error: BaseException, row: int | None) -> AgentError:
    return AgentError(f"raised {type(error).__name__}: {error}", row)


class ChoosingAgent(_UserAgent):
    """Wraps an object with `choose(view)`, which returns anything that `Game.play` takes."""

    batch_size = 64

    def __init__(self, name: str, rules: Rules, chooser: Any) -> None:
        super().__init__(name, rules)
        self.chooser = chooser

    def act(self, views: Views) -> Array:
        self._check(views)
        actions = np.empty(len(views), np.int64)
        for row, view in enumerate(views):
            try:
                move = self.chooser.choose(view)
            except FAILURES as error:
                raise blame(error, row) from error
            actions[row] = _legal_action(view, move, row)
        return actions


def _wanted_history(function: Any) -> History:
    for owner in (function, getattr(function, "__self__", None)):
        wanted = getattr(owner, "history", None)
        # Any other kind of value, such as a model's log of its training, is not meant for us.
        if isinstance(wanted, int | str | np.bool_):
            return read_history(wanted)
    return isinstance(function, functools.partial) and _wanted_history(function.func)


class FunctionAgent(_UserAgent):
    """Wraps `function(observations, masks) -> actions`, all batched NumPy arrays.

    The attribute `history`, on the function or on a method's object, asks for the history.
    """

    def __init__(self, name: str, rules: Rules, function: Callable[[Array, Array], Any]) -> None:
        super().__init__(name, rules)
        self.function = function

    def act(self, views: Views) -> Array:
        self._check(views)
        history = _wanted_history(self.function)
        return _answer_checked(lambda some: self.function(*some.observe(history)), views)


def act_checked(agent: Agent, views: Views) -> Array:
    """`agent.act(views)`, known to be legal. Any failure is an `AgentError` with its row."""
    return agent.act(views) if isinstance(agent, _UserAgent) else _answer_checked(agent.act, views)


def _answer_checked(ask: Callable[[Views], Any], views: Views) -> Array:
    masks = views.observe()[1]
    try:
        answer = ask(views)
    except AgentError:
        raise
    except FAILURES as error:
        raise blame(error, _first_failure(ask, views)) from error
    try:
        actions = read_actions(answer, len(views))
    except (ValueError, TypeError, RuntimeError) as error:
        raise AgentError(f"answered wrongly: {error}") from None
    picked = np.arange(masks.shape[1]) == actions[:, None]
    for row in np.flatnonzero(~(picked & masks).any(axis=1))[:1].tolist():
        _legal_action(views[row], int(actions[row]), row)
    return actions


def _first_failure(ask: Callable[[Views], Any], views: Views) -> int | None:
    for row, view in enumerate(views):
        try:
            ask(view.as_batch())
        except FAILURES:
            return row
    return None


def _legal_action(view: View, move: Any, row: int) -> int:
    try:
        return view.rules.action_of(view.find_move(move))
    except DominoesError as error:
        raise AgentError(f"played illegally: {error}", row) from None
