"""Finds an equilibrium by discounted counterfactual regret minimisation (arXiv 1809.04040)."""

import itertools
import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dominoes_agents.caller import setting
from dominoes_agents.sheets import as_html
from dominoes_agents.solving.size import USUAL_GIGABYTES, require_solvable
from dominoes_agents.solving.tabular import TabularAgent
from dominoes_agents.solving.tree import PublicTree
from dominoes_agents.solving.walk import LEARN, Walk, walk_tree
from dominoes_env import Array, DominoesError, Rules
from dominoes_env.engine.api import resolve_threads

USUAL_UNTIL = 0.001
_LEAST_UNTIL = 1e-6  # the weights are float32
_AVERAGE_POWER, _REGRET_POWER, _NEGATIVE_KEPT = 3.0, 1.5, 0.5


@dataclass(frozen=True)
class Equilibrium:
    """A policy for one round with a free lead, and how near to an equilibrium it is."""

    agent: TabularAgent
    value: float
    """What the leader expects, in points. The game's true value is within `exploitability`."""
    exploitability: float
    iterations: int
    positions: int
    """With a choice."""
    complete: bool
    """Whether the exploitability is as low as was asked for."""

    def summary(self) -> str:
        return (
            f"{self.agent.rules}: the leader expects {self.value:.5f} points a round.\n"
            f"After {self.iterations:,} iterations over {self.positions:,} positions with a "
            f"choice, a best response gains {self.exploitability:.6f}."
        )

    def _repr_html_(self) -> str:
        return as_html([self.summary()])

    def to_dict(self) -> dict[str, Any]:
        figures = {name: one for name, one in vars(self).items() if name != "agent"}
        return figures | {"rules": self.agent.rules.to_dict()}


class EquilibriumSolver:
    """What `solve` runs, for a caller who wants to watch it or stop it."""

    def __init__(
        self,
        rules: Rules,
        until: float = USUAL_UNTIL,
        *,
        threads: int | None = None,
        gigabytes: float = USUAL_GIGABYTES,
    ) -> None:
        if not until >= _LEAST_UNTIL:
            raise DominoesError(f"{setting('until')} must be {_LEAST_UNTIL:f} or more, not {until}")
        require_solvable(rules, gigabytes)
        self.rules, self.until, self.threads = rules, until, resolve_threads(threads)
        self.best: Equilibrium | None = None
        """The least exploitable policy that has been measured."""
        self._iterations = self._iterate()

    def solve(self) -> Iterator[int]:
        """Go on until `best` is complete, yielding the number of iterations after each."""
        while not (self.best and self.best.complete):
            yield next(self._iterations)

    def _iterate(self) -> Iterator[int]:
        tree = PublicTree(self.rules, self.threads, math.inf)
        regrets, average = np.zeros((2, tree.graph.choices), np.float32)
        next_check = 2
        for past in itertools.count():
            kept = _NEGATIVE_KEPT, past**_REGRET_POWER / (past**_REGRET_POWER + 1)
            share, weights = past**_AVERAGE_POWER, (regrets, regrets)
            for seat in (0, 1):
                walk = Walk(seat, LEARN, weights, written=average, share=share, kept=kept)
                walk_tree(tree.graph, walk, tree.threads)
            done = past + 1
            if done == next_check:  # it costs as much as an iteration, so it grows rarer
                self._check(tree, average, done)
                next_check += max(min(done, 4), done // 8)
            yield done

    def _check(self, tree: PublicTree, average: Array, iterations: int) -> None:
        leading, following = tree.best_values(TabularAgent("", tree.rules, tree.graph, average))
        value, gain = (leading - following) / 2, max(leading + following, 0.0) / 2
        if not self.best or gain < self.best.exploitability:
            agent = TabularAgent("equilibrium", tree.rules, tree.graph, average.copy())
            figures = value, gain, iterations, tree.positions
            self.best = Equilibrium(agent, *figures, complete=gain <= self.until)


def solve(rules: Rules, until: float = USUAL_UNTIL, **options: Any) -> Equilibrium:
    """A policy on which a best response gains at most `until` points a round.

    It takes any rules for two players who do not draw, if their tree fits in `gigabytes`, and plays
    on `threads`. Its round is that of a `PublicTree`.
    """
    solver = EquilibriumSolver(rules, until, **options)
    deque(solver.solve(), maxlen=0)
    assert solver.best
    return solver.best
