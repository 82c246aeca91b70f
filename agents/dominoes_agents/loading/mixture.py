"""Several agents as one."""

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from dominoes_agents.core.agent import Agent, act_checked, trained_elsewhere
from dominoes_agents.core.answers import AgentError
from dominoes_agents.core.consistency import CheckedProbabilities
from dominoes_agents.loading.agents import load_agent
from dominoes_agents.loading.names import list_agents, read_name
from dominoes_agents.networks.network_agent import softmax
from dominoes_env import Array, DominoesError, Rules, Views
from dominoes_env.errors import lowercase
from dominoes_env.match.history import Choices, earlier_choices
from dominoes_env.rules import resolve_rules

# Where no member would have made all the seat's moves, those that explain the most go on.
_NEXT_TO_NEVER = 1e-100
_NEED = "A mixture weighs each member by its chance of having made the earlier moves"


class Mixture(Agent):
    """Plays as if each seat drew one of `members` for each round, with chances as `weights`.

    It keeps no state: a member counts by its chance of having made the seat's earlier moves (Kuhn's
    theorem). So a member that moves at random must give its `probabilities`, and one that does
    not, such as a searcher, is refused. A member is otherwise anything that `load_agent` takes.
    `rules` are needed only if none is loaded yet.
    """

    value_name, value_format = "chance", ".1%"
    checks_own_answers = True

    def __init__(
        self,
        members: Any,
        weights: Sequence[float] | None = None,
        rules: Rules | str | None = None,
        seed: int | None = None,
        name: str = "mixture",
        threads: int | None = None,
    ) -> None:
        members = list_agents(members)
        shares = np.ones(len(members)) if weights is None else np.asarray(weights, float)
        if shares.shape != (len(members),) or not 0 < shares.sum() < np.inf or shares.min() < 0:
            raise DominoesError(
                f"a mixture takes members and a weight of 0 or more for each, not all 0; "
                f"here are {len(members)} members and the weights {shares.tolist()}"
            )
        if rules is None:
            rules = next((one.rules for one in members if isinstance(one, Agent)), None)
        if rules is None:
            raise DominoesError("a mixture needs rules=, or a member from load_agent")
        rules, names = resolve_rules(rules), list(map(read_name, members))
        if seeded := [one.text for one in names if "seed" in map(lowercase, one.options)]:
            raise DominoesError(f"a mixture seeds its members, so give it the seed of {seeded[0]}")
        self.members = [load_agent(one, rules, threads=threads) for one in names]
        self._probabilities = [CheckedProbabilities(one, _NEED) for one in self.members]
        self.weights = shares / shares.sum()
        self.files = tuple(path for member in self.members for path in member.files)
        # One member that learnt another game is enough for results to say so.
        elsewhere = next(filter(None, map(trained_elsewhere, self.members)), None)
        self.trained_for = elsewhere or self.members[0].trained_for
        self.batch_size = min(member.batch_size for member in self.members)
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

    @property
    @np.errstate(divide="ignore")
    def _log_weights(self) -> Array:
        return np.asarray(np.log(self.weights))

    def probabilities(self, views: Views) -> Array:
        self._check(views)
        choices, logs = earlier_choices(views), np.tile(self._log_weights, (len(views), 1))
        for index in np.flatnonzero(self.weights).tolist():
            logs[:, index] += self._log_likelihoods(index, choices, np.ones(len(views), bool))
        total = np.zeros((len(views), self.rules.num_actions))
        for index, chances in enumerate(softmax(logs).T):
            if len(rows := np.flatnonzero(chances > _NEXT_TO_NEVER**0.5)):
                asked = self._ask(index, self._probabilities[index], views[rows], rows)
                total[rows] += chances[rows, None] * asked
        return total

    def act(self, views: Views) -> Array:
        self._check(views)
        drawn, actions = self._draw_members(views), np.empty(len(views), np.int64)
        for index in np.unique(drawn).tolist():
            rows = np.flatnonzero(drawn == index)
            act = functools.partial(act_checked, self.members[index])
            actions[rows] = self._ask(index, act, views[rows], rows)
        return actions

    def _draw_members(self, views: Views) -> Array:
        """The largest of the log chances, each with Gumbel noise, is a fair draw.

        A likelihood can only lower a member's key, so it is worked out only for one that leads.
        """
        choices, rows = earlier_choices(views), np.arange(len(views))
        keys = self._log_weights + self._random.gumbel(size=(len(views), len(self.members)))
        known = np.zeros(keys.shape, bool)
        while (unsure := ~known[rows, leaders := keys.argmax(axis=1)]).any():
            index = int(np.bincount(leaders[unsure]).argmax())
            wanted = unsure & (leaders == index)
            keys[:, index] += self._log_likelihoods(index, choices, wanted)
            known[:, index] |= wanted
        return np.asarray(leaders)

    def _log_likelihoods(self, index: int, choices: Choices, wanted: Array) -> Array:
        """By row: the log of a member's chance to have made the seat's moves; 0 if not wanted."""
        if not len(some := np.flatnonzero(wanted[choices.rows])):
            return np.zeros(len(wanted))
        ask = self._probabilities[index]
        chances = self._ask(index, ask, choices.views[some], choices.rows[some])
        made = chances[np.arange(len(some)), choices.actions[some]]
        return np.bincount(choices.rows[some], np.log(made + _NEXT_TO_NEVER), len(wanted))

    def _ask(self, index: int, ask: Callable[[Views], Array], views: Views, rows: Array) -> Array:
        try:
            return ask(views)
        except AgentError as error:
            message = f"has a member {self.members[index].name} that {error}"
            raise AgentError(message, int(rows[error.row or 0])) from error
