"""The learner with which a run starts: a new one, a trained agent's, or the run's own last."""

import dataclasses
from pathlib import Path

from dominoes_agents.learning.config import ALGORITHMS, GPU_DEFAULTS, Config, unused_settings
from dominoes_agents.learning.config_file import as_stored, read_run_config
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.optim.schedules import SCHEDULES
from dominoes_agents.learning.run.algorithms import Algorithm
from dominoes_agents.learning.run.fine_tuning import INHERITED_SETTINGS, fine_tuner, own_network
from dominoes_agents.learning.run.run_folder import holds_no_work
from dominoes_agents.learning.run.saving import restore
from dominoes_agents.support.run_files import CHECKPOINT_FILE
from dominoes_env import DominoesError, Rules

_FREE_ON_RESUME = {
    *("minutes", "steps", "learning_rate", "schedule", "num_envs", "rollout_steps", "minibatches"),
    *("device", "bfloat16", "threads", "checkpoint_seconds"),
}
_KEPT_ON_RESUME = {*GPU_DEFAULTS, "schedule", "minibatches"}


def new_learner(rules: Rules, config: Config, algorithm: Algorithm) -> Learner:
    if config.start_from is None:
        learner = Learner(rules, config, algorithm.scores)
    else:
        learner = fine_tuner(rules, config, algorithm)
    learner.keep_snapshot()
    return learner


def with_stored_defaults(config: Config, folder: Path) -> Config:
    """A resumed run keeps its own value of a setting that could change but is not given."""
    stored = read_run_config(folder).settings
    if "algorithm" not in config.given and stored.get("algorithm") in ALGORITHMS:
        config = config.updated(algorithm=stored["algorithm"])
    kept = (stored.keys() & _KEPT_ON_RESUME) - config.given - unused_settings(vars(config)).keys()
    if "schedule" in kept and stored["schedule"] not in SCHEDULES:
        raise DominoesError(
            f"the run has a schedule of your own, {stored['schedule']}: give it again"
        )
    return config.updated(**{name: stored[name] for name in kept})


def resume_learner(rules: Rules, config: Config, algorithm: Algorithm, out: Path) -> Learner:
    stored = read_run_config(out)
    if config.start_from is not None:
        # The run has stored the shapes that it took from that agent.
        taken = stored.settings.keys() & set(INHERITED_SETTINGS) - config.given
        shapes = {name: stored.settings[name] for name in taken}
        config = config.updated(network=own_network(config), **shapes)
    before = as_stored(stored.settings) | dataclasses.asdict(Rules.preset(**stored.rules))
    after = as_stored(vars(config)) | dataclasses.asdict(rules)
    fixed = before.keys() - _FREE_ON_RESUME - unused_settings(vars(config)).keys()
    if changed := [name for name in fixed if before[name] != after[name]]:
        raise DominoesError(f"{', '.join(sorted(changed))} cannot change when a run is resumed")
    if holds_no_work(out):
        return new_learner(rules, config, algorithm)
    learner = Learner(rules, config, algorithm.scores)
    restore(learner, out / CHECKPOINT_FILE)
    return learner
