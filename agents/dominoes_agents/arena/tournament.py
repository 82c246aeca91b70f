"""Decides who meets whom at one table, and plays their matches in blocks."""

import functools
import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_agents.arena import statistics
from dominoes_agents.arena.entries import Entries, Entry, Roster
from dominoes_agents.arena.matches import DuplicateMatches
from dominoes_agents.arena.pairing import Pairing
from dominoes_agents.arena.repeats import Keeper, RepeatFilter
from dominoes_agents.arena.results import NO_VERDICT, Rating
from dominoes_agents.arena.standings import Standings
from dominoes_agents.core.agent import trained_elsewhere
from dominoes_agents.support.commands import option_text
from dominoes_agents.support.progress import progress_bar
from dominoes_agents.support.stopping import uninterrupted
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import flag, resolve_seed, whole_number
from dominoes_env.jit import resolve_threads
from dominoes_env.rules import resolve_rules
from dominoes_env.task import Episode, Task

USUAL_MATCHES = 1000
MOST_MATCHES = 10_000_000
_LARGEST_MOVE_LOG = 2**28  # in bytes, for one block
_MATCHES_PER_WRITE = 96
_FIRST_LOOK = 32  # in deals. After that a sequential test looks whenever they grow by a quarter
_CROSS_PLAY_OPPONENT = "counter"


def in_turns(sources: Iterable[Iterator[DuplicateMatches]]) -> Iterator[DuplicateMatches]:
    """Yield a block from each in turn, so that a run that is stopped has results for all."""
    queue = deque(sources)
    while queue:
        blocks = queue.popleft()
        if block := next(blocks, None):
            queue.append(blocks)
            yield block


def _count_and_keep(pairing: Pairing, block: DuplicateMatches, keep: Keeper) -> None:
    """Count a block in parts, since records are slow to make and a stop waits for its part."""
    rows = range(len(block.games))
    deals_per_write = max(_MATCHES_PER_WRITE // pairing.matches_per_deal, 2)
    step = deals_per_write * pairing.matches_per_deal
    for start in rows[::step]:
        part = slice(start, start + step)
        records = [
            block.record(row, numbered=True) | {"deal": block.deal(row)} for row in rows[part]
        ]
        with uninterrupted():
            keep(records)
            pairing.add(block, part)


class Arena:
    """A tournament at one table that can be stopped between blocks. `run_arena` plays it all.

    An entry is anything that `load_agent` takes, or in pairs two partners: `"a+b"` or `(a, b)`.
    In a mapping the values are the entries, and the keys their names. Runs that share a label,
    or are in a list under one key, are one entry.

    Every two entries meet, unless each is to play `against` some others. With `cross_play` it does
    so beside every entry as its partner. `sequential` stops a pairing once it is decided.
    """

    def __init__(
        self,
        entries: Entries,
        rules: Rules | str,
        matches: int = USUAL_MATCHES,
        seed: int | None = 0,
        threads: int | None = None,
        *,
        against: Entries = (),
        episode: Episode = "match",
        cross_play: bool = False,
        sequential: bool = False,
    ) -> None:
        rules = resolve_rules(rules)
        self.rules = rules
        """The rules of the table."""
        self._task = Task(rules, episode)
        self.matches = whole_number("matches", matches, 1, MOST_MATCHES)
        """The number of matches that was asked for, in each pairing of runs."""
        self.seed = resolve_seed(seed) % 2**64
        """The seed of the deals and of the agents' random choices."""
        self.threads = resolve_threads(threads)
        """The number of threads that play. No result depends on it."""
        self.cross_play = flag("cross_play", cross_play)
        """Whether each entry plays with each as its partner."""
        self.sequential = flag("sequential", sequential)
        """Whether a pairing stops once it is decided."""
        if self.cross_play and not rules.teams:
            raise DominoesError(
                f"{option_text('cross_play')} takes a table of pairs, which {rules} is not"
            )
        self._roster = Roster(self._task.episode_rules, self.seed, threads)
        self._entries = self._roster.enter(entries)
        self._against = self._roster.enter(() if against is None else against)
        if self.cross_play and not self._against:
            self._against = self._roster.enter(_CROSS_PLAY_OPPONENT)
        if len(self._entries) < (1 if self._against else 2):
            raise DominoesError(
                "the arena needs at least two agents, or one and some to play against. "
                "Runs that share a label count as one"
            )
        self._repeats = RepeatFilter()
        self.names = [entry.name for entry in self._roster.entries]
        """The names of all entries and opponents, as the results have them."""
        self._pairings = [
            Pairing(self._task, self.matches, self.sequential, *met) for met in self._meetings()
        ]

    def _meetings(self) -> Iterable[tuple[Entry, ...]]:
        """List each pairing as an agent, its opponent, and in cross-play its partner."""
        if self.cross_play:
            paired = [entry.name for entry in self._entries if max(map(len, entry.runs)) > 1]
            if paired:
                raise DominoesError(
                    f"{option_text('cross_play')} picks the partners, but {paired[0]} has one"
                )
            teams = list(itertools.combinations_with_replacement(self._entries, 2))
            return [
                (agent, opponent, partner) for opponent in self._against for agent, partner in teams
            ]
        if self._against:
            return itertools.product(self._entries, self._against)
        # Against copies of the other, a meeting is not the mirror image of its reverse.
        if self.rules.num_sides > 2 and len(self._entries) > 2:
            return itertools.permutations(self._entries, 2)
        return itertools.combinations(self._entries, 2)

    @property
    def files(self) -> list[Path]:
        """The files that the agents were loaded from."""
        return [path for agent in self._roster.agents for path in agent.files]

    @property
    def total_matches(self) -> int:
        """The number of matches in all. It falls when a sequential test decides a pairing."""
        return sum(pairing.deals * pairing.matches_per_deal for pairing in self._pairings)

    @property
    def repeats_left_out(self) -> int:
        """How many records `keep` was not given, because it had been given the same match."""
        return self._repeats.left_out

    def _next_deals(self, pairing: Pairing) -> range:
        """Choose a block's deals: as many as the move log and every agent's batch size allow."""
        rules = self._task.episode_rules
        first = pairing.deals_played
        log_bytes_per_deal = rules.max_rounds * rules.num_tiles * pairing.matches_per_deal
        limits = [_LARGEST_MOVE_LOG // log_bytes_per_deal]
        for index in np.unique(pairing.lineups):
            its_matches_per_deal = (pairing.lineups == index).any(axis=-1).sum()
            limits.append(self._roster.agents[index].batch_size // its_matches_per_deal)
        if self.sequential:
            limits.append(max(_FIRST_LOOK, first // 4))
        size = max(min(limits), 2)
        return range(first, min(first + size, pairing.deals))

    def _blocks(self, pairing: Pairing, keep: Keeper | None) -> Iterator[DuplicateMatches]:
        while deals := self._next_deals(pairing):
            block = DuplicateMatches(self._task, self._roster, pairing.lineups, self.seed, deals)
            block.play(self.threads)
            if keep:
                _count_and_keep(pairing, block, keep)
            else:
                with uninterrupted():
                    pairing.add(block, slice(None))
            pairing.stop_if_decided()
            yield block

    def play(
        self, keep: Keeper | None = None, *, repeats: bool = False
    ) -> Iterator[DuplicateMatches]:
        """Play the matches that are left, yielding each finished block. The pairings take turns.

        `keep` is given the records of the matches that count in the standings. Agents that play
        alike give the same match several times, and it gets only the first, unless `repeats`.
        """
        if keep and not flag("repeats", repeats):
            keep = functools.partial(self._repeats.pass_on, keep)
        return in_turns(self._blocks(pairing, keep) for pairing in self._pairings)

    def standings(self) -> Standings:
        """Return the outcome of the blocks played so far."""
        roster = self._roster
        results = [pairing.result() for pairing in self._pairings if pairing.deals_played]
        verdicts = sum(result.verdict != NO_VERDICT for result in results)
        # The ratings' intervals take a round robin whose length does not depend on its outcome.
        is_fixed_round_robin = not (self._against or self.sequential)
        rated = is_fixed_round_robin and len(self._entries) > 2 and verdicts == len(self._pairings)
        return Standings(
            rules=self.rules,
            agents=[entry.given_name for entry in self._entries],
            seed=self.seed,
            matches=self.matches,
            complete=sum(result.matches for result in results) == self.total_matches,
            results=results,
            ratings=self._ratings() if rated else [],
            trained_for={
                name: rules
                for name, agent in zip(roster.names, roster.agents, strict=True)
                if (rules := trained_elsewhere(agent))
            },
            given_as={
                entry.name: entry.given_as if len(entry.runs) > 1 else entry.given_as[0]
                for entry in roster.entries
                if entry.given_as
            },
            against=[entry.given_name for entry in self._against],
            episode=self._task.episode,
            cross_play=self.cross_play,
            sequential=self.sequential,
            provenance={entry.name: entry.provenance for entry in roster.entries},
        )

    def _ratings(self) -> list[Rating]:
        meetings = [pairing.meeting(self._entries) for pairing in self._pairings]
        elos, intervals = statistics.fit_ratings(meetings, self.rules.num_sides, self.seed)
        ratings = [
            Rating(name, float(elo), (float(low), float(high)))
            for name, elo, (low, high) in zip(self.names, elos, intervals, strict=True)
        ]
        return sorted(ratings, key=lambda rating: -rating.elo)


def play_all(tournament: Any, progress: bool, keep: Keeper | None = None) -> None:
    """Play an `Arena` or an `Experiment` to its end."""
    if not flag("progress", progress):
        for _ in tournament.play(keep):
            pass
        return
    with progress_bar() as bar:
        task = bar.add_task("playing", total=tournament.total_matches)
        for block in tournament.play(keep):
            bar.update(task, advance=len(block.games), total=tournament.total_matches)


def run_arena(
    entries: Entries,
    rules: Rules | str,
    matches: int = USUAL_MATCHES,
    seed: int | None = 0,
    threads: int | None = None,
    *,
    progress: bool = False,
    **options: Any,
) -> Standings:
    """Play `matches` duplicate matches in each pairing. Further keywords are those of `Arena`.

    `progress` shows a bar, in a terminal or a notebook.
    """
    arena = Arena(entries, rules, matches, seed, threads, **options)
    play_all(arena, progress)
    return arena.standings()
