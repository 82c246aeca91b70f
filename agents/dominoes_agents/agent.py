"""What an agent is, and how a user's object or function becomes one."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_agents.user_code import FAILURES
from dominoes_env import Array, DominoesError, Move, Rules, View, Views
from dominoes_env.engine.api import kernel
from dominoes_env.errors import fold, resolve_seed
from dominoes_env.observation import History, read_history
from dominoes_env.vector import read_actions


def same_game(first: Rules, second: Rules) -> bool:
    """Whether two sets of rules differ at most in when a match is cut short."""
    return first == second or first.replace(max_rounds=second.max_rounds) == second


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


class Agent:
    """Picks moves from a seat's view. A subclass implements `score`, `probabilities` or `act`.

    Each takes `Views` of seats on turn. To write only `choose`, use a plain class.
    """

    value_name, value_format = "score", ".2f"
    """What `move_values` returns, and how to display it."""
    batch_size = 2048
    """How many matches the arena plays at once with this agent. Slow agents take fewer."""
    files: tuple[Path, ...] = ()
    """What it was loaded from, which no command may then write to."""
    trained_for: Rules | None = None
    made_with: Mapping[str, Any] = {}
    """The keywords of the user's class or function that `load_agent` made it from."""
    has_label = False
    """Whether its name is a `label`, which several runs may share."""

    def __init__(self, name: str, rules: Rules, seed: int | None = None) -> None:
        self.name, self.rules = name, rules
        self.reseed(seed)

    def reseed(self, seed: int | None) -> None:
        self._random = np.random.default_rng(resolve_seed(seed) % 2**64)

    def resolved_options(self) -> dict[str, Any]:
        """The options that decide how it plays, defaults included. Results record them."""
        return dict(self.made_with)

    def _next_seed(self) -> int:
        return int(self._random.integers(2**63))

    def _implements(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(Agent, method)

    def score(self, views: Views) -> Array:
        """float (views, actions): higher for a better move, and -inf for an illegal one."""
        if not (self._implements("probabilities") or self._implements("act")):
            raise DominoesError(f"{self.name} must implement score, probabilities or act")
        return np.where(views.observe()[1], self.probabilities(views), -np.inf)

    def probabilities(self, views: Views) -> Array:
        """float (views, actions): the chance of each move, as this agent really plays.

        Unless a subclass knows better, that is 1 for the move that `act` makes.
        """
        return np.asarray(np.arange(self.rules.num_actions) == self.act(views)[:, None], float)

    def act(self, views: Views) -> Array:
        """int64 (views,): an action for each view. It is the best by `score`, if there is one."""
        if self._implements("probabilities") and not self._implements("score"):
            return sample_actions(
                read_probabilities(self.probabilities(views), views), self._random
            )
        scores, shape = np.asarray(self.score(views)), (len(views), self.rules.num_actions)
        if scores.shape != shape or np.isnan(scores).any():
            raise AgentError(f"answered wrongly: scores must have shape {shape} and no NaN")
        return np.asarray(scores.argmax(axis=1))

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


def blame(error: BaseException, row: int | None) -> AgentError:
    return AgentError(f"raised {type(error).__name__}: {error}", row)


class ChoosingAgent(Agent):
    """Wraps an object with `choose(view)`, which returns anything that `Game.play` takes."""

    value_name, batch_size = "choice", 64

    def __init__(self, name: str, rules: Rules, chooser: Any) -> None:
        super().__init__(name, rules)
        self.chooser = chooser

    def reseed(self, seed: int | None) -> None:
        super().reseed(seed)
        if seed is not None and isinstance(self.chooser, Agent):
            self.chooser.reseed(seed)

    def probabilities(self, views: Views) -> Array:
        own = getattr(type(self.chooser), "probabilities", Agent.probabilities)
        return (
            super().probabilities(views) if own is Agent.probabilities else own(self.chooser, views)
        )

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


_HISTORY_WORDS = ("true", "false", "full", "1", "0")


def _wanted_history(function: Any) -> History:
    for owner in (function, getattr(function, "__self__", None)):
        wanted = getattr(owner, "history", None)
        # Any other kind of value, such as a model's log of its training, is not meant for us.
        if isinstance(wanted, int | str | np.bool_) and fold(str(wanted)) in _HISTORY_WORDS:
            return read_history(wanted)
    return isinstance(function, functools.partial) and _wanted_history(function.func)


class FunctionAgent(Agent):
    """Wraps `function(observations, masks)`, which returns actions or probabilities for a batch.

    The attribute `history`, on the function or on a method's object, asks for the history.
    """

    value_name = "choice"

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
        self._check(views)
        history = _wanted_history(self.function)
        answer = _asked(lambda some: np.asarray(self.function(*some.observe(history))), views)
        gives_chances = answer.ndim == 2 and answer.dtype.kind == "f"
        return read_probabilities(answer, views) if gives_chances else _legal_actions(answer, views)

    def probabilities(self, views: Views) -> Array:
        answer = self._answer(views)
        return answer if answer.ndim == 2 else np.eye(self.rules.num_actions)[answer]

    def act(self, views: Views) -> Array:
        answer = self._answer(views)
        return sample_actions(answer, self._random) if answer.ndim == 2 else answer


def act_checked(agent: Agent, views: Views) -> Array:
    """`agent.act(views)`, known to be legal. Any failure is an `AgentError` with its row."""
    if isinstance(agent, ChoosingAgent | FunctionAgent):
        return agent.act(views)
    return _legal_actions(_asked(agent.act, views), views)


def probabilities_checked(agent: Agent, views: Views) -> Array:
    return read_probabilities(_asked(agent.probabilities, views), views)


def _asked(ask: Callable[[Views], Array], views: Views) -> Array:
    try:
        return ask(views)
    except AgentError:
        raise
    except FAILURES as error:
        raise blame(error, _first_failure(ask, views)) from error


def _legal_actions(answer: Any, views: Views) -> Array:
    try:
        actions, masks = read_actions(answer, len(views)), views.observe()[1]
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
