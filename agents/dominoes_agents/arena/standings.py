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
from dominoes_agents.support.data_tables import Block, as_html
from dominoes_agents.support.overwriting import require_replaceable
from dominoes_env import Rules
from dominoes_env.files import write_file
from dominoes_env.task import Episode


@dataclass(frozen=True)
class Standings:
    """All that was found at one table: a `Result` for each pairing, and what played."""

    rules: Rules
    """The rules of the table."""
    agents: list[str]
    """The entries' names, as they were given."""
    seed: int
    """The seed of the deals and of the agents' random choices."""
    matches: int
    """The number of matches that was asked for, in each pairing of runs."""
    complete: bool
    """Whether all matches were played. It is false if the run was stopped early."""
    results: list[Result]
    """One for each pairing that has played."""
    ratings: list[Rating]
    """The strongest comes first. Only a round robin of three or more entries has ratings."""
    trained_for: dict[str, Rules] = field(default_factory=dict)
    """The rules that an agent's network was trained under, where they are not this table's."""
    given_as: dict[str, str | list[str]] = field(default_factory=dict)
    """What was typed for each entry that has a label, or for each of its runs."""
    against: list[str] = field(default_factory=list)
    """The opponents that each entry played, if the entries did not play one another."""
    episode: Episode = "match"
    """Whether whole matches or single rounds were played."""
    cross_play: bool = False
    """Whether each entry played with each as its partner."""
    sequential: bool = False
    """Whether a pairing was stopped once it was decided."""
    provenance: dict[str, list[list[Provenance]]] = field(default_factory=dict)
    """What played, by entry and then by run. A run is one agent or two partners."""

    @property
    def file_format(self) -> int:
        """The number of the format in which `to_dict` writes."""
        return RESULTS_FORMAT

    def to_dict(self) -> dict[str, Any]:
        """Return the standings in the form that `write_json` writes."""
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
        """Write these standings as `write_json` does."""
        write_json(self, path, overwrite=overwrite)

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
    """Write one table's standings as a JSON object, or those of several under its key `tables`.

    A file of another kind is replaced only with `overwrite`.
    """
    require_replaceable(path, overwrite, "standings")
    tables = [table.to_dict() for table in by_table(standings)]
    if len(tables) == 1:
        written = tables[0]
    else:
        complete = all(table["complete"] for table in tables)
        written = versions(RESULTS_FORMAT) | {"complete": complete, "tables": tables}
    write_file(path, json.dumps(written, indent=2) + "\n")
