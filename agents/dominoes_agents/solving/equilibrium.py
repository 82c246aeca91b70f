"""Finds an equilibrium by discounted counterfactual regret minimisation (arXiv 1809.04040)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from dominoes_agents.solving.size import DEFAULT_GIGABYTES
from dominoes_agents.solving.tabular import TabularAgent
from dominoes_agents.solving.tree import PublicTree
from dominoes_agents.solving.walk import LEARN, Walk, walk_tree
from dominoes_agents.support.commands import option_text
from dominoes_agents.support.data_tables import as_html
from dominoes_env import Array, DominoesError, Rules

DEFAULT_UNTIL = 0.001
_LEAST_UNTIL = 1e-6  # the weights are float32
_AVERAGE_POWER = 3.0  # the paper's gamma
_REGRET_POWER = 1.5  # its alpha
_NEGATIVE_KEPT = 0.5  # its beta of 0


@dataclass(frozen=True)
class Equilibrium:
    """The result of `solve`: an approximate Nash equilibrium of one round, with its accuracy."""

    agent: TabularAgent
    """The equilibrium policy as a playable agent. `agent.save` writes it to a file."""
    value: float
    """The expected lead, in points per round, of the player who moves first. The true value of the
    game differs from this by at most `exploitability`."""
    exploitability: float
    """How many points per round a best response wins from this policy."""
    iterations: int
    """The number of iterations of counterfactual regret minimisation that were run."""
    positions: int
    """The number of information states that have more than one legal move."""
    complete: bool
    """Whether the exploitability reached the requested threshold, `until`."""

    def summary(self) -> str:
        """Return the sentences that `dominoes-rl solve` prints."""
        return (
            f"{self.agent.rules}: the leader expects {self.value:.5f} points a round.\n"
            f"After {self.iterations:,} iterations over {self.positions:,} positions with a "
            f"choice, a best response gains {self.exploitability:.6f}."
        )

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return as_html([self.summary()])

    def to_dict(self) -> dict[str, Any]:
        """Return the figures and the rules as a JSON-compatible dict, without the policy."""
        figures = {name: one for name, one in vars(self).items() if name != "agent"}
        return figures | {"rules": self.agent.rules.to_dict()}


def _iterate(tree: PublicTree, regrets: Array, average: Array, past: int) -> None:
    """Update each seat in turn. The more iterations are `past`, the less is discounted."""
    positive_kept = past**_REGRET_POWER / (past**_REGRET_POWER + 1)
    share = past**_AVERAGE_POWER
    kept = _NEGATIVE_KEPT, positive_kept
    for seat in (0, 1):
        walk = Walk(seat, LEARN, (regrets, regrets), written=average, share=share, kept=kept)
        walk_tree(tree.graph, walk, tree.threads)


def solve(
    rules: Rules | str,
    until: float = DEFAULT_UNTIL,
    *,
    threads: int | None = None,
    gigabytes: float = DEFAULT_GIGABYTES,
    report: Callable[[Equilibrium], object] = lambda best: None,
) -> Equilibrium:
    """Compute a Nash equilibrium of one round, by discounted counterfactual regret minimisation.

    The round starts from scores of 0, and the first player may open with any tile.

    Args:
        rules: Rules for two players who do not draw tiles, with a small set. It may be the name of
            one of the `SOLVED_TABLES`, such as `"express-small"`.
        until: The exploitability at which to stop, in points per round. The minimum is 0.000001.
        threads: The number of threads, by default one per core. Results do not depend on it.
        gigabytes: The memory limit. Rules that are estimated to need more are refused.
        report: A function that is called with the best result so far, whenever that improves.
    """
    if not until >= _LEAST_UNTIL:
        raise DominoesError(f"{option_text('until')} must be {_LEAST_UNTIL:f} or more, not {until}")
    tree = PublicTree(rules, threads, gigabytes)
    regrets, average = np.zeros((2, tree.graph.choices), np.float32)
    done = 0
    lowest_gain = math.inf
    while True:
        more = max(min(done, 4), done // 8, 2)  # a measurement costs as much as an iteration
        for past in range(done, done + more):
            _iterate(tree, regrets, average, past)
        done += more
        agent = TabularAgent("equilibrium", tree.rules, tree.graph, average)
        leading, following = tree.best_values(agent)
        value = (leading - following) / 2
        gain = max(leading + following, 0.0) / 2
        if gain < lowest_gain:
            lowest_gain = gain
            agent.weights = average.copy()
            best = Equilibrium(agent, value, gain, done, tree.positions, complete=gain <= until)
            report(best)
            if best.complete:
                return best
