"""Measures a learner's strength during its run."""

import functools
import sys
import time
from collections.abc import Mapping, Sequence
from typing import Any

from dominoes_agents.arena import run_arena
from dominoes_agents.core.agent import describe_training
from dominoes_agents.learning.config import EXPLOITABILITY
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.run.pools import read_entry
from dominoes_agents.learning.run.seeds import EVALUATION, derive_seed
from dominoes_agents.networks.network_agent import NetworkAgent
from dominoes_agents.solving import PublicTree, require_solvable
from dominoes_agents.support.commands import option_text
from dominoes_env import DominoesError
from dominoes_env.errors import lowercase

FIGURES = {"wins": "win_rate", "points": "points_per_round"}
"""What a point of the curve holds for each rival, and its name as a metric."""
_USUAL_RIVALS = ("heavy", "counter")


def metrics_of(point: Mapping[str, Any]) -> dict[str, float]:
    """An evaluation's figures without their intervals, by names such as `win_rate/counter`."""
    played = {
        f"{group}/{rival}": figure[0]
        for key, group in FIGURES.items()
        for rival, figure in point.get(key, {}).items()
    }
    exact = point.get(EXPLOITABILITY, {})
    return played | {f"{EXPLOITABILITY}/{way}": figure for way, figure in exact.items()}


def is_best_so_far(curve: Sequence[Mapping[str, Any]], metric: str) -> bool:
    """Whether no earlier evaluation was better than the last. Less exploitability is better."""
    names = {lowercase(name): name for name in metrics_of(curve[-1])}
    wanted = lowercase(metric)
    name = names.get(f"{wanted}/sampled" if wanted == EXPLOITABILITY else wanted)
    if name is None:
        raise DominoesError(
            f"{option_text('keep_best')} must be one of {', '.join(names.values())}, not "
            f"{metric!r:.60}. {option_text('evaluate')} says what is measured"
        )
    figures = [metrics_of(point)[name] for point in curve]
    return figures[-1] == (min if name.startswith(EXPLOITABILITY) else max)(figures)


class Evaluation:
    """Plays the rivals that a config's `evaluate` names, or works out the exploitability."""

    def __init__(self, learner: Learner, entries: Sequence[Any], matches: int, seed: int) -> None:
        self._learner, self._matches, self._seed = learner, matches, seed
        self._rivals: list[Any] = []
        self._is_exact = False
        for entry in entries or _USUAL_RIVALS:
            names = read_entry(entry, (EXPLOITABILITY,))
            if not any((one.kind, one.target) == ("built-in", EXPLOITABILITY) for one in names):
                self._rivals.append(tuple(names))
            elif len(names) > 1 or names[0].options:
                raise DominoesError(f"{EXPLOITABILITY} takes no option or partner, as in {entry}")
            else:
                require_solvable(learner.rules)
                self._is_exact = True

    def __call__(self) -> float:
        """Add a point to the learner's curve, and return the seconds that its clock leaves out."""
        learner = self._learner
        point = {"steps": learner.steps, "seconds": learner.seconds} | self._play()
        started = time.monotonic()
        learner.curve.append(
            point | ({EXPLOITABILITY: self._exploitability()} if self._is_exact else {})
        )
        return time.monotonic() - started

    def _agent(self, greedy: bool = True) -> NetworkAgent:
        learner = self._learner
        return NetworkAgent("the learner", learner.policy.frozen(), learner.header(), greedy=greedy)

    def _play(self) -> dict[str, Any]:
        learner, objective = self._learner, self._learner.plan.objective
        if not self._rivals:
            return {"wins": {}}
        seed = derive_seed(self._seed, EVALUATION, learner.steps)
        matches = learner.rules, self._matches, seed, learner.threads
        met = run_arena([self._agent()], *matches, against=self._rivals, episode=objective.episode)
        if not learner.curve:
            for name, rules in met.trained_for.items():
                print(describe_training(name, rules), file=sys.stderr)
        wins = {one.opponent: (one.win_rate, *one.win_rate_ci) for one in met.results}
        points = {
            one.opponent: (one.points_per_round, *one.points_per_round_ci) for one in met.results
        }
        return {"wins": wins} | ({"points": points} if objective.reward == "points" else {})

    @functools.cached_property
    def _tree(self) -> PublicTree:
        return PublicTree(self._learner.rules, self._learner.threads)

    def _exploitability(self) -> dict[str, float]:
        """A network of values never samples, so its two figures are the same."""
        table = self._tree.tabulate(self._agent(greedy=self._learner.header().scores == "values"))
        sampled, table.greedy = self._tree.exploitability(table), True
        return {"greedy": self._tree.exploitability(table), "sampled": sampled}
