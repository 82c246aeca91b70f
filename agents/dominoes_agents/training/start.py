"""The learner with which a run starts: a new one, a trained agent's, or the run's own last."""

import dataclasses
from pathlib import Path

from dominoes_agents.learning.algorithms import Algorithm
from dominoes_agents.learning.config import Config, stored_settings
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.saving import restore, take_weights
from dominoes_agents.names import read_name
from dominoes_agents.policies.checkpoints import open_checkpoint
from dominoes_agents.policies.shipped import find_weights
from dominoes_agents.run_files import CHECKPOINT_FILE
from dominoes_agents.training.run_folder import holds_no_work, read_run_config
from dominoes_env import DominoesError, Rules

_FREE_ON_RESUME = {"minutes", "steps", "device", "bfloat16", "threads", "checkpoint_seconds"}
_SHAPE = "inputs", "hidden", "network_options", "history"


def resume_learner(rules: Rules, config: Config, algorithm: Algorithm, out: Path) -> Learner:
    stored, stored_rules = read_run_config(out)
    if config.start_from is not None:
        shape = {name: getattr(stored, name) for name in _SHAPE}
        config = dataclasses.replace(config, network=config.network or stored.network, **shape)
    before = stored_settings(stored) | dataclasses.asdict(Rules.preset(**stored_rules))
    after = stored_settings(config) | dataclasses.asdict(rules)
    if changed := [name for name in before.keys() - _FREE_ON_RESUME if before[name] != after[name]]:
        raise DominoesError(f"{', '.join(sorted(changed))} cannot change when a run is resumed")
    if holds_no_work(out):
        return new_learner(rules, config, algorithm)
    learner = Learner(rules, config, algorithm.scores)
    restore(learner, out / CHECKPOINT_FILE)
    return learner


def new_learner(rules: Rules, config: Config, algorithm: Algorithm) -> Learner:
    if config.start_from is None:
        learner = Learner(rules, config, algorithm.scores)
    else:
        learner = _fine_tuner(rules, config, algorithm)
    learner.keep_snapshot()
    return learner


def _fine_tuner(rules: Rules, config: Config, algorithm: Algorithm) -> Learner:
    name = read_name(config.start_from)
    for option in name.options.keys() - {"network"}:
        raise DominoesError(f"start_from has no option {option!r}")
    network = config.network or str(name.options.get("network", "")) or None
    start = open_checkpoint(find_weights(name, rules))
    header = start.require_fit(rules, own_network=network is not None)
    if header.scores != algorithm.scores:
        raise DominoesError(f"{algorithm.name} cannot start from {header.algorithm} weights")
    if config.is_mixed and not (header.mixed or header.network):
        raise DominoesError(f"{start.path} knows only one table, so a mix cannot start from it")
    shape = {key: getattr(header, key) for key in _SHAPE}
    for key in ("network_options", "history"):
        if getattr(config, key) and getattr(config, key) != shape[key]:
            raise DominoesError(f"{name.head} has {key} = {shape[key]}, which cannot change")
    learner = Learner(
        rules, dataclasses.replace(config, network=network, **shape), algorithm.scores
    )
    take_weights(learner, start)
    return learner
