"""`dominoes-rl train`."""

import contextlib
import dataclasses
import re
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dominoes_agents.arena import run_arena
from dominoes_agents.arena.tournament import MOST_MATCHES
from dominoes_agents.arena.wording import tell_results
from dominoes_agents.bots import bot_names
from dominoes_agents.cli.display import print_blocks
from dominoes_agents.cli.options import TableOptions, parse, with_implied_value
from dominoes_agents.cli.processes import leading, suggest_processes
from dominoes_agents.learning.config import DEFAULTS, SETTINGS_OF_ALGORITHM, Config, find_algorithm
from dominoes_agents.learning.config_file import (
    ConfigFile,
    as_stored,
    find_config,
    read_config,
    read_run_config,
    settings_with_code,
    without_displaced,
)
from dominoes_agents.learning.optim import cluster
from dominoes_agents.learning.run.loop import train
from dominoes_agents.learning.run.run_folder import new_run_path
from dominoes_agents.learning.run.seeds import held_out_seed
from dominoes_agents.networks.network_agent import NetworkAgent
from dominoes_agents.support.commands import option_text
from dominoes_agents.support.option_syntax import split_options, takes
from dominoes_agents.support.run_files import CONFIG_FILE, is_run_folder
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import whole_number

_ONLY_IN_PYTHON = re.compile(r"^__main__:|^functools:partial$|:.*<(lambda|locals)>")
TOPICS = {
    "common": (
        *("table", "minutes", "steps", "algorithm", "opponents", "seed", "device"),
        *("out", "resume", "config"),
    ),
    "game": ("variant", "players", "teams", "rule", "partners", "mix", "random_rules"),
    "reward": ("episode", "reward", "credit", "shaping"),
    "network": ("start_from", "hidden", "inputs", "critic", "critic_hidden", "network", "history"),
    "optimisation": (
        *("learning_rate", "schedule", "optimiser", "max_grad_norm"),
        *("num_envs", "rollout_steps", "minibatches", "epochs"),
    ),
    "ppo": SETTINGS_OF_ALGORITHM["ppo"],
    "dmc": SETTINGS_OF_ALGORITHM["dmc"],
    "evaluation": ("evaluate", "evaluations", "evaluation_matches", "keep_best", "matches"),
    "system": ("processes", "threads", "bfloat16", "checkpoint_seconds"),
}
"""The sections of `--help`."""


@dataclass(frozen=True, kw_only=True)
class _TypedSettings(Config):
    """The settings as options. They are checked once those of a config file have joined them."""

    def __post_init__(self, _original: Config | None) -> None:
        pass


@dataclass(kw_only=True)
class Options(TableOptions):
    """Train an agent, by default by self-play for one minute, then evaluate it against the built-in
    bots. Every option has a default. Ctrl-C stops the run and saves a checkpoint."""

    config: str | None = None
    """A TOML file of settings, or the name of a config that comes with the package, such as
    ppo-express-2. Options on the command line override its settings."""
    out: Path | None = None
    """The run folder to create, for the checkpoints, metrics and learning curve. By default it is a
    new folder under runs/."""
    resume: Path | None = None
    """Continue the run in this folder from its last checkpoint. You may change its length, learning
    rate, schedule, batch sizes and device. --minutes and --steps include the part that is done."""
    matches: int = 2000
    """The number of matches against each bot in the final evaluation. Use 0 to skip it."""
    processes: int = 1
    """The number of processes for data-parallel training. Each plays its own games, and their
    gradients are averaged. Use one for each CPU core, or one for each GPU."""
    training: _TypedSettings = dataclasses.field(default_factory=_TypedSettings)


def _typed_settings(options: Options, arguments: Sequence[str]) -> dict[str, Any]:
    flags = (word.partition("=")[0] for word in arguments if word.startswith("--"))
    names = {flag.removeprefix("--").replace("-", "_") for flag in flags}
    return {name: getattr(options.training, name) for name in DEFAULTS if name in names}


def _options_that_name_code(settings: Mapping[str, Any]) -> list[str]:
    """The words of a command that give those of some settings again which may run code."""
    words, stored = [], as_stored(settings)
    for name in settings_with_code(settings):
        values = stored[name] if isinstance(stored[name], list) else [stored[name]]
        words += [option_text(name), *values]
    return words


def _refuse_stored_code(
    stored: ConfigFile, typed: Mapping[str, Any], arguments: Sequence[str]
) -> None:
    """A run folder may be anybody's, so only what was typed just now can name code to run."""
    untyped = {name: value for name, value in stored.settings.items() if name not in typed}
    if words := _options_that_name_code(untyped):
        if not_importable := [word for word in words if _ONLY_IN_PYTHON.search(word)]:
            raise DominoesError(
                f"the run used {not_importable[0]}, which was given as an object and which no "
                "command can name. Give it again from Python, in the Config of train(...)"
            )
        raise DominoesError(
            "the run's config names code, and a stored name never runs any. If you trust that "
            f"code, name it yourself:\n  dominoes-rl train {shlex.join([*arguments, *words])}"
        )


def _config_file(
    options: Options, typed: Mapping[str, Any], arguments: Sequence[str]
) -> ConfigFile:
    if options.resume and (options.config or options.out not in (None, options.resume)):
        raise DominoesError("--resume goes on in its own folder with its own config")
    if options.resume:
        stored, is_of_run = read_run_config(options.resume), True
    elif options.config is not None:
        stored = read_config(path := find_config(options.config))
        is_of_run = stored.written_by_run or is_run_folder(path.resolve().parent)
    else:
        return ConfigFile({}, {})
    if is_of_run:
        _refuse_stored_code(stored, typed, arguments)
    return stored


def _merge(stored: Mapping[str, Any], typed: Mapping[str, Any]) -> Config:
    """Typed settings win over a file's, and displace those that they leave without effect."""
    kept = without_displaced(stored, typed)
    if typed.keys() & {"minutes", "steps"}:
        kept = {name: value for name, value in kept.items() if name not in ("minutes", "steps")}
    if "algorithm" in typed and "algorithm_options" in kept:
        function = find_algorithm(split_options(typed["algorithm"])[0])
        options = kept["algorithm_options"]
        kept["algorithm_options"] = {key: options[key] for key in options if takes(function, key)}
    return Config(**kept | dict(typed))


def train_with_progress(
    rules: Rules, config: Config, out: Path, resume: bool = False
) -> NetworkAgent:
    try:
        learner = train(rules, config, out, resume=resume, progress=True)
    except KeyboardInterrupt:
        if (out / CONFIG_FILE).is_file() and cluster.rank() == 0:
            code = _options_that_name_code(read_run_config(out).settings)
            command = shlex.join(["dominoes-rl", "train", "--resume", str(out), *code])
            print(f"\nStopped. Go on with: {command}", file=sys.stderr)
        raise
    if cluster.rank() == 0:
        print(f"Trained on {learner.steps:,} decisions in {learner.seconds:.0f} s. Saved in {out}")
    return learner.agent()


def run(arguments: Sequence[str]) -> None:
    arguments = with_implied_value(arguments, "--history", "true")
    options = parse(Options, "train", arguments, TOPICS)
    whole_number("matches", options.matches, 0, MOST_MATCHES)
    typed = _typed_settings(options, arguments)
    stored = _config_file(options, typed, arguments)
    config = _merge(stored.settings, typed)
    # A config's own table stands. Without one, a run goes on at the table of its start.
    start = [config.start_from] if config.start_from and not stored.rules else []
    rules = Rules.preset(**stored.rules | options.settings(*start))
    out = options.resume or options.out or new_run_path(str(config.algorithm), rules, config.seed)
    if cluster.rank() == 0:
        print(f"Training {config.algorithm} on {rules}.", flush=True)
    with contextlib.ExitStack() as group:
        if options.processes != 1:
            group.enter_context(leading(options.processes, config.device, arguments))
        elif config.threads is None:
            suggest_processes(config.device)
        agent = train_with_progress(rules, config, out, resume=options.resume is not None)
    if options.matches and cluster.rank() == 0:
        seed = held_out_seed(config.seed)
        meetings = (
            run_arena([agent, bot], rules, options.matches, seed, episode=config.episode)
            for bot in bot_names(rules)
        )
        print_blocks(tell_results(rules, [standings.results[0] for standings in meetings]))
