"""`dominoes-rl train`."""

import argparse
import dataclasses
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import tyro

from dominoes_agents.arena import run_arena
from dominoes_agents.arena.tournament import MOST_MATCHES
from dominoes_agents.arena.wording import tell_results
from dominoes_agents.bots import bot_names
from dominoes_agents.cli.display import print_blocks
from dominoes_agents.cli.options import TableOptions, parse, with_implied_value
from dominoes_agents.learning import cluster
from dominoes_agents.learning.config import (
    EXPLOITABILITY,
    PAST,
    SELF,
    Config,
    find_algorithm,
    find_config,
    make_config,
    read_config,
)
from dominoes_agents.options import split_options, takes
from dominoes_agents.policies.network_agent import NetworkAgent
from dominoes_agents.run_files import CONFIG_FILE
from dominoes_agents.training.pools import read_entry
from dominoes_agents.training.run import train
from dominoes_agents.training.run_folder import new_run_path, read_run_config
from dominoes_agents.training.seeds import held_out_seed
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import whole_number

# Its own settings, and those under which playouts are not known to learn faster.
_FLAGS_FOR_PPO = {"--gae-lambda", "--clip", "--entropy", "--final-entropy", "--credit"}
_FLAGS_FOR_PPO |= {"--network", "--opponents", "--partners", "--start-from"}


@dataclass(kw_only=True)
class Options(TableOptions):
    """Train an agent, then play it against the bots. Options override the config's settings."""

    config: str | None = None
    """A TOML file, or the name of a shipped config such as ppo-express-2."""
    out: Path | None = None
    """The new run's folder; one under runs/ if not given."""
    resume: Path | None = None
    """A run folder to go on with. Only its length, device and threads may change."""
    matches: int = 2000
    """Matches against each bot at the end; 0 for none."""
    training: Annotated[Config, tyro.conf.arg(name="")] = dataclasses.field(default_factory=Config)


def _stored_settings(arguments: Sequence[str]) -> tuple[Config, dict[str, Any]]:
    """The file's settings, which become the defaults of the real parse."""
    parser = argparse.ArgumentParser(prog="dominoes-rl train", add_help=False, allow_abbrev=False)
    for option in ("--config", "--resume"):
        parser.add_argument(option)
    known = parser.parse_known_args(arguments)[0]
    if known.resume is not None:
        return read_run_config(Path(known.resume))
    if known.config is not None:
        return read_config(find_config(known.config))
    flags = {word.partition("=")[0].replace("_", "-") for word in arguments}
    return Config(algorithm="ppo" if flags & _FLAGS_FOR_PPO else "playouts"), {}


def _refuse_stored_programs(config: Config, arguments: Sequence[str]) -> None:
    """A run folder may be anybody's, so only what was typed just now can start a program."""
    typed = {part for word in arguments for part in (word, word.partition("=")[2])}
    for entry in {*config.opponents, *config.partners, *config.evaluate} - typed:
        if any(name.starts_program for name in read_entry(entry, (SELF, PAST, EXPLOITABILITY))):
            raise DominoesError(
                f"the run's config names {entry!r}, and a stored name starts no program. If you "
                "trust it, give the option that has it again"
            )


def train_with_progress(
    rules: Rules, config: Config, out: Path, resume: bool = False
) -> NetworkAgent:
    try:
        learner = train(rules, config, out, resume=resume, progress=True)
    except KeyboardInterrupt:
        if (out / CONFIG_FILE).is_file() and cluster.rank() == 0:
            print(f"\nStopped. Go on with: dominoes-rl train --resume {out}", file=sys.stderr)
        raise
    if cluster.rank() == 0:
        print(f"Trained on {learner.steps:,} decisions in {learner.seconds:.0f} s. Saved in {out}")
    return learner.agent()


def run(arguments: Sequence[str]) -> None:
    arguments = with_implied_value(arguments, "--history", "true")
    stored, stored_rules = _stored_settings(arguments)
    defaults = Options(training=dataclasses.replace(stored, minutes=None, steps=None))
    options = parse(Options, "train", arguments, defaults)
    settings = dataclasses.asdict(options.training)
    if options.training.minutes is None and options.training.steps is None:
        settings |= {"minutes": stored.minutes, "steps": stored.steps}
    if (algorithm := split_options(settings["algorithm"])[0]) != stored.algorithm:
        function, given = find_algorithm(algorithm), stored.algorithm_options
        settings["algorithm_options"] = {key: given[key] for key in given if takes(function, key)}
    config, rules = make_config(**settings), Rules.preset(**stored_rules | options.settings())
    whole_number("matches", options.matches, 0, MOST_MATCHES)
    if options.resume and (options.config or options.out not in (None, options.resume)):
        raise DominoesError("--resume goes on in its own folder with its own config")
    if options.resume:
        _refuse_stored_programs(config, arguments)
    out = options.resume or options.out or new_run_path(str(config.algorithm), rules, config.seed)
    if cluster.rank() == 0:
        print(f"Training {config.algorithm} on {rules}.", flush=True)
    agent = train_with_progress(rules, config, out, resume=options.resume is not None)
    if options.matches and cluster.rank() == 0:
        seed = held_out_seed(config)
        meetings = (
            run_arena([agent, bot], rules, options.matches, seed, episode=config.episode)
            for bot in bot_names(rules)
        )
        print_blocks(tell_results(rules, [standings.results[0] for standings in meetings]))
