"""Loads the pools of agents that play against the learner, and beside it."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from dominoes_agents.core.agent import Agent, training_notes
from dominoes_agents.learning.config import PAST, SELF
from dominoes_agents.learning.config_file import is_stored_object
from dominoes_agents.learning.learner import Learner
from dominoes_agents.learning.optim import cluster
from dominoes_agents.learning.rollout.seating import Member, Side
from dominoes_agents.learning.run.seeds import derive_seed
from dominoes_agents.loading.agents import load_agent
from dominoes_agents.loading.names import Name, read_lineup
from dominoes_agents.networks.network_agent import NetworkAgent
from dominoes_agents.networks.pytorch.randomness import seeded
from dominoes_agents.networks.pytorch.weights import load_weights
from dominoes_agents.support.commands import option_text
from dominoes_env import DominoesError, Rules
from dominoes_env.errors import lowercase_keys


def read_entry(entry: Any, reserved: tuple[str, ...]) -> list[Name]:
    """One agent or two partners of a config."""
    if is_stored_object(entry):
        raise DominoesError(
            f"{entry} was given as an object, which a config cannot hold. Give it again from "
            "Python, in the Config of train(...)"
        )
    return read_lineup(entry, reserved)


class TrainingNotes:
    """Says once of each agent that it plays under rules that it was not trained for."""

    def __init__(self) -> None:
        self._told: set[str] = set()

    def tell(self, agent: Agent) -> None:
        notes = training_notes(agent)
        if notes and agent.name not in self._told and cluster.rank() == 0:
            self._told.add(agent.name)
            print(*notes, file=sys.stderr)


class Pools:
    """Loads a config's opponents and partners, at any of its tables."""

    def __init__(
        self, learner: Learner, opponents: Sequence[Any], partners: Sequence[Any], seed: int
    ) -> None:
        self._learner, self._seed = learner, seed
        self._notes = TrainingNotes()
        self._opponents = [read_entry(entry, (SELF, PAST)) for entry in opponents]
        self._partners = [read_entry(entry, (SELF, PAST)) for entry in partners]
        in_pairs = [rules.teams for rules in learner.plan.shares.named_tables]
        if self._partners and not any(in_pairs):
            raise DominoesError(
                f"{option_text('partners')} takes a table of pairs, not {learner.rules}"
            )
        if any(len(names) > 1 for names in self._partners):
            raise DominoesError(f"each of {option_text('partners')} is one agent, and not a+b")
        most = 2 if all(in_pairs) and not learner.plan.shares.random_tables else 1
        if any(len(names) > most for names in self._opponents):
            raise DominoesError(
                "an opponent a+b names two partners, so every table must have pairs"
            )
        with seeded():
            self.past = learner.policy.remake(learner.rules)
        self.past.network.to(learner.device)

    def draw_past(self, random: np.random.Generator) -> None:
        """Give the opponent `past` the weights of one of the learner's recent snapshots."""
        snapshots = self._learner.snapshots
        load_weights(self.past.network, snapshots[random.integers(len(snapshots))])

    def opponents(self, rules: Rules) -> list[Side]:
        return [
            tuple(self._load(name, rules, entry, seat) for seat, name in enumerate(names))
            for entry, names in enumerate(self._opponents)
        ]

    def partners(self, rules: Rules) -> list[Member]:
        numbered = enumerate(self._partners, len(self._opponents))
        return [self._load(name, rules, entry) for entry, (name,) in numbered]

    def _load(self, name: Name, rules: Rules, *place: int) -> Member:
        seed = derive_seed(self._seed, *place)
        if name.kind != "built-in" or name.target not in (SELF, PAST):
            agent = load_agent(name, rules, seed, threads=self._learner.threads)
            self._notes.tell(agent)
            return agent
        options = {key: text.read() for key, text in lowercase_keys(dict(name.options)).items()}
        if unknown := options.keys() - ({"greedy"} if name.target == PAST else set()):
            raise DominoesError(f"{name.target} has no option {min(unknown)!r}")
        if name.target == SELF:
            return None
        return NetworkAgent(
            PAST, self.past.at_table(rules), self._learner.header(), seed, **options
        )
