"""Provides `Mixture`, which plays as a random draw from several agents."""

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

# The floor of a move's likelihood. If no member would have made all of the seat's moves, those
# that explain the most of them then go on playing.
_LEAST_LIKELIHOOD = 1e-100
_WHY_PROBABILITIES = "A mixture weighs each member by its chance of having made the earlier moves"


def _read_weights(weights: Sequence[float] | None, members: int) -> Array:
    shares = np.ones(members) if weights is None else np.asarray(weights, float)
    if shares.shape != (members,) or not 0 < shares.sum() < np.inf or shares.min() < 0:
        raise DominoesError(
            f"a mixture takes members and a weight of 0 or more for each, not all 0; "
            f"here are {members} members and the weights {shares.tolist()}"
        )
    return np.asarray(shares / shares.sum())


class Mixture(Agent):
    """Plays as if each seat drew one of `members` for each round, in proportion to `weights`.

    It keeps no state: each member is weighted by its probability of having made the seat's earlier
    moves (Kuhn's theorem). So a member that moves at random must give its `probabilities`, and one
    that does not, such as a searcher, is refused. A member is otherwise anything that `load_agent`
    takes. `rules` are needed only if no member is loaded yet.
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
        shares = _read_weights(weights, len(members))
        if rules is None:
            rules = next((one.rules for one in members if isinstance(one, Agent)), None)
        if rules is None:
            raise DominoesError("a mixture needs rules=, or a member from load_agent")
        rules = resolve_rules(rules)
        names = [read_name(member) for member in members]
        for member in names:
            if "seed" in map(lowercase, member.options):
                raise DominoesError(
                    f"a mixture seeds its members, so give it the seed of {member.text}"
                )
        self.members = [load_agent(member, rules, threads=threads) for member in names]
        """The loaded agents."""
        self._probabilities = [
            CheckedProbabilities(one, _WHY_PROBABILITIES) for one in self.members
        ]
        self.weights = shares
        """The probability of drawing each member. They add up to 1."""
        self.files = tuple(path for member in self.members for path in member.files)
        # One member that learnt another game is enough for results to say so.
        elsewhere = next(filter(None, map(trained_elsewhere, self.members)), None)
        self.trained_for = elsewhere or self.members[0].trained_for
        self.batch_size = min(member.batch_size for member in self.members)
        super().__init__(name, rules, seed)

    def reseed(self, seed: int | None) -> None:
        super().reseed(seed)
        if seed is not None:
            for member in self.members:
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
        choices = earlier_choices(views)
        every_row = np.ones(len(views), bool)
        log_posteriors = np.tile(self._log_weights, (len(views), 1))
        for index in np.flatnonzero(self.weights).tolist():
            log_posteriors[:, index] += self._log_likelihoods(index, choices, every_row)
        mixed = np.zeros((len(views), self.rules.num_actions))
        for index, posterior in enumerate(softmax(log_posteriors).T):
            rows = np.flatnonzero(posterior > _LEAST_LIKELIHOOD**0.5)
            if len(rows):
                policy = self._ask(index, self._probabilities[index], views[rows], rows)
                mixed[rows] += posterior[rows, None] * policy
        return mixed

    def act(self, views: Views) -> Array:
        self._check(views)
        drawn = self._draw_members(views)
        actions = np.empty(len(views), np.int64)
        for index in np.unique(drawn).tolist():
            rows = np.flatnonzero(drawn == index)
            act = functools.partial(act_checked, self.members[index])
            actions[rows] = self._ask(index, act, views[rows], rows)
        return actions

    def _draw_members(self, views: Views) -> Array:
        """Sample a member for each view from the posterior, by the Gumbel-max trick.

        A likelihood can only lower a member's key, so it is worked out only for one that leads.
        """
        choices = earlier_choices(views)
        rows = np.arange(len(views))
        keys = self._log_weights + self._random.gumbel(size=(len(views), len(self.members)))
        known = np.zeros(keys.shape, bool)
        while True:
            leaders = keys.argmax(axis=1)
            unsure = ~known[rows, leaders]
            if not unsure.any():
                return np.asarray(leaders)
            index = int(np.bincount(leaders[unsure]).argmax())
            wanted = unsure & (leaders == index)
            keys[:, index] += self._log_likelihoods(index, choices, wanted)
            known[:, index] |= wanted

    def _log_likelihoods(self, index: int, choices: Choices, wanted: Array) -> Array:
        """Return a member's log-likelihood of the earlier moves in `wanted` rows, and else 0."""
        asked = np.flatnonzero(wanted[choices.rows])
        if not len(asked):
            return np.zeros(len(wanted))
        rows = choices.rows[asked]
        policy = self._ask(index, self._probabilities[index], choices.views[asked], rows)
        likelihoods = policy[np.arange(len(asked)), choices.actions[asked]]
        return np.bincount(rows, np.log(likelihoods + _LEAST_LIKELIHOOD), len(wanted))

    def _ask(self, index: int, ask: Callable[[Views], Array], views: Views, rows: Array) -> Array:
        """Call a member, and report its failure under its name and the mixture's row."""
        try:
            return ask(views)
        except AgentError as error:
            message = f"has a member {self.members[index].name} that {error}"
            raise AgentError(message, int(rows[error.row or 0])) from error
