"""Provides `Mixture`, which plays as a random draw from several agents."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from dominoes_agents.core.agent import Agent, act_checked, trained_elsewhere
from dominoes_agents.core.answers import AgentError
from dominoes_agents.core.consistency import CheckedProbabilities
from dominoes_agents.core.recent_choices import RecentChoices, digests_of
from dominoes_agents.loading.agents import load_agent
from dominoes_agents.loading.names import list_agents, read_name
from dominoes_agents.networks.network_agent import is_built_in_network, softmax
from dominoes_env import Array, DominoesError, Rules, Views
from dominoes_env.errors import lowercase
from dominoes_env.jit import kernel
from dominoes_env.match.history import Choices, earlier_choices
from dominoes_env.rules import resolve_rules

# The floor of a move's likelihood. If no member would have made all of the seat's moves, those
# that explain the most of them then go on playing.
_LEAST_LIKELIHOOD = 1e-100
_LIKELY = 0.04  # the posterior from which a network is asked before its answer is needed
_NO_DOUBT = -1
_WHY_PROBABILITIES = "A mixture weighs each member by its chance of having made the earlier moves"


def _read_weights(weights: Sequence[float] | None, members: int) -> Array:
    shares = np.ones(members) if weights is None else np.asarray(weights, float)
    if shares.shape != (members,) or not 0 < shares.sum() < np.inf or shares.min() < 0:
        raise DominoesError(
            f"a mixture takes members and a weight of 0 or more for each, not all 0; "
            f"here are {members} members and the weights {shares.tolist()}"
        )
    return np.asarray(shares / shares.sum())


def _floored_log(likelihoods: Array) -> Array:
    return np.log(likelihoods + _LEAST_LIKELIHOOD)


@kernel
def _find_leaders(
    log_weights: Array,
    noise: Array,
    rows: Array,
    known: Array,
    sums: Array,
    leaders: Array,
    is_likely: Array,
    doubts: Array,
) -> bool:
    """Write each view's member with the highest key, and return whether any is still in doubt.

    `known` has the log-likelihoods by choice and member. One that is NaN counts as 0, and if it is
    a leader's, that member is written to `doubts`. `sums` is room to work in.
    """
    first, any_doubt = 0, False
    for row in range(len(leaders)):
        stop = first
        while stop < len(rows) and rows[stop] == row:
            stop += 1
        leader, highest = 0, -np.inf
        for member in range(len(sums)):
            sums[member] = 0
            for choice in range(first, stop):
                if not math.isnan(known[choice, member]):
                    sums[member] += known[choice, member]
            key = log_weights[member] + noise[row, member] + sums[member]
            if key > highest:
                leader, highest = member, key
        leaders[row] = leader
        for choice in range(first, stop):
            doubts[choice] = leader if math.isnan(known[choice, leader]) else _NO_DOUBT
            any_doubt |= doubts[choice] != _NO_DOUBT
        total = 0.0
        for member in range(len(sums)):
            sums[member] = math.exp(log_weights[member] + sums[member] - highest)
            total += sums[member]
        for member in range(len(sums)):
            is_likely[member, row] = member == leader or sums[member] > _LIKELY * total
        first = stop
    return any_doubt


class Mixture(Agent):
    """An `Agent` that plays as if each seat sampled one of several agents for each round.

    It keeps no state. At each move it weights every member by the probability that the member would
    have made the seat's earlier moves, which is equivalent by Kuhn's theorem. A stochastic member
    must therefore implement `probabilities`. One that cannot, such as a search agent, is refused.

    Args:
        members: The agents, each in any form that `load_agent` takes.
        weights: The relative probability of each member. By default they are equal.
        rules: A `Rules` object or the name of a table. It is not needed if a member is an `Agent`.
        seed: The seed of the mixture's random choices. With None, a random seed is used.
        name: The mixture's name in results and messages.
        threads: The maximum number of threads that each member uses.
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
        """The members, as loaded agents."""
        self._probabilities = [
            one.probabilities
            if is_built_in_network(one)
            else CheckedProbabilities(one, _WHY_PROBABILITIES)
            for one in self.members
        ]
        # Any other member could change between two moves, so only these have their answers cached.
        self._is_cached = np.array([is_built_in_network(one) for one in self.members])
        self._recent = RecentChoices(len(members))  # each member's log-likelihood, or NaN
        self.weights = shares
        """The probability of sampling each member. The probabilities sum to 1."""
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
        every_choice = np.arange(len(choices.rows))
        log_posteriors = np.tile(self._log_weights, (len(views), 1))
        for index in np.flatnonzero(self.weights).tolist():
            log_likelihoods = self._log_likelihoods(index, choices, every_choice)
            log_posteriors[:, index] += np.bincount(choices.rows, log_likelihoods, len(views))
        mixed = np.zeros((len(views), self.rules.num_actions))
        for index, posterior in enumerate(softmax(log_posteriors).T):
            rows = np.flatnonzero(posterior > _LEAST_LIKELIHOOD**0.5)
            if len(rows):
                policy = self._ask(index, self._probabilities[index], views, rows, rows)
                mixed[rows] += posterior[rows, None] * policy
        return mixed

    def act(self, views: Views) -> Array:
        self._check(views)
        self._recent.make_room(len(views))
        drawn, is_likely = self._draw_members(views)
        actions = np.empty(len(views), np.int64)
        seen = views.observe()
        scored = []
        for index, member in enumerate(self.members):
            is_drawn = drawn == index
            if is_built_in_network(member) and len(rows := is_likely[index].nonzero()[0]):
                # It scores every row in which it is likely, which saves a call at the next move.
                scores = member.policy.scores(*(part.take(rows, 0) for part in seen))
                actions[is_drawn] = member.actions_from(scores.compress(is_drawn[rows], 0))
                scored.append((index, member, rows, scores))
            elif len(rows := is_drawn.nonzero()[0]):
                act = functools.partial(act_checked, member)
                actions[rows] = self._ask(index, act, views, rows, rows)
        log_likelihoods = np.full((len(views), len(self.members)), np.nan)
        for index, member, rows, scores in scored:
            log_likelihoods[rows, index] = _floored_log(member.chances_from(scores, actions[rows]))
        self._recent.keep(digests_of(views, actions), log_likelihoods)
        return actions

    def _draw_members(self, views: Views) -> tuple[Array, Array]:
        """Sample a member for each view from the posterior, by the Gumbel-max trick.

        A likelihood can only lower a member's key, so it is worked out only for one that leads.
        The second result says, by member and view, which are drawn or have a large posterior.
        """
        choices = earlier_choices(views)
        digests = digests_of(choices.views, choices.actions)
        known = self._recent.recall(digests)
        noise = self._random.gumbel(size=(len(views), len(self.members)))
        drawn = np.empty(len(views), np.int64)
        is_likely = np.empty((len(self.members), len(views)), bool)
        doubts = np.empty(len(digests), np.int64)
        work = np.empty(len(self.members))
        while _find_leaders(
            self._log_weights, noise, choices.rows, known, work, drawn, is_likely, doubts
        ):
            index = int(np.bincount(doubts[doubts != _NO_DOUBT]).argmax())
            (asked,) = (doubts == index).nonzero()
            known[asked, index] = self._log_likelihoods(index, choices, asked)
            self._recent.keep(digests[asked], np.where(self._is_cached, known[asked], np.nan))
        return drawn, is_likely

    def _log_likelihoods(self, index: int, choices: Choices, asked: Array) -> Array:
        """Return a member's log-likelihood of each of the `asked` choices."""
        if not len(asked):
            return np.zeros(0)
        rows = choices.rows[asked]
        policy = self._ask(index, self._probabilities[index], choices.views, asked, rows)
        return _floored_log(policy[np.arange(len(asked)), choices.actions[asked]])

    def _ask(
        self, index: int, ask: Callable[[Views], Array], views: Views, asked: Array, rows: Array
    ) -> Array:
        """Ask a member about `views[asked]`. A failure has its name and the mixture's row."""
        try:
            return ask(views[asked])
        except AgentError as error:
            message = f"has a member {self.members[index].name} that {error}"
            raise AgentError(message, int(rows[error.row or 0])) from error
