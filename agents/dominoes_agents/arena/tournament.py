"""Seats the agents, schedules their matches and tallies the outcome."""

import itertools
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_agents.agent import Agent, same_game
from dominoes_agents.arena import statistics
from dominoes_agents.arena.matches import DuplicateMatches
from dominoes_agents.arena.results import Rating, Result, Standings
from dominoes_agents.loading import load_agent
from dominoes_agents.stopping import uninterrupted
from dominoes_agents.user_code import split_options
from dominoes_env import Array, DominoesError, Rules
from dominoes_env.engine.api import NOBODY, resolve_threads
from dominoes_env.errors import fold, resolve_seed, whole_number
from dominoes_env.rules import require_rules

MOST_MATCHES = 10_000_000
_FEWEST_DEALS = 2
_LARGEST_MOVE_LOG = 2**28
_DEALS_A_WRITE = 32
Entries = Sequence[Any] | Mapping[str, Any]
Keeper = Callable[[list[dict[str, Any]]], None]


@dataclass
class _Pairing:
    agent: int
    opponent: int
    lineups: Array
    """(rotations, players): agents' indices by seat."""
    sides: Array
    """(rotations,): the side that `agent` plays."""
    deals: int
    tallies: list[Array] = field(default_factory=list)
    """(deals, 4) for each block: the share won, the points margin, rounds, unfinished matches."""

    def add(self, block: DuplicateMatches, rows: slice = slice(None)) -> None:
        rules, tables = block.rules, block.games["table"][rows]
        scores = tables["scores"][:, : rules.num_sides].astype(float)
        sides = np.resize(self.sides, len(scores))
        own, unfinished = scores[np.arange(len(scores)), sides], tables["match_winner"] == NOBODY
        won = np.where(unfinished, 1 / rules.num_sides, tables["match_winner"] == sides)
        margin = own - (scores.sum(axis=1) - own) / (rules.num_sides - 1)
        by_match = np.stack(
            [won / len(self.sides), margin, tables["round"] + 1, unfinished], axis=1
        )
        self.tallies.append(by_match.reshape(-1, len(self.sides), 4).sum(axis=1))

    @property
    def shares(self) -> Array:
        return np.concatenate(self.tallies)[:, 0]


def _partners(entry: Any) -> list[Any]:
    if isinstance(entry, tuple):
        return list(entry)
    if isinstance(entry, str) and not Path(entry).exists():
        return list(re.split(r"(?<![0-9][eE])\+", entry))  # but not in a number such as 1e+3
    return [entry]


class Arena:
    """A round robin that can be stopped between blocks. `run_arena` plays one to its end.

    An entry is anything that `load_agent` takes, or in pairs two partners: `"a+b"` or `(a, b)`.
    In a mapping the values are the entries, and the keys their names.
    """

    def __init__(
        self,
        entries: Entries,
        rules: Rules,
        matches: int = 1000,
        seed: int | None = 0,
        threads: int | None = None,
    ) -> None:
        if isinstance(entries, str) or len(entries) < 2:
            raise DominoesError("the arena needs at least two agents")
        require_rules(rules)
        self.rules = rules
        self.matches = whole_number("matches", matches, 1, MOST_MATCHES)
        self.seed = resolve_seed(seed) % 2**64
        self.threads = resolve_threads(threads)
        self.names: list[str] = []
        self._entries: list[str] = []  # the same, but for the numbers that tell repeats apart
        self._agents: list[Agent] = []
        self._agent_names: list[str] = []
        self._given_as: dict[str, str] = {}
        labelled = (
            entries.items() if isinstance(entries, Mapping) else ((None, one) for one in entries)
        )
        teams = [self._enter(entry, label) for label, entry in labelled]
        # Against copies of the other, a meeting is not the mirror image of its reverse.
        both_ways = rules.num_sides > 2 and len(entries) > 2
        meetings = itertools.permutations if both_ways else itertools.combinations
        self._pairings = [self._pair(teams, *pair) for pair in meetings(range(len(teams)), 2)]

    def _enter(self, entry: Any, label: str | None) -> list[int]:
        partners = _partners(entry)
        if len(partners) not in ((1, 2) if self.rules.teams else (1,)):
            raise DominoesError(f"{entry!r} names partners, which takes pairs and two agents")
        indices = list(range(len(self._agents), len(self._agents) + len(partners)))
        for index, partner in zip(indices, partners, strict=True):
            seed = int(np.random.SeedSequence([self.seed, index]).generate_state(1)[0])
            self._agents.append(load_agent(partner, self.rules, seed, threads=self.threads))
            if not (isinstance(partner, str) and "seed" in split_options(partner)[1]):
                self._agents[-1].reseed(seed)
            self._agent_names.append(self._agents[-1].name if label is None else str(label))
        name = "+".join(self._agent_names[indices[0] :]) if label is None else str(label)
        self._entries.append(name)
        self.names.append(f"{name} #{len(self.names) + 1}" if name in self.names else name)
        if isinstance(entry, str) and fold(entry) != fold(name) and (label or "label" in entry):
            self._given_as[self.names[-1]] = entry
        return indices

    def _pair(self, teams: list[list[int]], agent: int, opponent: int) -> _Pairing:
        ours, theirs = teams[agent], teams[opponent]
        if self.rules.teams:
            lineup = [ours[0], theirs[0], ours[-1], theirs[-1]]
        else:
            lineup = ours + theirs * (self.rules.players - 1)
        mixed = len(ours) + len(theirs) > 2
        shifts = np.arange(self.rules.players if mixed else self.rules.num_sides)
        lineups = np.array([np.roll(lineup, shift) for shift in shifts])
        deals = max(-(-self.matches // len(shifts)), _FEWEST_DEALS)
        return _Pairing(agent, opponent, lineups, shifts % self.rules.num_sides, deals)

    @property
    def files(self) -> list[Path]:
        """What the agents were loaded from."""
        return [path for agent in self._agents for path in agent.files]

    @property
    def total_matches(self) -> int:
        return sum(pairing.deals * len(pairing.sides) for pairing in self._pairings)

    def _blocks(self, pairing: _Pairing, keep: Keeper | None) -> Iterator[DuplicateMatches]:
        longest_match = self.rules.max_rounds * self.rules.num_tiles
        sizes = [self._agents[index].batch_size for index in pairing.lineups[0]]
        deals = max(min(*sizes, _LARGEST_MOVE_LOG // longest_match) // len(pairing.sides), 2)
        for first in range(sum(map(len, pairing.tallies)), pairing.deals, deals):
            chosen = range(first, min(first + deals, pairing.deals))
            block = DuplicateMatches(
                self.rules, self._agents, self._agent_names, pairing.lineups, self.seed, chosen
            )
            block.play(self.threads)
            # Records are slow to make, so a stop need not wait for a whole block's.
            rows = range(len(block.games))
            step = _DEALS_A_WRITE * len(pairing.sides) if keep else len(rows)
            for part in (slice(start, start + step) for start in rows[::step]):
                records = [block.record(row) for row in rows[part]] if keep else []
                with uninterrupted():
                    if keep:
                        keep(records)
                    pairing.add(block, part)
            yield block

    def play(self, keep: Keeper | None = None) -> Iterator[DuplicateMatches]:
        """Play the matches that are left, yielding each finished block. The pairings take turns.

        `keep` is given the record of every match that counts in the standings.
        """
        queue = deque(self._blocks(pairing, keep) for pairing in self._pairings)
        while queue:
            blocks = queue.popleft()
            if block := next(blocks, None):
                queue.append(blocks)
                yield block

    def standings(self) -> Standings:
        """The outcome of the blocks played so far."""
        begun = [pairing for pairing in self._pairings if pairing.tallies]
        results = [self._result(pairing) for pairing in begun]
        rated = len(self.names) > 2 and len(begun) == len(self._pairings)
        return Standings(
            rules=self.rules,
            agents=self._entries,
            seed=self.seed,
            matches=self.matches,
            complete=sum(result.matches for result in results) == self.total_matches,
            results=results,
            ratings=self._ratings() if rated else [],
            trained_for={
                name: agent.trained_for
                for name, agent in zip(self._agent_names, self._agents, strict=True)
                if agent.trained_for and not same_game(agent.trained_for, self.rules)
            },
            given_as=self._given_as,
        )

    def _result(self, pairing: _Pairing) -> Result:
        shares, margins, rounds, unfinished = np.concatenate(pairing.tallies).T
        return Result(
            agent=self.names[pairing.agent],
            opponent=self.names[pairing.opponent],
            matches=len(shares) * len(pairing.sides),
            win_rate=float(shares.mean()),
            win_rate_ci=statistics.win_rate_interval(shares),
            points_per_round=float(margins.sum() / rounds.sum()),
            points_per_round_ci=statistics.ratio_interval(margins, rounds),
            fair_share=1 / self.rules.num_sides,
            unfinished=int(unfinished.sum()),
            duplicate_gain=statistics.duplicate_gain(shares, len(pairing.sides)),
        )

    def _ratings(self) -> list[Rating]:
        meetings = [
            statistics.Meeting(pairing.agent, pairing.opponent, pairing.shares, len(pairing.sides))
            for pairing in self._pairings
        ]
        elos, intervals = statistics.fit_ratings(meetings, self.rules.num_sides, self.seed)
        ratings = [
            Rating(name, float(elo), (float(low), float(high)))
            for name, elo, (low, high) in zip(self.names, elos, intervals, strict=True)
        ]
        return sorted(ratings, key=lambda rating: -rating.elo)


def run_arena(
    entries: Entries,
    rules: Rules,
    matches: int = 1000,
    seed: int | None = 0,
    threads: int | None = None,
) -> Standings:
    """Play `matches` duplicate matches between every two entries. See `Arena`."""
    arena = Arena(entries, rules, matches, seed, threads)
    deque(arena.play(), maxlen=0)
    return arena.standings()
