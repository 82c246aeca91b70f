"""Loads the arena's agents, and groups partners and runs into entries."""

from collections.abc import Mapping, Sequence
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
    """A competitor with one name in the results. It has one or more runs, such as trained seeds."""

    given_name: str
    name: str
    """The given name, with a number if an earlier entry has that name."""
    runs: list[list[int]] = field(default_factory=list)
    """For each run, the index in the roster of its agent, or those of two partners."""
    provenance: list[list[Provenance]] = field(default_factory=list)
    """What played, laid out as `runs` is."""
    given_as: list[str] = field(default_factory=list)
    """What was typed for each run, where a label hides that."""


def _runs_with_keys(entries: Entries) -> list[tuple[str | None, Any]]:
    """List each run with its key, which is `None` unless the entries are a mapping."""
    if not isinstance(entries, Mapping):
        return [(None, run) for run in list_agents(entries)]
    keyed: list[tuple[str | None, Any]] = []
    for key, given in entries.items():
        runs = given if isinstance(given, list) else [given]
        if not runs:
            raise DominoesError(f"{key} has no runs")
        keyed += [(str(key), run) for run in runs]
    return keyed


class Roster:
    """Every agent at one table, each with a seed of its own that follows from the arena's."""

    def __init__(self, rules: Rules, seed: int, threads: int | None) -> None:
        self._rules = rules
        self._seed = seed
        self._threads = threads
        self.entries: list[Entry] = []
        self.agents: list[Agent] = []
        self.names: list[str] = []
        """Each agent's name, with its entry's number if that has one."""
        self._given_names: list[str] = []
        self._run_numbers: list[int] = []

    def enter(self, entries: Entries) -> list[Entry]:
        """Add some entries, of which those that share a label or a key become one."""
        first_new = len(self.entries)
        labelled: dict[str, Entry] = {}
        for key, given in _runs_with_keys(entries):
            partners = read_lineup(given)
            allowed_sizes = (1, 2) if self._rules.teams else (1,)
            if len(partners) not in allowed_sizes:
                raise DominoesError(f"{given!r} names partners, which takes pairs and two agents")
            run = [self._load(partner, key) for partner in partners]
            name = "+".join(self._given_names[index] for index in run) if key is None else key
            if key is not None or any(self.agents[index].has_label for index in run):
                if name not in labelled:
                    labelled[name] = self._new_entry(name)
                entry = labelled[name]
                if isinstance(given, str) and lowercase(given) != lowercase(name):
                    entry.given_as.append(given)
            else:
                entry = self._new_entry(name)
            self._add_run(entry, run, partners)
        return self.entries[first_new:]

    def _add_run(self, entry: Entry, run: list[int], partners: Sequence[Name]) -> None:
        agents = [self.agents[index] for index in run]
        entry.runs.append(run)
        entry.provenance.append(list(map(provenance_of, agents, partners)))
        number_suffix = entry.name.removeprefix(entry.given_name)
        for index in run:
            self.names.append(self._given_names[index] + number_suffix)
            self._run_numbers.append(len(entry.runs))

    def _load(self, given: Name, name: str | None) -> int:
        """Load an agent, and return its index."""
        index = len(self.agents)
        seed = int(np.random.SeedSequence([self._seed, index]).generate_state(1)[0])
        agent = load_agent(given, self._rules, seed, threads=self._threads)
        if "seed" not in given.options:
            agent.reseed(seed)
        self.agents.append(agent)
        self._given_names.append(agent.name if name is None else name)
        return index

    def _new_entry(self, name: str) -> Entry:
        taken = {entry.name for entry in self.entries}
        free_name = name
        number = len(self.entries)
        while free_name in taken:
            number += 1
            free_name = f"{name} #{number}"
        self.entries.append(Entry(name, free_name))
        return self.entries[-1]

    def describe_seats(self, lineup: Array, numbered: bool) -> dict[str, Any]:
        """Return the keys of a match's record that say who played it."""
        names = self.names if numbered else self._given_names
        seats: dict[str, Any] = {"agents": [names[index] for index in lineup]}
        if max(self._run_numbers) > 1:
            seats["runs"] = [self._run_numbers[index] for index in lineup]
        return seats
