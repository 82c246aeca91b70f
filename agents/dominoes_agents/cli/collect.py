"""`dominoes-rl collect`, which writes agents' decisions as a dataset for offline RL."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tyro

from dominoes_agents.cli.options import TableOptions, parse, with_implied_value
from dominoes_agents.cli.outputs import OutputOptions, check_outputs
from dominoes_agents.core.agent import training_notes
from dominoes_agents.datasets.collector import USUAL_DECISIONS, Collector
from dominoes_agents.loading.names import read_lineup
from dominoes_agents.support.stopping import uninterrupted
from dominoes_env import Rules
from dominoes_env.match.observation import History
from dominoes_env.task import Episode, Reward


@dataclass(kw_only=True)
class CollectOptions(OutputOptions, TableOptions):
    """Let agents play, and save their transitions as a dataset for offline RL. Ctrl-C stops early
    and saves the finished episodes.

    Example: dominoes-rl collect ppo,greedy=false --table express-2 --out data.npz
    """

    agents: tyro.conf.Positional[list[str]]
    """One agent for all seats, or one for each side or for each seat. Each is a built-in name such
    as ppo, a run folder, a checkpoint, an .onnx file or module:attribute. A network plays its most
    probable move, unless you add ,greedy=false to sample from its policy."""
    out: Path
    """The .npz file to write."""
    decisions: int = USUAL_DECISIONS
    """The minimum number of transitions to collect. Episodes are complete, so there may be more."""
    episode: Episode = "match"
    """Whether an episode is a whole match (played to the target score) or a single round (one
    deal)."""
    reward: Reward = "win"
    """The reward: +1 for a win, or the points scored."""
    history: History = False
    """Append the sequence of the round's events to each observation. With `full`, that sequence
    also shows the tiles that the observing seat drew."""
    skip_forced: bool = False
    """Leave out the turns that have only one legal move. Their rewards are added to the seat's
    previous transition."""
    seed: int = 0
    """The seed of the deals and of the agents' random choices."""
    threads: int | None = None
    """The number of threads, by default one per core. The dataset does not depend on it."""


@uninterrupted()
def _save(collector: Collector, options: CollectOptions) -> None:
    data = collector.data
    if not collector.episodes:
        return
    data.save(options.out, overwrite=options.overwrite)
    if len(data.actions) < options.decisions:
        print("Stopped early; the file has the episodes that were finished.", file=sys.stderr)
    episodes = "1 episode" if collector.episodes == 1 else f"{collector.episodes:,} episodes"
    print(
        f"Wrote {options.out}, with {len(data.actions):,} decisions from {episodes} "
        f"of {collector.rules}."
    )
    for note in training_notes(*collector.agents):
        print(note)


def run(arguments: Sequence[str]) -> None:
    options = parse(CollectOptions, "collect", with_implied_value(arguments, "--history", "true"))
    names = [name for entry in options.agents for name in read_lineup(entry)]
    collector = Collector(
        options.agents,
        Rules.preset(**options.settings_at(options.table, names)),
        options.decisions,
        options.seed,
        episode=options.episode,
        reward=options.reward,
        history=options.history,
        skip_forced=options.skip_forced,
        threads=options.threads,
    )
    inputs = [path for agent in collector.agents for path in agent.files]
    check_outputs((options.out, "dataset"), overwrite=options.overwrite, inputs=inputs)
    try:
        collector.play(progress=True)
    finally:
        _save(collector, options)
