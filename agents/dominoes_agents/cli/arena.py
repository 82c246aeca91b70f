"""`dominoes-rl arena`."""

import contextlib
import json
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tyro

from dominoes_agents.arena import Arena, MatchError
from dominoes_agents.cli.display import print_ratings, print_results, progress_bar
from dominoes_agents.cli.options import TableOptions, parse
from dominoes_agents.cli.outputs import check_outputs
from dominoes_agents.stopping import uninterrupted
from dominoes_agents.user_code import own_frames
from dominoes_env import DominoesError
from dominoes_env.records import record_writer


@dataclass(kw_only=True)
class Options(TableOptions):
    """Measure agents against each other on duplicate deals. Stopping keeps what was played."""

    agents: tyro.conf.Positional[list[str]]
    """Two or more of: random, heavy, tips, counter, greedy, search, ppo, dmc, champion, a run
    folder, a checkpoint, or module:attribute. Options follow after commas, as in
    ppo,greedy=false,label=sampled. search@N sets the budget; in pairs, a+b are partners."""
    matches: int = 1000
    """Matches in each pairing, rounded up to whole groups of duplicates."""
    seed: int = 0
    """Fixes the deals and the agents' random choices."""
    threads: int | None = None
    """Threads for bots and search; all cores if not given. Results do not depend on it."""
    json: Path | None = None
    """Write the results here."""
    records: Path | None = None
    """Write every match here, as JSON Lines."""
    report: Path | None = None
    """Write an HTML page with plots here."""


def _play(arena: Arena, records: Path | None) -> None:
    with contextlib.ExitStack() as stack:
        bar = stack.enter_context(progress_bar())
        keep = stack.enter_context(record_writer(records)) if records else None
        task = bar.add_task("playing", total=arena.total_matches)
        for block in arena.play(keep):
            bar.advance(task, len(block.games))


@uninterrupted()
def _publish(arena: Arena, options: Options) -> None:
    standings = arena.standings()
    if not standings.results:
        return
    if not standings.complete:
        print("Stopped early; these are the matches that were finished.", file=sys.stderr)
    print_results(standings.rules, standings.results)
    for name, trained in standings.trained_for.items():
        print(f"{name} was trained for {trained}.")
    if standings.ratings:
        print_ratings(standings.ratings)
    if options.json:
        standings.write_json(options.json)
    if options.report:
        from dominoes_agents.arena.report import write_report

        write_report(standings, options.report)


def run(arguments: Sequence[str]) -> None:
    options = parse(Options, "arena", arguments)
    arena = Arena(options.agents, options.rules(), options.matches, options.seed, options.threads)
    check_outputs(options.json, options.records, options.report, inputs=arena.files)
    try:
        _play(arena, options.records)
    except MatchError as error:
        with tempfile.NamedTemporaryFile(
            "w", prefix="failed-match-", suffix=".jsonl", delete=False
        ) as file:
            print(json.dumps(error.record), file=file)
        message = f"{error}{own_frames(error)}\nThe match up to that turn is in {file.name}"
        raise DominoesError(message) from None
    finally:
        _publish(arena, options)
