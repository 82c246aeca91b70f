"""A whole run: an algorithm's iterations, with evaluation, logs and checkpoints around them."""

import contextlib
import time
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from numba.core.event import install_timer

from dominoes_agents.learning.config import Config
from dominoes_agents.learning.config_file import settings_with_code
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.optim import cluster
from dominoes_agents.learning.rollout.collector import Collector
from dominoes_agents.learning.run.algorithms import Algorithm
from dominoes_agents.learning.run.evaluation import Evaluation
from dominoes_agents.learning.run.pools import Pools
from dominoes_agents.learning.run.progress import Report, progress_shown
from dominoes_agents.learning.run.run_folder import RunFolder, new_run_path, open_run_folder
from dominoes_agents.learning.run.seeds import ROLLOUT, derive_seed
from dominoes_agents.learning.run.start import new_learner, resume_learner, with_stored_algorithm
from dominoes_agents.networks.pytorch.policies import DivergedError
from dominoes_agents.networks.pytorch.randomness import RandomState
from dominoes_agents.networks.pytorch.weights import load_weights
from dominoes_agents.support.commands import option_text
from dominoes_agents.support.stopping import stoppable, uninterrupted
from dominoes_env import DominoesError, Rules
from dominoes_env.rules import resolve_rules


def _has_not_diverged(learner: Learner, collector: Collector) -> bool:
    try:
        learner.check_health(*collector.tables[0].batch[:2])
    except DominoesError as error:  # a user's network that raises still has good weights
        return not isinstance(error, DivergedError)
    return True


@contextlib.contextmanager
def _saved_if_stopped(folder: RunFolder, collector: Collector) -> Iterator[None]:
    """Whatever ends a run early, what it has learnt is kept, unless it has diverged."""
    try:
        yield
    except DivergedError:
        raise
    except BaseException:
        with uninterrupted():
            if _has_not_diverged(folder.learner, collector):
                folder.checkpoint()
        raise


def _borrow_of_torchs_generator(learner: Learner, seed: int) -> Callable[[], Any]:
    """What a user's code runs under, so that the seed fixes what it draws. Ours needs nothing."""
    if settings_with_code(vars(learner.config)):
        return RandomState(seed, learner.device).active
    return contextlib.nullcontext


def _run(
    learner: Learner, algorithm: Algorithm, path: Path, resume: bool, seed: int, report: Report
) -> None:
    config, own_random_state = learner.config, _borrow_of_torchs_generator(learner, seed)
    with contextlib.ExitStack() as stack:
        with own_random_state():
            pools = Pools(learner, seed)
            collector = Collector(learner, pools.opponents, seed, pools.partners)
            iterations, evaluate = algorithm.run(learner, collector), Evaluation(learner)
            folder = None
            if cluster.rank() == 0:
                folder = stack.enter_context(open_run_folder(path, learner, resume))
                stack.enter_context(_saved_if_stopped(folder, collector))
                if not learner.curve:
                    evaluate()
                    folder.note_evaluation()
        ticked = saved = time.perf_counter()
        while learner.progress < 1:
            stage = int(learner.progress * config.evaluations)
            snapshot = learner.snapshots[collector.random.integers(len(learner.snapshots))]
            load_weights(pools.past.network, snapshot)
            compiling: list[float] = []  # seconds, which are not the run's
            timer = install_timer("numba:compiler_lock", compiling.append)
            with own_random_state(), learner.own_threads(), timer:
                decisions, metrics = next(iterations)
                learner.check_health(*collector.tables[0].batch[:2])
            ticked += sum(compiling)

            # All processes go by the first one's clock, so that they stop together.
            now = time.perf_counter()
            with uninterrupted():
                steps, seconds = cluster.total(decisions, now - ticked if folder else 0)
                learner.steps += int(steps)
                learner.seconds += seconds
            ticked = now
            stage_ended = int(learner.progress * config.evaluations) > stage
            if stage_ended:
                learner.keep_snapshot()
            if folder is None:
                continue
            learner.metrics = {}
            folder.log("train", metrics | {"decisions_per_second": steps / seconds})
            if stage_ended:
                with own_random_state():
                    ticked += evaluate()
                folder.note_evaluation()
            if learner.progress == 1 or now - saved >= config.checkpoint_seconds:
                folder.checkpoint()
                saved = now
            report(learner)


def train(
    rules: Rules | str,
    config: Config,
    out: str | PathLike[str] | None = None,
    *,
    resume: bool = False,
    report: Callable[[Learner], object] = lambda learner: None,
    progress: bool = False,
) -> Learner:
    """Train into the folder `out`, or `resume` from its checkpoint.

    With no `out`, a new folder is made under `runs/`; the learner's `folder` is its path.
    `report(learner)` follows each rollout, with its figures in `learner.metrics`. With several
    processes, only the first process reports. `progress` shows a bar.
    """
    rules = resolve_rules(rules)
    if not isinstance(config, Config):
        raise DominoesError(f"train takes a Config as its second argument, not {config!r:.60}")
    if resume:
        if out is None:
            go_on = option_text("resume", True)
            raise DominoesError(f"{go_on} needs the run's folder as {option_text('out')}")
        config = with_stored_algorithm(config, Path(out))
    algorithm = Algorithm(config)
    path = new_run_path(algorithm.name, rules, config.seed) if out is None else Path(out)
    with stoppable(), cluster.joined(cluster.resolve_device(config.device)):
        learner = (
            resume_learner(rules, config, algorithm, path)
            if resume
            else new_learner(rules, config, algorithm)
        )
        learner.folder = path
        seed = derive_seed(config.seed, ROLLOUT, cluster.rank(), learner.steps)
        learner.generator.manual_seed(derive_seed(seed))
        with progress_shown(report, progress) as reporter:
            _run(learner, algorithm, path, resume, seed, reporter)
    return learner
