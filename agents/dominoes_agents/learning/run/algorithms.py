"""Finds the algorithm that a config names, and runs it as code that may be a user's."""

import inspect
import itertools
from collections.abc import Iterator, Mapping
from typing import Any, get_args

from dominoes_agents.learning.config import (
    ALGORITHMS,
    SETTINGS_OF_ALGORITHM,
    Config,
    find_algorithm,
    without_defaults,
)
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.rollout.collector import Collector
from dominoes_agents.learning.run.saving import check_state
from dominoes_agents.networks.checkpoints import Scores
from dominoes_agents.support.commands import option_text
from dominoes_agents.support.option_syntax import keywords_for
from dominoes_agents.support.user_code import name_of
from dominoes_agents.support.user_errors import blamed
from dominoes_env import DominoesError
from dominoes_env.errors import one_of

# An algorithm of a user's may or may not read these, which shows only when it runs.
_OPTIONAL_SETTINGS = ("epochs", *itertools.chain(*SETTINGS_OF_ALGORITHM.values()))


def _watched(config: Config, unread: set[str]) -> Config:
    """A copy that takes each setting out of `unread` when it is read."""

    class WatchedConfig(Config):
        def __getattribute__(self, name: str) -> Any:
            unread.difference_update(_OPTIONAL_SETTINGS if name == "__dict__" else [name])
            return super().__getattribute__(name)

    watched = object.__new__(WatchedConfig)
    watched.__setstate__((vars(config), {"given": config.given}))
    return watched


class Algorithm:
    def __init__(self, config: Config) -> None:
        self.name, self._function = name_of(config.algorithm), find_algorithm(config.algorithm)
        self._options = keywords_for(self._function, self.name, config.algorithm_options)
        scores = getattr(self._function, "scores", "logits")
        self.scores: Scores = one_of(f"{self.name}.scores", scores, get_args(Scores))

    def run(self, learner: Learner, collector: Collector) -> Iterator[tuple[int, dict[str, float]]]:
        """Each iteration's number of decisions, and its metrics."""
        call = f"{self.name}(learner, collector)"
        expected = f"{call} must collect, learn and yield nothing or a dict of numbers, without end"
        config, unread = learner.config, self._settings_to_read(learner)
        with blamed(f"{call} failed"):
            learner.config = _watched(config, unread) if unread else config
            iterations = self._function(learner, collector, **self._options)
            if not inspect.isgenerator(iterations):
                raise DominoesError(f"{expected}, but it has no yield")
            for yielded in iterations:
                learner.config = config
                if not isinstance(yielded, Mapping | None):
                    raise DominoesError(f"{expected}, but it yielded {yielded!r:.60}")
                if not collector.decisions:
                    raise DominoesError(f"{expected}, but it yielded without collecting")
                if collector.has_read_epochs:
                    unread.discard("epochs")
                if unread and learner.gradient_steps:
                    raise DominoesError(
                        f"{option_text(min(unread))} would have no effect: {self.name} has begun "
                        f"to learn without reading learner.config.{min(unread)}"
                    )
                check_state(learner.state)
                metrics = {str(name): float(value) for name, value in (yielded or {}).items()}
                decisions, collector.decisions = collector.decisions, 0
                yield decisions, learner.recorded.take() | metrics
                learner.config = _watched(config, unread) if unread else config
        raise DominoesError(f"{expected}, but it ended")

    def _settings_to_read(self, learner: Learner) -> set[str]:
        """`Config` has checked those of a built-in algorithm, and a resumed run's cannot change."""
        if self.name in ALGORITHMS or learner.steps:
            return set()
        return without_defaults(vars(learner.config)).keys() & _OPTIONAL_SETTINGS
