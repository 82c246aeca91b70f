"""Several agents as one."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from dominoes_agents.agent import Agent, act_checked, probabilities_checked
from dominoes_agents.answers import AgentError, sample_actions
from dominoes_agents.loading import load_agent
from dominoes_agents.policies.network_agent import softmax
from dominoes_env import Array, DominoesError, Rules, Views
from dominoes_env.positions import earlier_choices

# Where no member would have made all the seat's moves, those that explain the most go on.
_NEXT_TO_NEVER = 1e-100


class Mixture(Agent):
    """Plays as if each seat drew one of `members` for each round, with chances as `weights`.

    It keeps no state: a member counts by its chance of having made the seat's earlier moves (Kuhn's
    theorem), so its `probabilities` must be true. A member is anything that `load_agent` takes.
    `rules` are needed only if none is loaded yet.
    """

    value_name, value_format = "chance", ".1%"
    checks_own_answers = True

    def __init__(
        self,
        members: Sequence[Any],
        weights: Sequence[float] | None = None,
        rules: Rules | None = None,
        seed: int | None = None,
        name: str = "mixture",
    ) -> None:
        shares = np.ones(len(members)) if weights is None else np.asarray(weights, float)
        if shares.shape != (len(members),) or not 0 < shares.sum() < np.inf or shares.min() < 0:
            raise DominoesError(
                f"a mixture takes members and a weight of 0 or more for each, not all 0; "
                f"here are {len(members)} members and the weights {shares.tolist()}"
            )
        rules = rules or next((one.rules for one in members if isinstance(one, Agent)), None)
        if rules is None:
            raise DominoesError("a mixture needs rules=, or a member from load_agent")
        self.members = [load_agent(member, rules) for member in members]
        self.weights = shares / shares.sum()
        self.files = tuple(path for member in self.members for path in member.files)
        self.batch_size = min(member.batch_size for member in self.members)
        self.is_searcher = any(member.is_searcher for member in self.members)
        super().__init__(name, rules, seed)

    def reseed(self, seed: int | None) -> None:
        super().reseed(seed)
        for member in self.members if seed is not None else ():
            member.reseed(self._next_seed())

    def resolved_options(self) -> dict[str, Any]:
        own = {"members": self.members, "weights": self.weights.tolist()}
        return super().resolved_options() | own

    def named_weights(self) -> Iterable[tuple[str, Array]]:
        return [named for member in self.members for named in member.named_weights()]

    def member_chances(self, views: Views) -> Array:
        """float (views, members): the chance that each is the one playing, given the moves."""
        self._check(views)
        earlier, rows, actions = earlier_choices(views)
        with np.errstate(divide="ignore"):
            logs = np.tile(np.log(self.weights), (len(views), 1))
        for index in np.flatnonzero(self.weights) if len(rows) else ():
            chances = self._ask(index, probabilities_checked, earlier, rows)
            made = chances[np.arange(len(rows)), actions]
            logs[:, index] += np.bincount(rows, np.log(made + _NEXT_TO_NEVER), len(views))
        return softmax(logs)

    def probabilities(self, views: Views) -> Array:
        total = np.zeros((len(views), self.rules.num_actions))
        for index, chances in enumerate(self.member_chances(views).T):
            if len(rows := np.flatnonzero(chances > _NEXT_TO_NEVER**0.5)):
                asked = self._ask(index, probabilities_checked, views[rows], rows)
                total[rows] += chances[rows, None] * asked
        return total

    def act(self, views: Views) -> Array:
        drawn = sample_actions(self.member_chances(views), self._random)
        actions = np.empty(len(views), np.int64)
        for index in np.unique(drawn):
            rows = np.flatnonzero(drawn == index)
            actions[rows] = self._ask(index, act_checked, views[rows], rows)
        return actions

    def _ask(
        self, index: int, ask: Callable[[Agent, Views], Array], views: Views, rows: Array
    ) -> Array:
        try:
            return ask(self.members[index], views)
        except AgentError as error:
            message = f"has a member {self.members[index].name} that {error}"
            raise AgentError(message, int(rows[error.row or 0])) from error
