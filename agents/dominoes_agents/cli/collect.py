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
    """Write agents' decisions as a dataset for offline RL. Stopping keeps what was collected."""

    agents: tyro.conf.Positional[list[str]]
    """One agent for all seats, or one for each side or for each seat. They are named as in the
    arena, so generalist,greedy=false samples its moves."""
    out: Path
    """The .npz file to write."""
    decisions: int = USUAL_DECISIONS
    """How many decisions to collect. The last episode is finished, so there may be a few more."""
    episode: Episode = "match"
    """Whether an episode is a whole match or a single round."""
    reward: Reward = "win"
    """The reward: +1 for a win, or the points scored."""
    history: History = False
    """Add the round's events to each observation; full adds the tiles that the seat drew."""
    skip_forced: bool = False
    """Leave out the decisions that have only one legal move."""
    seed: int = 0
    """Fixes the deals and the agents' random choices."""
    threads: int | None = None
    """Threads to use; all cores if not given. The dataset does not depend on it."""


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
