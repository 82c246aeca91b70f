"""`train`: runs an algorithm's iterations, with evaluations, logs and checkpoints around them."""

import contextlib
import time
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from numba.core.event import install_timer
from torch import Tensor

from dominoes_agents.learning.config import Config
from dominoes_agents.learning.config_file import settings_with_code
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.optim import cluster
from dominoes_agents.learning.run.algorithms import Algorithm
from dominoes_agents.learning.run.evaluation import Evaluation
from dominoes_agents.learning.run.pools import Pools
from dominoes_agents.learning.run.progress import Report, progress_shown
from dominoes_agents.learning.run.run_folder import RunFolder, new_run_path, open_run_folder
from dominoes_agents.learning.run.seeds import ROLLOUT, derive_seed
from dominoes_agents.learning.run.start import new_learner, resume_learner, with_stored_defaults
from dominoes_agents.networks.pytorch.devices import resolve_device
from dominoes_agents.networks.pytorch.policies import DivergedError
from dominoes_agents.networks.pytorch.randomness import RandomState
from dominoes_agents.support.commands import option_text
from dominoes_agents.support.stopping import stoppable, uninterrupted
from dominoes_env import DominoesError, Rules
from dominoes_env.rules import resolve_rules


def _metrics_added_by(report: Report, learner: Learner) -> dict[str, float]:
    known = set(learner.metrics)
    report(learner)
    added = {}
    metrics: dict[Any, Any] = learner.metrics  # whatever `report` has put there
    for name, value in metrics.items():
        if name in known:
            continue
        try:
            added[str(name)] = float(value.detach() if isinstance(value, Tensor) else value)
        except (TypeError, ValueError, RuntimeError):
            raise DominoesError(f"the metric {name} must be a number, not {value!r:.60}") from None
    return added


class _Run:
    """One process's part in a run. Only the first process has the folder, and evaluates."""

    def __init__(self, learner: Learner, algorithm: Algorithm, seed: int) -> None:
        self._learner, config = learner, learner.config
        # The seed fixes what a user's code draws from torch's global generator. Ours draws nothing.
        self._own_random_state: Callable[[], Any] = contextlib.nullcontext
        if settings_with_code(vars(config)):
            self._own_random_state = RandomState(seed, learner.device).active
        with self._own_random_state():
            self._pools = Pools(learner, config.opponents, config.partners, seed)
            self._collector = learner.collector(seed, self._pools.opponents, self._pools.partners)
        self._iterations = algorithm.run(learner, self._collector)
        self._evaluation = Evaluation(
            learner, config.evaluate, config.evaluation_matches, config.seed
        )
        self._clock = time.perf_counter()  # the time from which the next iteration is counted

    def _goes_on(self) -> bool:
        """All processes end together, whichever of them was told to stop."""
        learner = self._learner
        learner.is_stopping = cluster.total(learner.is_stopping)[0] > 0
        return learner.progress < 1 and not learner.is_stopping

    def follow(self) -> None:
        """Learn to the end, as a process other than the first."""
        while self._goes_on():
            self._iterate(keeps_time=False)

    def lead(self, folder: RunFolder, report: Report) -> None:
        """Learn to the end, with evaluations, logs and checkpoints."""
        learner = self._learner
        with self._saved_if_stopped(folder):
            if not learner.curve:
                self._evaluate(folder)
            self._clock = saved_at = time.perf_counter()
            is_saved = True
            while self._goes_on():
                metrics, ends_stage = self._iterate(keeps_time=True)
                learner.metrics = {}
                folder.log({f"train/{name}": value for name, value in metrics.items()})
                if ends_stage:
                    self._evaluate(folder)
                is_due = time.perf_counter() - saved_at >= learner.config.checkpoint_seconds
                if is_saved := is_due or learner.progress == 1:
                    folder.checkpoint()
                    saved_at = time.perf_counter()
                added = _metrics_added_by(report, learner)
                folder.log_reported(added)
                is_saved = is_saved and not added
            if learner.curve[-1]["steps"] < learner.steps and learner.is_stopping:
                self._evaluate(folder)
                folder.log_reported({})
                is_saved = False
            if not is_saved:
                folder.checkpoint()

    def _stage(self) -> int:
        return int(self._learner.progress * self._learner.config.evaluations)

    def _iterate(self, keeps_time: bool) -> tuple[dict[str, float], bool]:
        """Learn from one rollout. Return its metrics, and whether an evaluation is due."""
        learner, stage = self._learner, self._stage()
        self._pools.draw_past(self._collector.random)
        compiling: list[float] = []  # seconds, which are not the run's
        timer = install_timer("numba:compiler_lock", compiling.append)
        with self._own_random_state(), learner.own_threads(), timer:
            decisions, metrics = next(self._iterations)
            self._check_health()
        now = time.perf_counter()
        elapsed = now - self._clock - sum(compiling)
        self._clock = now
        # All processes go by the first one's clock, so that they stop together.
        with uninterrupted():
            steps, seconds = cluster.total(decisions, elapsed if keeps_time else 0)
            learner.steps += int(steps)
            learner.seconds += seconds
        ends_stage = self._stage() > stage
        if ends_stage:
            learner.keep_snapshot()
        return metrics | {"decisions_per_second": steps / seconds}, ends_stage

    def _evaluate(self, folder: RunFolder) -> None:
        with self._own_random_state():
            self._clock += self._evaluation()
        folder.note_evaluation(self._learner.config.keep_best)

    def _check_health(self) -> None:
        batch = self._collector.tables[0].batch
        self._learner.check_health(batch.observation, batch.action_mask)

    def _has_diverged(self) -> bool:
        try:
            self._check_health()
        except DominoesError as error:  # a user's network that raises still has good weights
            return isinstance(error, DivergedError)
        return False

    @contextlib.contextmanager
    def _saved_if_stopped(self, folder: RunFolder) -> Iterator[None]:
        """Whatever ends a run early, what it has learnt is kept, unless it has diverged."""
        try:
            yield
        except DivergedError:
            raise
        except BaseException as error:
            with uninterrupted():
                if not self._has_diverged():
                    folder.checkpoint()
                    if isinstance(error, KeyboardInterrupt):  # the caller gets no learner to ask
                        error.add_note(f"The run so far is saved in {self._learner.folder}")
            raise


def train(
    rules: Rules | str,
    config: Config,
    out: str | PathLike[str] | None = None,
    *,
    resume: bool = False,
    report: Callable[[Learner], object] = lambda learner: None,
    progress: bool = False,
) -> Learner:
    """Train an agent, and save its checkpoints, metrics and learning curve in a run folder.

    Args:
        rules: A `Rules` object, or the name of a table such as `"draw-2"`.
        config: The settings of the run.
        out: The run folder. By default a new one is created under `runs/`.
        resume: Whether to continue from the checkpoint in `out`.
        report: A callback that is called with the `Learner` after each rollout. It may read and add
            to `learner.metrics`, and call `learner.stop()`. With several processes, it is called
            only in the first.
        progress: Whether to show a progress bar.

    Returns:
        The learner. `learner.agent()` is the trained agent, and `learner.folder` is the run folder.
    """
    rules = resolve_rules(rules)
    if not isinstance(config, Config):
        raise DominoesError(f"train takes a Config as its second argument, not {config!r:.60}")
    if resume:
        if out is None:
            go_on = option_text("resume", True)
            raise DominoesError(f"{go_on} needs the run's folder as {option_text('out')}")
        config = with_stored_defaults(config, Path(out))
    algorithm = Algorithm(config)
    path = new_run_path(algorithm.name, rules, config.seed) if out is None else Path(out)
    with stoppable(), cluster.joined(resolve_device(config.device)):
        learner = (
            resume_learner(rules, config, algorithm, path)
            if resume
            else new_learner(rules, config, algorithm)
        )
        learner.folder = path
        seed = derive_seed(config.seed, ROLLOUT, cluster.rank(), learner.steps)
        learner.generator.manual_seed(derive_seed(seed))
        run = _Run(learner, algorithm, seed)
        if cluster.rank() > 0:
            run.follow()
        else:
            with (
                progress_shown(report, progress) as reporter,
                open_run_folder(path, learner, resume) as folder,
            ):
                run.lead(folder, reporter)
    return learner
