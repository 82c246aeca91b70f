"""A whole run: an algorithm's iterations, with evaluation, logs and checkpoints around them."""

import contextlib
import time
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path

from numba.core.event import install_timer

from dominoes_agents.caller import setting
from dominoes_agents.learning import cluster
from dominoes_agents.learning.algorithms import Algorithm
from dominoes_agents.learning.config import Config, make_config
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.networks import DivergedError
from dominoes_agents.learning.rollout import Collector
from dominoes_agents.stopping import stoppable, uninterrupted
from dominoes_agents.training.evaluation import Evaluation
from dominoes_agents.training.pools import Pools
from dominoes_agents.training.progress import Report, progress_shown
from dominoes_agents.training.run_folder import RunFolder, new_run_path, open_run_folder
from dominoes_agents.training.seeds import ROLLOUT, derive_seed
from dominoes_agents.training.start import new_learner, resume_learner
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


def _run(
    learner: Learner, algorithm: Algorithm, path: Path, resume: bool, seed: int, report: Report
) -> None:
    config, pools = learner.config, Pools(learner, seed)
    collector = Collector(learner, pools.opponents, seed, pools.partners)
    iterations, evaluate = algorithm.run(learner, collector), Evaluation(learner)
    with contextlib.ExitStack() as stack:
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
            pools.past.network.load_state_dict(snapshot)
            compiling: list[float] = []  # seconds, which are not the run's
            with learner.own_threads(), install_timer("numba:compiler_lock", compiling.append):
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
                ticked += evaluate()
                folder.note_evaluation()
            if learner.progress == 1 or now - saved >= config.checkpoint_seconds:
                folder.checkpoint()
                saved = now
            report(learner)


def train(
    rules: Rules,
    config: Config,
    out: str | PathLike[str] | None = None,
    *,
    resume: bool = False,
    report: Callable[[Learner], object] = lambda learner: None,
    progress: bool = False,
) -> Learner:
    """Train into the folder `out`, or `resume` from its checkpoint.

    With no `out`, a new folder is made under `runs/`; the learner's `folder` is its path.
    `report(learner)` follows each rollout, with its figures in `learner.metrics`. Under `torchrun`
    only the first process reports. `progress` shows a bar.
    """
    rules = resolve_rules(rules)
    config = make_config(**vars(config))
    algorithm = Algorithm(config)
    if resume and out is None:
        raise DominoesError(f"{setting('resume', True)} needs the run's folder as {setting('out')}")
    path = new_run_path(algorithm.name, rules, config.seed) if out is None else Path(out)
    with stoppable(), cluster.joined(cluster.resolve_device(config.device)):
        learner = (
            resume_learner(rules, config, algorithm, path)
            if resume
            else new_learner(rules, config, algorithm)
        )
        learner.folder = path
        seed = derive_seed(config.seed, ROLLOUT, cluster.rank(), learner.steps)
        # The seed is for a network's or an algorithm's own random numbers too.
        with cluster.seeded(seed, learner.device), progress_shown(report, progress) as reporter:
            _run(learner, algorithm, path, resume, seed, reporter)
    return learner
