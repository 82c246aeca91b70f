"""`dominoes-rl arena`, which measures agents against each other."""

import itertools
import json
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Annotated

import tyro

from dominoes_agents.arena import Experiment, MatchError, write_csv, write_json, write_report
from dominoes_agents.arena.standings import tell_standings
from dominoes_agents.arena.tournament import USUAL_MATCHES, play_all
from dominoes_agents.cli.display import print_blocks
from dominoes_agents.cli.options import RuleOptions, parse
from dominoes_agents.cli.outputs import OutputOptions, check_outputs, save_outputs
from dominoes_agents.loading.names import read_lineup
from dominoes_agents.support.option_syntax import exists
from dominoes_agents.support.stopping import uninterrupted
from dominoes_agents.support.user_errors import user_traceback
from dominoes_env import ALL_TABLES, SOLVED_TABLES, DominoesError, Rules
from dominoes_env.errors import lowercase
from dominoes_env.match.records import record_writer
from dominoes_env.task import Episode

_LIKE_A_TABLE = re.compile(r"[a-z]{1,20}-(\d|pairs?)")


@dataclass(kw_only=True)
class ArenaOptions(OutputOptions, RuleOptions):
    """Play agents against each other, and report their win rates with 95% confidence intervals.
    Each deal is played once from every side (duplicate deals), which cancels much of the luck.
    Ctrl-C stops early and reports the finished matches.

    Example: dominoes-rl arena ppo counter heavy --table express-2
    """

    agents: tyro.conf.Positional[list[str]]
    """The agents to compare. Each is a built-in name (random, heavy, tips, counter, greedy, search,
    ppo, dmc, generalist or champion), a run folder, a checkpoint, an .onnx file, your own code as
    module:attribute, or another program as program=COMMAND. Options follow after commas, as in
    ppo,noise=0.2,label=easy. Agents with the same label, such as several training seeds, are
    reported together. search@N samples N deals for each move. Where pairs play, a+b makes two
    agents partners."""
    table: Annotated[tyro.conf.UseAppendAction[list[str]], tyro.conf.arg(metavar="TABLE...")] = (
        field(default_factory=list)
    )
    """One or more tables to play at. A table is a named rule set with a seating, such as draw-2
    (the default), fives-3 or express-pairs, and `all` is every standard table. Use this in place of
    --variant, --players and --teams. If none of these is given and you name a run folder or a
    checkpoint, the table that it was trained for is used."""
    against: Annotated[
        tyro.conf.UseAppendAction[list[list[str]]], tyro.conf.arg(metavar="AGENT...")
    ] = field(default_factory=list)
    """Fixed opponents. Each agent plays each of these, in place of a round robin. Name the agents
    before this option."""
    cross_play: bool = False
    """Where pairs play, try every combination of two agents as partners. They play against counter,
    or against the opponents of --against."""
    episode: Episode = "match"
    """Whether to play whole matches (to the target score) or single rounds (one deal each)."""
    matches: int = USUAL_MATCHES
    """The number of matches between each two agents. It is rounded up so that every deal is played
    from all sides."""
    sequential: bool = False
    """Stop each pairing as soon as a sequential test finds a significant difference. --matches is
    then the maximum."""
    seed: int = 0
    """The seed of the deals and of the agents' random choices."""
    threads: int | None = None
    """The number of threads, by default one per core. Results do not depend on it."""
    json: Path | None = None
    """Write the results to this JSON file."""
    csv: Path | None = None
    """Write the results to this CSV file, with a row for each pairing."""
    records: Path | None = None
    """Write the deals and moves of each distinct match to this JSON Lines file, which
    `dominoes-rl replay` opens."""
    report: Path | None = None
    """Write the results to this HTML file, with plots."""

    def rules(self) -> list[Rules]:
        """Return the rules of each table that was asked for."""
        if not self.table:
            return [self._rules_at(None)]
        names: list[str] = []
        for name in self.table:
            names += ALL_TABLES if lowercase(name) == "all" else [name]
        return [self._rules_at(name) for name in names]

    def _rules_at(self, name: str | None) -> Rules:
        lineups = map(read_lineup, itertools.chain(self.agents, *self.against))
        settings = self.settings_at(name, itertools.chain.from_iterable(lineups))
        try:
            return Rules.preset(**settings)
        except DominoesError as error:
            raise DominoesError(f"at {name}: {error}" if name else str(error)) from None


def _is_table(word: str) -> bool:
    """Whether a word names a table. A misspelt one counts, so that the error lists the tables."""
    misspelt = _LIKE_A_TABLE.fullmatch(lowercase(word)) and not exists(word)
    return bool(lowercase(word) in (*ALL_TABLES, *SOLVED_TABLES, "all") or misspelt)


def _split_table_options(arguments: Sequence[str]) -> Iterator[str]:
    """Rewrite `--table a b ppo` as `--table a --table b ppo`, so that agents may follow tables."""
    in_tables = False
    for before, word in itertools.pairwise(["", *arguments]):
        if in_tables and _is_table(word):
            yield "--table"
        else:
            in_tables = before == "--table" or word.startswith("--table=")
        yield word


@uninterrupted()
def _save_and_print(experiment: Experiment, options: ArenaOptions) -> None:
    tables = experiment.standings()
    if not any(table.results for table in tables):
        return
    try:
        save_outputs(
            (options.json, partial(write_json, tables, overwrite=options.overwrite)),
            (options.csv, partial(write_csv, tables, overwrite=options.overwrite)),
            (options.report, partial(write_report, tables, overwrite=options.overwrite)),
        )
    finally:
        if not all(table.complete for table in tables):
            print("Stopped early; these are the matches that were finished.", file=sys.stderr)
        print_blocks(tell_standings(tables))
        if repeats := experiment.repeats_left_out:
            left_out = f"{repeats:,} matches repeat earlier ones, and are not in {options.records}."
            print(left_out, file=sys.stderr)


def _save_failed_match(error: MatchError, experiment: Experiment) -> str:
    """Write the match in which an agent failed to a file, and return the message for the user."""
    with tempfile.NamedTemporaryFile(
        "w", prefix="failed-match-", suffix=".jsonl", delete=False
    ) as file:
        print(json.dumps(error.record), file=file)
    message = f"{error}{user_traceback(error)}\nThe match up to that turn is in {file.name}"
    if len(experiment.arenas) == 1:
        return message
    return f"at {Rules.preset(**error.record['rules']).table_name}: {message}"


def run(arguments: Sequence[str]) -> None:
    options = parse(ArenaOptions, "arena", list(_split_table_options(arguments)))
    if not all(options.against):
        raise DominoesError("--against takes one or more agents")
    if options.against and not options.agents:
        raise DominoesError("name the agents before --against, which takes all the names after it")
    experiment = Experiment(
        options.agents,
        options.rules(),
        options.matches,
        options.seed,
        options.threads,
        against=[*itertools.chain(*options.against)],
        episode=options.episode,
        cross_play=options.cross_play,
        sequential=options.sequential,
    )
    check_outputs(
        (options.json, "standings"),
        (options.csv, "csv"),
        (options.records, "records"),
        (options.report, "report"),
        overwrite=options.overwrite,
        inputs=experiment.files,
    )
    try:
        with record_writer(options.records) if options.records else nullcontext() as keep:
            play_all(experiment, progress=True, keep=keep)
    except MatchError as error:
        raise DominoesError(_save_failed_match(error, experiment)) from None
    finally:
        _save_and_print(experiment, options)
