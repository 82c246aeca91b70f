"""Measures a learner as it stands."""

import time
from typing import Any

from dominoes_agents.arena import run_arena
from dominoes_agents.learning.config import EXPLOITABILITY
from dominoes_agents.learning.learner import Learner
from dominoes_agents.policies.network_agent import NetworkAgent
from dominoes_agents.training.pools import read_entry
from dominoes_agents.training.seeds import EVALUATION, derive_seed

_USUAL_RIVALS = ("heavy", "counter")


class Evaluation:
    def __init__(self, learner: Learner) -> None:
        self._learner, entries = learner, learner.config.evaluate or _USUAL_RIVALS
        lineups = [tuple(read_entry(entry, (EXPLOITABILITY,))) for entry in entries]
        self._rivals = [
            names
            for names in lineups
            if (names[0].kind, names[0].target) != ("built-in", EXPLOITABILITY)
        ]
        self._measure = None

    def __call__(self) -> float:
        """Add a point to the learner's curve. Return the seconds that its clock is to leave out."""
        learner, config = self._learner, self._learner.config
        policy, header = learner.policy.frozen(), learner.header()
        point: dict[str, Any] = {"steps": learner.steps, "seconds": learner.seconds, "wins": {}}
        if self._rivals:
            standings = run_arena(
                [NetworkAgent("the learner", policy, header)],
                learner.rules,
                config.evaluation_matches,
                derive_seed(config.seed, EVALUATION, learner.steps),
                learner.threads,
                against=self._rivals,
                episode=config.episode,
            )
            for result in standings.results:
                point["wins"][result.opponent] = result.win_rate, *result.win_rate_ci
                if config.reward == "points":
                    points = result.points_per_round, *result.points_per_round_ci
                    point.setdefault("points", {})[result.opponent] = points
        started = time.monotonic()
        learner.curve.append(point)
        return time.monotonic() - started
