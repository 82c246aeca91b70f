"""A whole run: an algorithm's iterations, with evaluation, logs and checkpoints around them."""

import contextlib
import dataclasses
import functools
import time
from collections.abc import Callable, Iterator
from os import PathLike
from pathlib import Path

import numpy as np
import torch

from dominoes_agents.agent import Agent
from dominoes_agents.arena import run_arena
from dominoes_agents.learning import cluster
from dominoes_agents.learning.algorithms import Algorithm
from dominoes_agents.learning.checkpoints import read_checkpoint, section
from dominoes_agents.learning.config import PAST, SELF, Config, make_config, stored_settings
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.networks import DivergedError, TorchPolicy, at_table, make_policy
from dominoes_agents.learning.rollout import Collector
from dominoes_agents.loading import load_agent
from dominoes_agents.options import split_options
from dominoes_agents.policies.network_agent import NetworkAgent
from dominoes_agents.run_files import CHECKPOINT_FILE
from dominoes_agents.stopping import stoppable, uninterrupted
from dominoes_agents.training.run_folder import (
    RunFolder,
    holds_no_work,
    open_run_folder,
    read_run_config,
)
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import fold

_EVALUATION_BOTS = ("heavy", "counter")
_FREE_ON_RESUME = {"minutes", "steps", "device", "bfloat16", "threads", "checkpoint_seconds"}
_SHAPE = "inputs", "hidden", "network_options", "history"
_ROLLOUT, _EVALUATION, _FINAL_TEST = range(3)


def _derive_seed(*numbers: int) -> int:
    return int(np.random.SeedSequence(numbers).generate_state(1, np.uint64)[0])


def held_out_seed(config: Config) -> int:
    """A seed for deals that the run has neither trained nor been evaluated on."""
    return _derive_seed(config.seed, _FINAL_TEST) % 2**53  # exact in any JSON reader


def _resume(rules: Rules, config: Config, algorithm: Algorithm, out: Path) -> Learner:
    stored, stored_rules = read_run_config(out)
    if config.start_from is not None:
        shape = {name: getattr(stored, name) for name in _SHAPE}
        config = dataclasses.replace(config, network=config.network or stored.network, **shape)
    before = stored_settings(stored) | dataclasses.asdict(Rules.preset(**stored_rules))
    after = stored_settings(config) | dataclasses.asdict(rules)
    if changed := [name for name in before.keys() - _FREE_ON_RESUME if before[name] != after[name]]:
        raise DominoesError(f"{', '.join(sorted(changed))} cannot change when a run is resumed")
    if holds_no_work(out):
        return _begin(rules, config, algorithm)
    learner = Learner(rules, config, algorithm.scores)
    learner.restore(out / CHECKPOINT_FILE)
    return learner


def _begin(rules: Rules, config: Config, algorithm: Algorithm) -> Learner:
    if config.start_from is None:
        learner = Learner(rules, config, algorithm.scores)
    else:
        name, options = split_options(config.start_from)
        for option in options.keys() - {"network"}:
            raise DominoesError(f"start_from has no option {option!r}")
        network = config.network or (str(options["network"]) if "network" in options else None)
        start = load_agent(name, rules, **{"network": network} if network else {})
        if start.header.scores != algorithm.scores:
            raise DominoesError(f"{algorithm.name} cannot start from {start.algorithm} weights")
        shape = {name: getattr(start.header, name) for name in _SHAPE}
        for setting in ("network_options", "history"):
            if getattr(config, setting) and getattr(config, setting) != shape[setting]:
                raise DominoesError(f"{name} has {setting} = {shape[setting]}, which cannot change")
        learner = Learner(
            rules, dataclasses.replace(config, network=network, **shape), algorithm.scores
        )
        weights = {name: torch.tensor(one) for name, one in start.named_weights()}
        if config.is_mixed or network:
            weights = section("policy", read_checkpoint(start.files[0])[1])
        learner.network.load_state_dict(weights)
    learner.keep_snapshot()
    return learner


def _evaluate(learner: Learner) -> None:
    config, wins = learner.config, {}
    agent = learner.agent()
    for bot in _EVALUATION_BOTS:
        seed = _derive_seed(config.seed, _EVALUATION, learner.steps)
        standings = run_arena([agent, bot], learner.rules, config.evaluation_matches, seed)
        wins[bot] = (standings.results[0].win_rate, *standings.results[0].win_rate_ci)
    learner.curve.append({"steps": learner.steps, "seconds": learner.seconds, "wins": wins})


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


def _opponents(learner: Learner, past: TorchPolicy, seed: int, rules: Rules) -> list[Agent | None]:
    def load(index: int, name: str) -> Agent | None:
        special = name in (SELF, PAST) or (fold(name) in (SELF, PAST) and not Path(name).exists())
        if not special:
            return load_agent(name, rules, _derive_seed(seed, index))
        if fold(name) == SELF:
            return None
        return NetworkAgent(PAST, at_table(past, rules, learner.config), learner.agent().header)

    return [load(index, name) for index, name in enumerate(learner.config.opponents)]


def _run(
    learner: Learner,
    algorithm: Algorithm,
    path: Path,
    resume: bool,
    report: Callable[[Learner], None],
) -> None:
    config, rules = learner.config, learner.rules
    seed = _derive_seed(config.seed, _ROLLOUT, cluster.rank(), learner.steps)
    torch.manual_seed(seed)  # for a network's or an algorithm's own random numbers
    past = make_policy(rules, config)
    past.network.to(learner.device)
    collector = Collector(learner, functools.partial(_opponents, learner, past, seed), seed)
    iterations = algorithm.run(learner, collector)
    with contextlib.ExitStack() as stack:
        folder = None
        if cluster.rank() == 0:
            folder = stack.enter_context(open_run_folder(path, learner, resume))
            stack.enter_context(_saved_if_stopped(folder, collector))
            if not learner.curve:
                _evaluate(learner)
                folder.note_evaluation()
        ticked = saved = time.monotonic()
        while learner.progress < 1:
            stage = int(learner.progress * config.evaluations)
            snapshot = learner.snapshots[collector.random.integers(len(learner.snapshots))]
            past.network.load_state_dict(snapshot)
            decisions, metrics = next(iterations)
            learner.check_health(*collector.tables[0].batch[:2])

            # All processes go by the first one's clock, so that they stop together.
            now = time.monotonic()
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
            folder.log("train", metrics | {"decisions_per_second": steps / seconds})
            if stage_ended:
                _evaluate(learner)
                folder.note_evaluation()
            if learner.progress == 1 or now - saved >= config.checkpoint_seconds:
                folder.checkpoint()
                saved = now
            report(learner)


def train(
    rules: Rules,
    config: Config,
    out: str | PathLike[str],
    *,
    resume: bool = False,
    report: Callable[[Learner], None] = lambda learner: None,
) -> Learner:
    """Train into the folder `out`, or go on from its checkpoint. `report` follows each rollout.

    Of the learner, `agent()`, `steps`, `seconds`, `progress` and `curve` are public.
    """
    config = make_config(**vars(config))
    algorithm = Algorithm(config)
    if config.threads is not None:
        torch.set_num_threads(config.threads)
    with stoppable(), cluster.joined(cluster.resolve_device(config.device)):
        learner = (
            _resume(rules, config, algorithm, Path(out))
            if resume
            else _begin(rules, config, algorithm)
        )
        with torch.random.fork_rng(devices=[]):
            _run(learner, algorithm, Path(out), resume, report)
    return learner
