"""Seats the two sides of a pairing, and adds their matches up to a `Result`."""

import itertools
import math

import numpy as np

from dominoes_agents.arena import statistics
from dominoes_agents.arena.entries import Entry
from dominoes_agents.arena.matches import DuplicateMatches
from dominoes_agents.arena.results import Result, Run
from dominoes_env import Array, Rules
from dominoes_env.task import Task

_FEWEST_DEALS = 2


def _lineup(rules: Rules, ours: list[int], theirs: list[int]) -> list[int]:
    """Seat our side at seat 0. In pairs, a single agent is its own partner."""
    if rules.teams:
        return [ours[0], theirs[0], ours[-1], theirs[-1]]
    return ours + theirs * (rules.players - 1)


class Pairing:
    """Every run of `agent`, beside every run of any other `partner`, meets every run of `opponent`.

    All of them play the same deals, so that they differ by skill more than by luck.
    """

    def __init__(
        self,
        task: Task,
        matches: int,
        sequential: bool,
        agent: Entry,
        opponent: Entry,
        partner: Entry | None = None,
    ) -> None:
        rules = task.rules
        self._task = task
        self._sequential = sequential
        self.agent = agent
        self.opponent = opponent
        self.partner = partner
        if partner is None or partner is agent:
            self._entries = [agent, opponent]
        else:
            self._entries = [agent, partner, opponent]
        seatings = [
            _lineup(rules, [*itertools.chain(*ours)], theirs)
            for *ours, theirs in itertools.product(*(entry.runs for entry in self._entries))
        ]
        has_unlike_partners = any(len(set(seating)) > 2 for seating in seatings)
        self.rotations = rules.players if has_unlike_partners else rules.num_sides
        rotated = [np.roll(seatings, shift, axis=1) for shift in range(self.rotations)]
        runs = [len(entry.runs) for entry in self._entries]
        self.lineups = np.stack(rotated, axis=1).reshape(*runs, self.rotations, rules.players)
        """The agents' indices by seat, with shape (*runs of each entry, rotations, players)."""
        self.matches_per_deal = len(seatings) * self.rotations
        self.deals = max(math.ceil(matches / self.rotations), _FEWEST_DEALS)
        self.deals_played = 0
        self._tallies: list[Array] = []
        """For each block, (5, deals, *runs): share won, margin, rounds, unfinished and drawn."""

    def add(self, block: DuplicateMatches, rows: slice) -> None:
        """Count some of a block's finished matches. They must be whole deals."""
        tables = block.games["table"][rows]
        sides = self._task.rules.num_sides
        scores = tables["scores"][:, :sides].astype(float)
        rewards, finished = block.outcomes(rows)
        games = np.arange(len(scores))
        own_side = games % sides  # each rotation moves the agent on by a seat
        own_score = scores[games, own_side]
        reward = rewards[games, own_side]
        won = np.where(reward == 0, 1 / sides, reward > 0)
        margin = own_score - (scores.sum(axis=1) - own_score) / (sides - 1)
        drawn = finished & (reward == 0)
        by_match = np.stack([won / self.rotations, margin, tables["round"] + 1, ~finished, drawn])
        self._tallies.append(by_match.reshape(5, -1, *self.lineups.shape[:-1]).sum(axis=-1))
        self.deals_played += len(games) // self.matches_per_deal

    def stop_if_decided(self) -> None:
        """In a sequential test, ask for no more deals once there is a verdict."""
        if self._sequential and self.result().verdict in ("stronger", "weaker"):
            self.deals = self.deals_played

    def meeting(self, entries: list[Entry]) -> statistics.Meeting:
        """Return what the fit of ratings needs, with the two sides as indices in `entries`."""
        shares = np.concatenate([tally[0] for tally in self._tallies])
        return statistics.Meeting(
            entries.index(self.agent),
            entries.index(self.opponent),
            _by_deal(shares),
            self.rotations,
            [means.mean(axis=0) for means in statistics.run_means(shares)],
        )

    def result(self) -> Result:
        """Return the figures of the deals played so far."""
        shares, margins, rounds, unfinished, drawn = np.concatenate(self._tallies, axis=1)
        win_rate = float(shares.mean())
        points = float(margins.sum() / rounds.sum())
        if self._sequential:
            over_deals = statistics.sequential_win_rate_interval(_by_deal(shares))
        else:
            over_deals = statistics.win_rate_interval(_by_deal(shares))
        low, high = statistics.across_runs(win_rate, over_deals, shares, self._sequential)
        points_ci = statistics.across_runs(
            points,
            statistics.ratio_interval(_by_deal(margins), _by_deal(rounds), self._sequential),
            (margins - points * rounds) / rounds.mean(),
            self._sequential,
        )
        return Result(
            agent=self.agent.name,
            opponent=self.opponent.name,
            matches=len(shares) * self.matches_per_deal,
            win_rate=win_rate,
            win_rate_ci=(max(low, 0.0), min(high, 1.0)),
            points_per_round=points,
            points_per_round_ci=points_ci,
            fair_share=1 / self._task.rules.num_sides,
            unfinished=int(unfinished.sum()),
            duplicate_gain=statistics.duplicate_gain(_by_deal(shares), self.matches_per_deal),
            drawn=int(drawn.sum()),
            episode=self._task.episode,
            sequential=self._sequential,
            partner=self.partner.name if self.partner else None,
            runs=self._runs(shares, margins, rounds),
        )

    def _runs(self, *tallies: Array) -> tuple[Run, ...]:
        """Split the tallies of shares, margins and rounds by run, for entries that have several."""
        runs = []
        by_entry = zip(*map(statistics.run_means, tallies), strict=True)
        for entry, (shares, margins, rounds) in zip(self._entries, by_entry, strict=True):
            if len(entry.runs) == 1:
                continue
            for run in range(len(entry.runs)):
                win_rate = float(shares[:, run].mean())
                points = float(margins[:, run].sum() / rounds[:, run].sum())
                runs.append(Run(entry.name, run + 1, win_rate, points))
        return tuple(runs)


def _by_deal(values: Array) -> Array:
    """Average a tally over all runs, which leaves one value for each deal."""
    return np.asarray(values.reshape(len(values), -1).mean(axis=1))
