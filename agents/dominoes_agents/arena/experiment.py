"""Plays the same tournament at several tables."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from dominoes_agents.arena.entries import Entries
from dominoes_agents.arena.matches import DuplicateMatches
from dominoes_agents.arena.overview import overview
from dominoes_agents.arena.repeats import Keeper
from dominoes_agents.arena.standings import Standings, tell_standings
from dominoes_agents.arena.tournament import USUAL_MATCHES, Arena, in_turns, play_all
from dominoes_agents.support.data_tables import as_html, as_text
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import resolve_seed
from dominoes_env.rules import find_tables, resolve_rules
from dominoes_env.task import Episode

Tables = str | Rules | Iterable[str | Rules]


def read_tables(tables: Tables) -> list[Rules]:
    """Turn rules, names of tables or `all` into a list of rules without repeats."""
    if isinstance(tables, str | Rules):
        tables = [tables]
    found: list[Rules] = []
    for table in tables:
        if isinstance(table, str):
            found += find_tables(table, "a table")
        else:
            found.append(resolve_rules(table))
    if not found:
        raise DominoesError("an experiment needs at least one table")
    return list(dict.fromkeys(found))


class _AllStandings(list[Standings]):
    """A list that prints as the `arena` command does. A notebook shows an overview too."""

    def __repr__(self) -> str:
        return as_text(tell_standings(self))

    def _repr_html_(self) -> str:
        summary = overview(self) if len(self) > 1 else ()
        return as_html(block for block in (*summary, *tell_standings(self)) if block != "")


class Experiment:
    """An `Arena` at each of several tables, which you can play step by step and stop at any time.

    The arguments are those of `run_experiment`. All agents are loaded before any match is played,
    so a wrong name fails immediately.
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
        tables = read_tables(tables)
        seed = resolve_seed(seed) % 2**64
        has_pairs = any(rules.teams for rules in tables)
        self.arenas: list[Arena] = []
        """The arena at each table, in the order given."""
        for rules in tables:
            # With no table of pairs at all, the first arena refuses cross-play.
            options["cross_play"] = cross_play if rules.teams or not has_pairs else False
            try:
                self.arenas.append(Arena(entries, rules, matches, seed, threads, **options))
            except DominoesError as error:
                if not self.arenas:
                    raise
                raise DominoesError(f"at {rules}: {error}") from error

    @property
    def files(self) -> list[Path]:
        """The files that the agents were loaded from."""
        return [path for arena in self.arenas for path in arena.files]

    @property
    def total_matches(self) -> int:
        """The sum of `Arena.total_matches` over all tables."""
        return sum(arena.total_matches for arena in self.arenas)

    @property
    def repeats_left_out(self) -> int:
        """The sum of `Arena.repeats_left_out` over all tables."""
        return sum(arena.repeats_left_out for arena in self.arenas)

    def play(
        self, keep: Keeper | None = None, *, repeats: bool = False
    ) -> Iterator[DuplicateMatches]:
        """Play the remaining matches as `Arena.play` does, with the tables taking turns."""
        return in_turns(arena.play(keep, repeats=repeats) for arena in self.arenas)

    def standings(self) -> list[Standings]:
        """Return the results so far, with one `Standings` for each table."""
        return _AllStandings(arena.standings() for arena in self.arenas)


def run_experiment(
    entries: Entries,
    tables: Tables,
    matches: int = USUAL_MATCHES,
    seed: int | None = 0,
    threads: int | None = None,
    *,
    against: Entries = (),
    episode: Episode = "match",
    cross_play: bool = False,
    sequential: bool = False,
    progress: bool = False,
) -> list[Standings]:
    """Run the same arena at several tables.

    Each table gives the same results as `run_arena` would, and the other arguments are the same.
    `cross_play` applies only to the tables where pairs play.

    Args:
        tables: A list of `Rules` objects or names of tables, or a single one. The name `"all"`
            stands for the seventeen standard tables.

    Returns:
        One `Standings` for each table. Printing the list shows what `dominoes-rl arena` prints.
    """
    experiment = Experiment(
        entries,
        tables,
        matches,
        seed,
        threads,
        against=against,
        episode=episode,
        cross_play=cross_play,
        sequential=sequential,
    )
    play_all(experiment, progress)
    return experiment.standings()
