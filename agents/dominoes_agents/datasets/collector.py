"""Provides `collect`, which has agents play and returns their decisions."""

import math
from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import numpy as np

from dominoes_agents.core.agent import Agent, training_facts
from dominoes_agents.datasets.dataset import DATASET_FORMAT, Dataset, blank_dataset, first_rows
from dominoes_agents.datasets.episodes import Player, episode_lengths, play_episodes, write_episodes
from dominoes_agents.loading.names import list_agents, read_lineup
from dominoes_agents.support.overwriting import DATASET_MARK
from dominoes_agents.support.stopping import uninterrupted
from dominoes_env import ENV_VERSION, DominoesError, Rules
from dominoes_env.envs.match_batch import MatchBatch
from dominoes_env.errors import flag, resolve_seed, whole_number
from dominoes_env.jit import resolve_threads
from dominoes_env.match.observation import History, layout_of
from dominoes_env.rules import resolve_rules
from dominoes_env.task import Episode, Reward, Task

USUAL_DECISIONS = 100_000
_MOST_DECISIONS = 10**12
_EXACT_IN_JSON = 2**53
_ROUNDS_A_MATCH = 20  # a high guess, until some episodes have been played


def _seats_of(lineups: list[int], rules: Rules) -> list[list[int]]:
    """Return the seats of each agent, given how many agents each entry names: 2 for `a+b`."""
    has_partners = max(lineups, default=0) > 1
    if has_partners and not (rules.teams and max(lineups) == 2 and len(lineups) <= 2):
        raise DominoesError(
            "a+b names the two partners of a side, so it takes a table of pairs "
            "and at most one other entry"
        )
    if len(lineups) not in (1, rules.num_sides, rules.players):
        for_sides = ", one for each of the 2 sides" if rules.teams else ""
        raise DominoesError(
            f"{rules} takes one agent for all seats{for_sides} or one for each of the "
            f"{rules.players} seats, not {len(lineups)}"
        )
    seats = []
    for entry, partners in enumerate(lineups):
        own = [seat for seat in range(rules.players) if seat % len(lineups) == entry]
        seats += [[seat for seat in own if seat // 2 % partners == one] for one in range(partners)]
    return seats


class Collector:
    """Plays episodes in blocks until it has enough decisions. It takes what `collect` takes."""

    def __init__(
        self,
        agents: Any,
        rules: Rules | str,
        decisions: int,
        seed: int | None,
        *,
        episode: Episode,
        reward: Reward,
        history: History,
        skip_forced: bool,
        threads: int | None,
    ) -> None:
        self._wanted = whole_number("decisions", decisions, 1, _MOST_DECISIONS)
        self._seed = resolve_seed(seed) % 2**64
        # Not the seed itself, whose deals the arena and the environments play in an evaluation.
        self._deal_seed = int(np.random.default_rng(self._seed).integers(_EXACT_IN_JSON))
        self._threads = None if threads is None else resolve_threads(threads)
        self.rules = resolve_rules(rules)
        task = Task(self.rules, episode, reward)
        layout = layout_of(self.rules, history)
        self._options = {
            "episode": task.episode,
            "reward": task.reward,
            "history": layout.history,
            "skip_forced": flag("skip_forced", skip_forced),
        }
        metadata = {
            **DATASET_MARK,
            "format": DATASET_FORMAT,
            "env_version": ENV_VERSION,
            "rules": self.rules.to_dict(),
            **self._options,
            "seed": self._seed,
            "deal_seed": self._deal_seed,
            "agents": self._seat(list_agents(agents)),
        }
        longest_episode = task.episode_rules.max_rounds * self.rules.num_tiles
        self._data = blank_dataset(self._wanted + longest_episode, layout, metadata)
        self._rows = self.episodes = 0

    def _seat(self, entries: list[Any]) -> list[dict[str, Any]]:
        """Load the agents, and return what the metadata says of each seat's."""
        # Imported here, so that `import dominoes_agents` does not wait for the arena.
        from dominoes_agents.arena.entries import Roster

        seats = _seats_of([len(read_lineup(entry)) for entry in entries], self.rules)
        roster = Roster(self.rules, self._seed, self._threads)
        provenances = [one for entry in entries for one in roster.enter([entry])[0].provenance[0]]
        self.agents: list[Agent] = roster.agents
        self._players = []
        facts: dict[int, dict[str, Any]] = {}
        for agent, own_seats, provenance in zip(self.agents, seats, provenances, strict=True):
            random = np.random.default_rng(agent._next_seed())
            self._players.append(Player(agent, own_seats, random))
            described = {"name": agent.name} | asdict(provenance) | training_facts(agent)
            facts |= dict.fromkeys(own_seats, described)
        return [facts[seat] for seat in range(self.rules.players)]

    @property
    def data(self) -> Dataset:
        """The episodes that are finished so far."""
        return first_rows(self._data, self._rows)

    def play(self, progress: bool) -> None:
        """Play until there are enough decisions."""
        if not flag("progress", progress):
            self._play_blocks(lambda _: None)
            return
        from dominoes_agents.support.progress import progress_bar

        with progress_bar() as bar:
            task = bar.add_task("collecting", total=self._wanted)
            self._play_blocks(lambda decisions: bar.advance(task, decisions))

    def _next_matches(self) -> range:
        """Choose a block's episodes: those still needed, within every agent's batch size."""
        if self.episodes:
            length = self._rows / self.episodes
        else:
            rounds = 1 if self._options["episode"] == "round" else _ROUNDS_A_MATCH
            length = min(rounds, self.rules.max_rounds) * self.rules.num_tiles
        needed = math.ceil((self._wanted - self._rows) / length)
        count = min(needed, *(agent.batch_size for agent in self.agents))
        return range(self.episodes, self.episodes + max(count, 1))

    def _play_blocks(self, report: Callable[[int], object]) -> None:
        while self._rows < self._wanted:
            matches = self._next_matches()
            envs = MatchBatch(
                self.rules, matches, self._deal_seed, threads=self._threads, **self._options
            )
            steps = play_episodes(envs, self._players, report)
            lengths = episode_lengths(steps, len(matches))
            starts = self._rows + lengths.cumsum() - lengths
            # Episodes count in the order in which they began, which favours no length.
            kept = int(np.count_nonzero(starts < self._wanted))
            numbers = np.repeat(matches[:kept], lengths[:kept])
            with uninterrupted():
                write_episodes(envs, steps, starts[:kept], self._data)
                self._data.episodes[self._rows : self._rows + len(numbers)] = numbers
                self._rows += len(numbers)
                self.episodes += kept


def collect(
    agents: Any,
    rules: Rules | str,
    decisions: int = USUAL_DECISIONS,
    seed: int | None = 0,
    *,
    episode: Episode = "match",
    reward: Reward = "win",
    history: History = False,
    skip_forced: bool = False,
    threads: int | None = None,
    progress: bool = True,
) -> Dataset:
    """Let agents play, and return their transitions as a dataset for offline RL.

    Args:
        agents: One agent for all seats, or a list with one for each side or for each seat. Each may
            have any form that `load_agent` takes.
        rules: A `Rules` object, or the name of a table such as `"draw-2"`.
        decisions: The minimum number of transitions. Episodes are complete, so there may be more.
        seed: The seed of the deals and of the agents' random choices.
        episode: Whether an episode is a whole `match` or a single `round`.
        reward: Whether the reward is +1 for a `win`, or the `points` scored.
        history: Whether to append the round's events to each observation. See `Layout.history`.
        skip_forced: Whether to leave out the turns that have only one legal move. Their rewards are
            added to the seat's previous transition.
        threads: The number of threads, by default one per core. The dataset does not depend on it.
        progress: Whether to show a progress bar, in a terminal or a notebook.
    """
    collector = Collector(
        agents,
        rules,
        decisions,
        seed,
        episode=episode,
        reward=reward,
        history=history,
        skip_forced=skip_forced,
        threads=threads,
    )
    collector.play(progress)
    return collector.data
