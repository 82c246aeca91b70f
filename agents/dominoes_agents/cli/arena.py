"""`dominoes-rl arena`."""

import json
import sys
import tempfile
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import tyro

from dominoes_agents.arena import Arena, MatchError
from dominoes_agents.cli.display import print_ratings, print_results, progress_bar
from dominoes_agents.cli.options import TableOptions, check_outputs, parse
from dominoes_env import DominoesError


@dataclass(kw_only=True)
class Options(TableOptions):
    """Measure agents against each other on duplicate deals. Ctrl-C keeps what was played."""

    agents: tyro.conf.Positional[list[str]]
    """Two or more of: random, heavy, tips, counter, search, ppo, dmc, champion, a run folder, a
    checkpoint, or module:attribute. search@N sets the budget; in pairs, a+b are partners."""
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
    with progress_bar() as bar:
        task = bar.add_task("playing", total=arena.total_matches)
        for number, block in enumerate(arena.play()):
            if records:  # an earlier file is replaced only once there is something to put there
                with records.open("a" if number else "w", encoding="utf-8") as file:
                    for row in range(len(block.games)):
                        file.write(f"{json.dumps(block.record(row))}\n")
            bar.advance(task, len(block.games))


def _origin(error: BaseException) -> str:
    """The line of a user's agent that raised, if one did."""
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, DominoesError):
        return ""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return f" (at {frame.filename}, line {frame.lineno})"


def _publish(arena: Arena, options: Options) -> None:
    standings = arena.standings()
    if not standings.results:
        return
    if not standings.complete:
        print("Stopped early; these are the matches that were finished.", file=sys.stderr)
    print_results(standings.rules, standings.results)
    if standings.ratings:
        print_ratings(standings.ratings)
    if options.json:
        standings.write_json(options.json)
    if options.report:
        from dominoes_agents.arena.report import write_report

        write_report(standings, options.report)


def run(arguments: Sequence[str]) -> None:
    options = parse(Options, "arena", arguments)
    check_outputs(options.json, options.records, options.report)
    arena = Arena(options.agents, options.rules(), options.matches, options.seed, options.threads)
    try:
        _play(arena, options.records)
    except MatchError as error:
        with tempfile.NamedTemporaryFile(
            "w", prefix="failed-match-", suffix=".jsonl", delete=False
        ) as file:
            print(json.dumps(error.record), file=file)
        message = f"{error}{_origin(error)}\nThe match up to that turn is in {file.name}"
        raise DominoesError(message) from None
    finally:
        _publish(arena, options)
