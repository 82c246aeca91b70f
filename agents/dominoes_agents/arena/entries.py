"""Who takes part: loads the agents, and joins partners and runs into entries."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np

from dominoes_agents.arena.provenance import Provenance, provenance_of
from dominoes_agents.core.agent import Agent
from dominoes_agents.loading.agents import load_agent
from dominoes_agents.loading.names import Name, list_agents, read_lineup
from dominoes_env import Array, DominoesError, Rules
from dominoes_env.errors import lowercase

Entries: TypeAlias = Any
"""One agent, a sequence of them, or a mapping from names to them."""


@dataclass(eq=False)
class Entry:
    """What has one name in the results."""

    given_name: str
    name: str
    """The same, with a number if an earlier entry has that name."""
    runs: list[list[int]] = field(default_factory=list)
    """For each run, the index in the roster of its agent, or those of two partners."""
    provenance: list[list[Provenance]] = field(default_factory=list)
    """Laid out as `runs` is."""
    given_as: list[str] = field(default_factory=list)
    """What was typed for each run, where a label hides that."""


def _keyed(entries: Entries) -> list[tuple[str | None, Any]]:
    if not isinstance(entries, Mapping):
        return [(None, one) for one in list_agents(entries)]
    if empty := [key for key, given in entries.items() if isinstance(given, list) and not given]:
        raise DominoesError(f"{empty[0]} has no runs")
    return [
        (str(key), run)
        for key, given in entries.items()
        for run in (given if isinstance(given, list) else [given])
    ]


class Roster:
    """Every agent at one table, each with a seed of its own that follows from the arena's."""

    def __init__(self, rules: Rules, seed: int, threads: int | None) -> None:
        self._rules, self._seed, self._threads = rules, seed, threads
        self.entries: list[Entry] = []
        self.agents: list[Agent] = []
        self.names: list[str] = []
        """By agent, with the number of an entry whose name was taken."""
        self._given_names: list[str] = []
        self._run_numbers: list[int] = []

    def enter(self, entries: Entries) -> list[Entry]:
        """Add some entries, of which those that share a label or a key become one."""
        first, labelled = len(self.entries), dict[str, Entry]()
        for key, given in _keyed(entries):
            partners = read_lineup(given)
            if len(partners) not in ((1, 2) if self._rules.teams else (1,)):
                raise DominoesError(f"{given!r} names partners, which takes pairs and two agents")
            run = [self._load(partner, key) for partner in partners]
            name = "+".join(self._given_names[index] for index in run) if key is None else key
            if key is not None or any(self.agents[index].has_label for index in run):
                entry = labelled[name] = labelled.get(name) or self._new_entry(name)
                if isinstance(given, str) and lowercase(given) != lowercase(name):
                    entry.given_as.append(given)
            else:
                entry = self._new_entry(name)
            number = entry.name.removeprefix(name)
            self.names += [self._given_names[index] + number for index in run]
            entry.runs.append(run)
            entry.provenance.append(list(map(provenance_of, self.agents[run[0] :], partners)))
            self._run_numbers += [len(entry.runs)] * len(run)
        return self.entries[first:]

    def _load(self, given: Name, name: str | None) -> int:
        index = len(self.agents)
        seed = int(np.random.SeedSequence([self._seed, index]).generate_state(1)[0])
        agent = load_agent(given, self._rules, seed, threads=self._threads)
        if "seed" not in given.options:
            agent.reseed(seed)
        self.agents.append(agent)
        self._given_names.append(agent.name if name is None else name)
        return index

    def _new_entry(self, name: str) -> Entry:
        numbered = (f"{name} #{number}" for number in itertools.count(len(self.entries) + 1))
        taken = {entry.name for entry in self.entries}
        free = next(one for one in itertools.chain([name], numbered) if one not in taken)
        self.entries.append(Entry(name, free))
        return self.entries[-1]

    def describe_seats(self, lineup: Array, numbered: bool) -> dict[str, Any]:
        """What a match's record says of who played it."""
        names = self.names if numbered else self._given_names
        seats: dict[str, Any] = {"agents": [names[index] for index in lineup]}
        if max(self._run_numbers) > 1:
            seats["runs"] = [self._run_numbers[index] for index in lineup]
        return seats
