"""All that the arena finds at one table, as an object, as text and as JSON."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import Any

from pydantic import TypeAdapter

from dominoes_agents.arena.provenance import Provenance
from dominoes_agents.arena.results import RESULTS_FORMAT, Rating, Result, versions
from dominoes_agents.arena.wording import tabulate_ratings, tell_results
from dominoes_agents.core.agent import describe_training
from dominoes_agents.support.data_tables import Block, as_html, as_text
from dominoes_agents.support.overwriting import require_replaceable
from dominoes_env import Rules
from dominoes_env.files import write_file
from dominoes_env.task import Episode


@dataclass(frozen=True)
class Standings:
    """The results of an arena at one table. Printing it shows what `dominoes-rl arena` prints."""

    rules: Rules
    """The rules that were played."""
    agents: list[str]
    """The entries' names, as they were given."""
    seed: int
    """The seed of the deals and of the agents' random choices."""
    matches: int
    """The number of matches requested for each pairing of runs."""
    complete: bool
    """Whether all matches were played. It is False if the arena was interrupted."""
    results: list[Result]
    """A `Result` for each pairing that has played at least one match."""
    ratings: list[Rating]
    """The entries' Elo ratings, highest first. The list is empty unless three or more entries
    played a round robin without a sequential test."""
    trained_for: dict[str, Rules] = field(default_factory=dict)
    """For each agent that was trained under different rules, those rules."""
    given_as: dict[str, str | list[str]] = field(default_factory=dict)
    """For each entry that has a label, the name or path that it was loaded from. An entry with
    several runs has a list of them."""
    against: list[str] = field(default_factory=list)
    """The names of the fixed opponents, if `against` was used in place of a round robin."""
    episode: Episode = "match"
    """Whether whole matches or single rounds were played."""
    cross_play: bool = False
    """Whether each entry played with every entry as its partner."""
    sequential: bool = False
    """Whether each pairing stopped as soon as a sequential test found a significant difference."""
    provenance: dict[str, list[list[Provenance]]] = field(default_factory=dict)
    """The options and weights of every agent that played. For each entry's name there is a list of
    runs, and each run is a list of one agent or of two partners."""

    @property
    def file_format(self) -> int:
        """The version number of the JSON format that `to_dict` produces."""
        return RESULTS_FORMAT

    def to_dict(self) -> dict[str, Any]:
        """Return the standings as the JSON-compatible dict that `write_json` writes."""
        written: dict[str, Any] = _STANDINGS.dump_python(self, exclude_defaults=True)
        written["rules"] = self.rules.to_dict()
        for row, result in zip(written["results"], self.results, strict=True):
            row["verdict"] = result.verdict
        if self.trained_for:
            written["trained_for"] = {
                name: rules.to_dict() for name, rules in self.trained_for.items()
            }
        return versions(self.file_format) | written

    def write_json(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write these standings to a JSON file, as the function `write_json` does."""
        write_json(self, path, overwrite=overwrite)

    def __repr__(self) -> str:
        return as_text(tell_standings([self]))

    def _repr_html_(self) -> str:
        return as_html(tell_standings([self]))


_STANDINGS = TypeAdapter(Standings)


def by_table(standings: Standings | Sequence[Standings]) -> Sequence[Standings]:
    """Return the standings at one table or several as a sequence."""
    return [standings] if isinstance(standings, Standings) else standings


def notes_on_agents(standings: Standings) -> Iterator[str]:
    """Yield a sentence for each agent that was trained elsewhere, or that repeats a run."""
    for name, rules in standings.trained_for.items():
        yield describe_training(name, rules)
    for name, runs in standings.provenance.items():
        trained = [run for run in runs if any(agent.weights for agent in run)]
        different = {str([(agent.weights, agent.options) for agent in run]) for run in trained}
        if len(different) < len(trained):
            yield f"Some runs of {name} have the same weights, so its intervals are too narrow."


def tell_standings(tables: Sequence[Standings]) -> Iterator[Block]:
    """Yield what the `arena` command prints."""
    for index, standings in enumerate(tables):
        if index:
            yield ""
        if standings.results:
            yield from tell_results(standings.rules, standings.results)
            yield from notes_on_agents(standings)
            yield tabulate_ratings(standings.ratings)
        else:
            yield f"{standings.rules} was not played."


def write_json(
    standings: Standings | Sequence[Standings],
    path: str | PathLike[str],
    *,
    overwrite: bool = False,
) -> None:
    """Write arena results to a JSON file. docs/reference/formats.md describes the format.

    Args:
        standings: The result of `run_arena` or `run_experiment`. With several tables, the file
            lists their standings under the key `tables`.
        path: The file to write.
        overwrite: Whether to replace an existing file that does not contain earlier arena results.
    """
    require_replaceable(path, overwrite, "standings")
    tables = [table.to_dict() for table in by_table(standings)]
    if len(tables) == 1:
        written = tables[0]
    else:
        complete = all(table["complete"] for table in tables)
        written = versions(RESULTS_FORMAT) | {"complete": complete, "tables": tables}
    write_file(path, json.dumps(written, indent=2) + "\n")
