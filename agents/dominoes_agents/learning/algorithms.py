"""Finds the algorithm that a config names, and runs it as code that may be a user's."""

import inspect
from collections.abc import Iterator, Mapping
from typing import get_args

from dominoes_agents.blame import blamed
from dominoes_agents.learning.config import Config, find_algorithm
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout import Collector
from dominoes_agents.learning.saving import check_state
from dominoes_agents.options import keywords_for
from dominoes_agents.policies.checkpoints import Scores
from dominoes_agents.user_code import name_of
from dominoes_env import DominoesError
from dominoes_env.errors import one_of


class Algorithm:
    def __init__(self, config: Config) -> None:
        self.name, self._function = name_of(config.algorithm), find_algorithm(config.algorithm)
        self._options = keywords_for(self._function, self.name, config.algorithm_options)
        scores = getattr(self._function, "scores", "logits")
        self.scores: Scores = one_of(f"{self.name}.scores", scores, get_args(Scores))

    def run(self, learner: Learner, collector: Collector) -> Iterator[tuple[int, dict[str, float]]]:
        """Each iteration's number of decisions, and its metrics."""
        call = f"{self.name}(learner, collector)"
        expected = f"{call} must collect, learn and yield a dict of numbers, without end"
        with blamed(f"{call} failed"):
            iterations = self._function(learner, collector, **self._options)
            if not inspect.isgenerator(iterations):
                raise DominoesError(f"{expected}, but it has no yield")
            for metrics in iterations:
                if not isinstance(metrics, Mapping):
                    raise DominoesError(f"{expected}, but it yielded {metrics!r:.60}")
                if not collector.decisions:
                    raise DominoesError(f"{expected}, but it yielded without collecting")
                check_state(learner.state)
                decisions, collector.decisions = collector.decisions, 0
                yield decisions, {str(name): float(value) for name, value in metrics.items()}
        raise DominoesError(f"{expected}, but it ended")
