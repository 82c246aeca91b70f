"""Beliefs about the hidden tiles: weighted deals that fit a view."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dominoes_env import Array, DominoesError, Views
from dominoes_env.engine import DEALER, GAME, mix, prepare, seed_stream, write_game
from dominoes_env.jit import for_each_row, join_records, kernel, resolve_threads, take_records
from dominoes_env.match.sampler import NO_DEAL_FITS, Dealer

SCRAMBLER = 0x2545F4914F6CDD1D  # any large odd number, for hashing
_WALK = np.dtype([("seed", np.int64), ("dealt", np.int64), ("dealer", DEALER)])


class Deals(NamedTuple):
    """The deals of some views, one view after another."""

    games: Array
    starts: Array
    """Where each view's begin, and the last one's end."""
    weights: Array
    """Not normalised, so that a view's samples add up."""
    noises: Array
    """How much each deal adds to the variance of a weighted sum."""


Sampler = Callable[[Array, int], Deals]
"""For some rows of the views, at most so many more deals each."""
Likelihoods = Callable[[Array, Array], Array]
"""For some rows of the views and their deals, (rows, deals): how well each explains the round."""


@for_each_row
def _walk_on(place: int, rows: Array, views: Array, walks: Array, games: Array) -> None:
    view, walk = views[rows[place]], walks[rows[place]]
    if walk.dealt == 0:
        prepare(walk.dealer, view, walk.seed, 0, 16)
    for sample in range(games.shape[1] * walk.dealer.prepared):
        mix(walk.dealer, 1)
        write_game(walk.dealer, view, games[place, sample])
        seed_stream(games[place, sample].stream, walk.seed, 1, walk.dealt)
        walk.dealt += 1


class Belief:
    """Every deal that fits counts the same."""

    named_weights: Sequence[tuple[str, Array]] = ()

    def __init__(self, threads: int | None = 1) -> None:
        self._threads = resolve_threads(threads)

    def sampler(self, views: Views, random: np.random.Generator) -> Sampler:
        walks = np.zeros(len(views), _WALK)
        walks["seed"] = [random.integers(2**63) for _ in range(len(views))]

        def sample(rows: Array, count: int) -> Deals:
            games, ones = np.empty((len(rows), count), GAME), np.ones(len(rows) * count)
            _walk_on(len(rows), min(self._threads, len(rows)), rows, views.records, walks, games)
            if 0 in walks["dealt"].tolist():
                raise DominoesError(NO_DEAL_FITS)
            return Deals(games.ravel(), np.arange(0, games.size + 1, count), ones, ones)

        return sample


@kernel
def _write_futures(deals: Array, keys: Array) -> None:
    """Hash what can still matter of each deal: the hands, and the tiles yet to be drawn."""
    for index in range(len(deals)):
        deal, key = deals[index], 0
        rules = deal.table.rules
        for seat in range(rules.players):
            key = (key ^ key >> 29 ^ deal.hands[seat]) * SCRAMBLER
        for place in range(rules.tiles - deal.table.boneyard_size * rules.drawing, rules.tiles):
            key = (key ^ key >> 29 ^ deal.deck[place]) * SCRAMBLER
        keys[index] = key


class WeighedBelief(Belief):
    """Draws more deals than it is asked for, and keeps the likely ones. A subclass says which."""

    drawn_for_one_kept, sweeps = 1, 2
    merges = False
    """Whether deals with the same future become one."""

    def likelihoods(self, views: Views, dealers: list[Dealer]) -> Likelihoods:
        return lambda rows, deals: np.ones(deals.shape)

    def sampler(self, views: Views, random: np.random.Generator) -> Sampler:
        seed = int(random.integers(2**63))
        dealers = [Dealer(views, row, seed, self.sweeps) for row in range(len(views))]
        likelihoods = self.likelihoods(views, dealers)

        def sample(rows: Array, count: int) -> Deals:
            drawn = [dealers[row].deal(self.drawn_for_one_kept * count) for row in rows.tolist()]
            weighed = likelihoods(rows, join_records(drawn).reshape(len(rows), -1))
            kept = (self._keep(*own, count, random) for own in zip(drawn, weighed, strict=True))
            games, weights, noises = zip(*kept, strict=True)
            starts = np.cumsum([0, *map(len, games)])
            return Deals(join_records(games), starts, *map(np.concatenate, (weights, noises)))

        return sample

    def _keep(
        self, deals: Array, likelihoods: Array, count: int, random: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Priority sampling (Duffield, Lund and Thorup) keeps nothing twice, and is unbiased."""
        futures = np.arange(len(deals))
        if self.merges:
            _write_futures(deals, futures)
        _, firsts, kinds = np.unique(futures, return_index=True, return_inverse=True)
        merged = np.bincount(kinds, likelihoods)
        priorities = merged / (1 - random.random(len(merged)))
        order = np.argsort(-priorities)
        kept, runner_up = order[:count], order[count : count + 1]
        weights = np.maximum(merged[kept], priorities[runner_up].sum())
        noises = weights * (weights - merged[kept] + likelihoods[firsts[kept]])
        return take_records(deals, firsts[kept]), weights, noises
