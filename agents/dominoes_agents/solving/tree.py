"""Provides `PublicTree`, the tree of a round, which is built once for any number of agents."""

import numpy as np

from dominoes_agents.core.agent import Agent
from dominoes_agents.solving.graph import build_graph
from dominoes_agents.solving.policy_reader import PolicyReader
from dominoes_agents.solving.size import DEFAULT_GIGABYTES, require_solvable
from dominoes_agents.solving.tabular import TabularAgent
from dominoes_agents.solving.walk import FOLLOW, RESPOND, Walk, walk_tree
from dominoes_env import DominoesError, Rules
from dominoes_env.jit import resolve_threads
from dominoes_env.rules import resolve_rules, same_round


class PublicTree:
    """The complete game tree of one round, for evaluating any number of agents exactly.

    The round starts from scores of 0, and the first player may open with any tile. Values are
    expected points per round: a player's own minus its opponent's. Unless a method says otherwise,
    each player moves first half of the time.

    Each method queries the agent at every position. To evaluate one agent several times, call
    `tabulate` once and pass its result.

    Args:
        rules: Rules for two players who do not draw tiles, with a small set. It may be the name of
            one of the `SOLVED_TABLES`, such as `"express-small"`.
        threads: The number of threads, by default one per core. Results do not depend on it.
        gigabytes: The memory limit. Rules that are estimated to need more are refused.
    """

    def __init__(
        self, rules: Rules | str, threads: int | None = None, gigabytes: float = DEFAULT_GIGABYTES
    ) -> None:
        rules = resolve_rules(rules)
        require_solvable(rules, gigabytes)
        self.rules = rules
        """The rules of the round."""
        self.threads = resolve_threads(threads)
        self.graph = build_graph(rules)

    @property
    def positions(self) -> int:
        """The number of information states that have more than one legal move."""
        return int(self.graph.nodes["positions"][0])

    def tabulate(self, agent: Agent) -> TabularAgent:
        """Query an agent at every position, and return its policy as a `TabularAgent`."""
        reader = PolicyReader(agent)
        if not same_round(agent.rules, self.rules):
            raise DominoesError(f"{agent.name} was loaded for {agent.rules}, not for {self.rules}")
        if type(agent) is TabularAgent:
            return agent
        table = TabularAgent(agent.name, agent.rules, self.graph, np.empty(self.graph.choices))
        for _ in reader.fill(self.graph, table.weights, self.threads):
            pass
        return table

    def exploitability(self, agent: Agent) -> float:
        """Return how many points per round a best response wins from `agent`."""
        return sum(self.best_values(agent)) / 2

    def best_values(self, agent: Agent) -> tuple[float, float]:
        """Return a best response's value against `agent` when moving first, and when second."""
        table = self.tabulate(agent)
        return self._value(table.walk(0, RESPOND)), self._value(table.walk(1, RESPOND))

    def best_response(self, agent: Agent) -> TabularAgent:
        """Return a best response to `agent`: the policy that wins the most points from it."""
        table = self.tabulate(agent)
        best = np.zeros(self.graph.choices, np.float32)
        for seat in (0, 1):
            self._value(table.walk(seat, RESPOND)._replace(written=best))
        return TabularAgent("response", self.rules, self.graph, best)

    def payoff(self, agent: Agent, opponent: Agent) -> float:
        """Return the expected lead of `agent` over `opponent`, in points per round."""
        own, other = self.tabulate(agent), self.tabulate(opponent)
        own_weights = np.asarray(own.weights, float)
        other_weights = np.asarray(other.weights, float)
        leading = Walk(0, FOLLOW, (own_weights, other_weights), (own.greedy, other.greedy))
        following = Walk(1, FOLLOW, (other_weights, own_weights), (other.greedy, own.greedy))
        return (self._value(leading) + self._value(following)) / 2

    def _value(self, walk: Walk) -> float:
        return float(walk_tree(self.graph, walk, self.threads)[0].mean())
