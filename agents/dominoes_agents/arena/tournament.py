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
    """A tournament at one table, which you can play step by step and stop at any time.

    Iterate over `play()`, and call `standings()` for the results so far. The arguments are those of
    `run_arena`, which does both in one call.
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
        """The rules that are played."""
        self._task = Task(rules, episode)
        self.matches = whole_number("matches", matches, 1, MOST_MATCHES)
        """The number of matches requested for each pairing of runs."""
        self.seed = resolve_seed(seed) % 2**64
        """The seed of the deals and of the agents' random choices."""
        self.threads = resolve_threads(threads)
        """The number of threads that play matches. Results do not depend on it."""
        self.cross_play = flag("cross_play", cross_play)
        """Whether each entry plays with every entry as its partner."""
        self.sequential = flag("sequential", sequential)
        """Whether each pairing stops as soon as a sequential test finds a significant
        difference."""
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
        """The names of all entries and opponents, as they appear in the results."""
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
        """The number of matches over all pairings. It falls when a sequential test stops one."""
        return sum(pairing.deals * pairing.matches_per_deal for pairing in self._pairings)

    @property
    def repeats_left_out(self) -> int:
        """The number of records that `play` did not pass to `keep`, because they were repeats."""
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
        """Play the remaining matches in batches, yielding after each batch.

        The pairings take turns, so all of them have results if you stop early.

        Args:
            keep: A function that is called with lists of match records, for example to save them.
            repeats: Whether `keep` also gets a match that is identical to an earlier one. Such
                repeats occur when two agents make the same moves on the same deal.
        """
        if keep and not flag("repeats", repeats):
            keep = functools.partial(self._repeats.pass_on, keep)
        return in_turns(self._blocks(pairing, keep) for pairing in self._pairings)

    def standings(self) -> Standings:
        """Return the results of the matches played so far."""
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
    against: Entries = (),
    episode: Episode = "match",
    cross_play: bool = False,
    sequential: bool = False,
    progress: bool = False,
) -> Standings:
    """Play agents against each other, and return their win rates with confidence intervals.

    The arena uses duplicate deals: each sequence of deals is played once from every side, which
    cancels much of the luck. By default every entry plays every other. Print the result to see what
    `dominoes-rl arena` prints.

    Args:
        entries: The agents to compare: a list, or a dict from names to agents. An agent may have
            any form that `load_agent` takes, such as `"ppo"` or the path of a run folder. Where
            pairs play, `"a+b"` or `(a, b)` makes two agents partners. Several runs, such as
            training seeds, count as one entry if they have the same `label` option or are in a list
            under one key.
        rules: A `Rules` object, or the name of a table such as `"draw-2"`.
        matches: The number of matches for each pairing of runs. It is rounded up so that every deal
            is played from all sides.
        seed: The seed of the deals and of the agents' random choices.
        threads: The number of threads, by default one per core. Results do not depend on it.
        against: Fixed opponents, in the same forms as `entries`. Each entry then plays each of
            these, and the entries do not play one another.
        episode: Whether to play a whole `match` or a single `round` on each deal.
        cross_play: Whether each entry plays with every entry as its partner, against `counter` or
            the opponents in `against`. This needs a table where pairs play.
        sequential: Whether to stop each pairing as soon as a sequential test finds a significant
            difference. `matches` is then the maximum.
        progress: Whether to show a progress bar, in a terminal or a notebook.
    """
    arena = Arena(
        entries,
        rules,
        matches,
        seed,
        threads,
        against=against,
        episode=episode,
        cross_play=cross_play,
        sequential=sequential,
    )
    play_all(arena, progress)
    return arena.standings()
