"""One row of the results: who sits where, and what their matches add up to."""

import itertools

import numpy as np

from dominoes_agents.arena import statistics
from dominoes_agents.arena.entries import Entry
from dominoes_agents.arena.matches import DuplicateMatches
from dominoes_agents.arena.results import Result, Run
from dominoes_env import Array, Rules
from dominoes_env.task import Task

_FEWEST_DEALS = 2


def _lineup(rules: Rules, ours: list[int], theirs: list[int]) -> list[int]:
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
        self._task, self._sequential, rules = task, sequential, task.rules
        self.agent, self.opponent, self.partner = agent, opponent, partner
        self._entries = [agent, *([partner] if partner and partner is not agent else []), opponent]
        seatings = [
            _lineup(rules, [*itertools.chain(*ours)], theirs)
            for *ours, theirs in itertools.product(*(entry.runs for entry in self._entries))
        ]
        mixed = any(len(set(seating)) > 2 for seating in seatings)
        self.rotations = rules.players if mixed else rules.num_sides
        rotated = [np.roll(seatings, shift, axis=1) for shift in range(self.rotations)]
        runs = [len(entry.runs) for entry in self._entries]
        self.lineups = np.stack(rotated, axis=1).reshape(*runs, self.rotations, rules.players)
        """(*runs of each entry, rotations, players): agents' indices by seat."""
        self.matches_a_deal = len(seatings) * self.rotations
        self.deals = max(-(-matches // self.rotations), _FEWEST_DEALS)
        self.deals_played = 0
        self._tallies: list[Array] = []
        """For each block, (5, deals, *runs): share won, margin, rounds, unfinished and drawn."""

    def add(self, block: DuplicateMatches, rows: slice) -> None:
        tables, sides = block.games["table"][rows], self._task.rules.num_sides
        scores = tables["scores"][:, :sides].astype(float)
        rewards, finished = block.outcomes(rows)
        # Each rotation moves the agent on by a seat.
        games = np.arange(len(scores))
        own, reward = scores[games, games % sides], rewards[games, games % sides]
        won = np.where(reward == 0, 1 / sides, reward > 0)
        margin = own - (scores.sum(axis=1) - own) / (sides - 1)
        drawn = finished & (reward == 0)
        by_match = np.stack([won / self.rotations, margin, tables["round"] + 1, ~finished, drawn])
        self._tallies.append(by_match.reshape(5, -1, *self.lineups.shape[:-1]).sum(axis=-1))
        self.deals_played += len(games) // self.matches_a_deal

    def stop_if_decided(self) -> None:
        if self._sequential and self.result().verdict in ("stronger", "weaker"):
            self.deals = self.deals_played

    def meeting(self, entries: list[Entry]) -> statistics.Meeting:
        shares = np.concatenate([tally[0] for tally in self._tallies])
        return statistics.Meeting(
            entries.index(self.agent),
            entries.index(self.opponent),
            _by_deal(shares),
            self.rotations,
            [means.mean(axis=0) for means in statistics.run_means(shares)],
        )

    def result(self) -> Result:
        shares, margins, rounds, unfinished, drawn = np.concatenate(self._tallies, axis=1)
        win_rate, points = float(shares.mean()), float(margins.sum() / rounds.sum())
        over_deals = (
            statistics.sequential_win_rate_interval
            if self._sequential
            else statistics.win_rate_interval
        )
        low, high = statistics.across_runs(
            win_rate, over_deals(_by_deal(shares)), shares, self._sequential
        )
        points_ci = statistics.across_runs(
            points,
            statistics.ratio_interval(_by_deal(margins), _by_deal(rounds), self._sequential),
            (margins - points * rounds) / rounds.mean(),
            self._sequential,
        )
        return Result(
            agent=self.agent.name,
            opponent=self.opponent.name,
            matches=len(shares) * self.matches_a_deal,
            win_rate=win_rate,
            win_rate_ci=(max(low, 0.0), min(high, 1.0)),
            points_per_round=points,
            points_per_round_ci=points_ci,
            fair_share=1 / self._task.rules.num_sides,
            unfinished=int(unfinished.sum()),
            duplicate_gain=statistics.duplicate_gain(_by_deal(shares), self.matches_a_deal),
            drawn=int(drawn.sum()),
            episode=self._task.episode,
            sequential=self._sequential,
            partner=self.partner.name if self.partner else None,
            runs=self._runs(shares, margins, rounds),
        )

    def _runs(self, *tallies: Array) -> tuple[Run, ...]:
        return tuple(
            Run(entry.name, number, float(shares.mean()), float(margins.sum() / rounds.sum()))
            for entry, *means in zip(
                self._entries, *map(statistics.run_means, tallies), strict=True
            )
            if len(entry.runs) > 1
            for number, (shares, margins, rounds) in enumerate(np.transpose(means, (2, 0, 1)), 1)
        )


def _by_deal(values: Array) -> Array:
    return np.asarray(values.reshape(len(values), -1).mean(axis=1))
