"""The same tournament at several tables."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from dominoes_agents.arena.entries import Entries
from dominoes_agents.arena.matches import DuplicateMatches
from dominoes_agents.arena.repeats import Keeper
from dominoes_agents.arena.report import notebook_html
from dominoes_agents.arena.results import Standings
from dominoes_agents.arena.tournament import USUAL_MATCHES, Arena, in_turns, play_all
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import resolve_seed
from dominoes_env.rules import find_tables, resolve_rules

Tables = str | Rules | Iterable[str | Rules]


def read_tables(tables: Tables) -> list[Rules]:
    """Rules, names of tables or `all`, as a list without repeats."""
    found: list[Rules] = []
    for table in [tables] if isinstance(tables, str | Rules) else tables:
        found += find_tables(table, "a table") if isinstance(table, str) else [resolve_rules(table)]
    if not found:
        raise DominoesError("an experiment needs at least one table")
    return list(dict.fromkeys(found))


class _AllStandings(list[Standings]):
    def _repr_html_(self) -> str:
        return notebook_html(self)


class Experiment:
    """An `Arena` for each table, whose keywords it takes. Each gives what it would give alone.

    All agents are loaded before any plays. Cross-play is left out at the tables without pairs.
    """

    def __init__(
        self,
        entries: Entries,
        tables: Tables,
        matches: int = USUAL_MATCHES,
        seed: int | None = 0,
        threads: int | None = None,
        *,
        cross_play: bool = False,
        **options: Any,
    ) -> None:
        tables, seed = read_tables(tables), resolve_seed(seed) % 2**64
        has_pairs = any(rules.teams for rules in tables)
        self.arenas: list[Arena] = []
        for rules in tables:
            options["cross_play"] = cross_play if rules.teams or not has_pairs else False
            try:
                self.arenas.append(Arena(entries, rules, matches, seed, threads, **options))
            except DominoesError as error:
                if not self.arenas:
                    raise
                raise DominoesError(f"at {rules}: {error}") from error

    @property
    def files(self) -> list[Path]:
        return [path for arena in self.arenas for path in arena.files]

    @property
    def total_matches(self) -> int:
        return sum(arena.total_matches for arena in self.arenas)

    @property
    def repeats_left_out(self) -> int:
        """As `Arena.repeats_left_out`, over all tables."""
        return sum(arena.repeats_left_out for arena in self.arenas)

    def play(
        self, keep: Keeper | None = None, *, repeats: bool = False
    ) -> Iterator[DuplicateMatches]:
        """As `Arena.play`. The tables take turns too."""
        return in_turns(arena.play(keep, repeats=repeats) for arena in self.arenas)

    def standings(self) -> list[Standings]:
        return _AllStandings(arena.standings() for arena in self.arenas)


def run_experiment(
    entries: Entries,
    tables: Tables,
    matches: int = USUAL_MATCHES,
    seed: int | None = 0,
    threads: int | None = None,
    *,
    progress: bool = False,
    **options: Any,
) -> list[Standings]:
    """The standings at each table. See `Experiment`, and `run_arena` for `progress`."""
    experiment = Experiment(entries, tables, matches, seed, threads, **options)
    play_all(experiment, progress)
    return experiment.standings()
