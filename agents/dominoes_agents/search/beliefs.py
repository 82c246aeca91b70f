"""Provides beliefs about the hidden tiles, as weighted samples of the deals that fit a view."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dominoes_env import Array, DominoesError, Views
from dominoes_env.engine import DEALER, GAME, mix, prepare, seed_stream, write_game
from dominoes_env.jit import for_each_row, join_records, kernel, resolve_threads, take_records
from dominoes_env.match.sampler import NO_DEAL_FITS, Dealer

SCRAMBLER = 0x2545F4914F6CDD1D  # any large odd number, for hashing
_CHAIN = np.dtype([("seed", np.int64), ("dealt", np.int64), ("dealer", DEALER)])


class Deals(NamedTuple):
    """The deals of some views, one view after another."""

    games: Array
    starts: Array
    """The index of each view's first deal, and at the end the number of deals."""
    weights: Array
    """The importance weights. They are not normalised, so that a view's samples can be pooled."""
    noises: Array
    """How much each deal adds to the variance of a weighted sum."""


Sampler = Callable[[Array, int], Deals]
"""Takes some rows of the views and a count, and returns up to that many more deals for each."""
Likelihoods = Callable[[Array, Array], Array]
"""Takes some rows of the views and their deals, and returns how well each explains the round."""


@for_each_row
def _continue_chain(place: int, rows: Array, views: Array, chains: Array, games: Array) -> None:
    """Write a view's next deals, by further steps of its Markov chain over the deals."""
    view, chain = views[rows[place]], chains[rows[place]]
    if chain.dealt == 0:
        prepare(chain.dealer, view, chain.seed, 0, 16)
    for sample in range(games.shape[1] * chain.dealer.prepared):
        mix(chain.dealer, 1)
        write_game(chain.dealer, view, games[place, sample])
        seed_stream(games[place, sample].stream, chain.seed, 1, chain.dealt)
        chain.dealt += 1


class Belief:
    """The uniform belief, in which every deal that fits a view counts the same."""

    named_weights: Sequence[tuple[str, Array]] = ()

    def __init__(self, threads: int | None = 1) -> None:
        self._threads = resolve_threads(threads)

    def sampler(self, views: Views, random: np.random.Generator) -> Sampler:
        """Return a function that draws more deals for these views at each call."""
        chains = np.zeros(len(views), _CHAIN)
        chains["seed"] = [random.integers(2**63) for _ in range(len(views))]

        def sample(rows: Array, count: int) -> Deals:
            games = np.empty((len(rows), count), GAME)
            _continue_chain(
                len(rows), min(self._threads, len(rows)), rows, views.records, chains, games
            )
            if 0 in chains["dealt"].tolist():
                raise DominoesError(NO_DEAL_FITS)
            ones = np.ones(games.size)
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

    drawn_for_one_kept = 1
    """How many deals are drawn and weighed for each one that is kept."""
    sweeps = 2
    """How many times the dealer mixes the hidden tiles between two deals."""
    merges = False
    """Whether deals with the same future become one."""

    def likelihoods(self, views: Views, dealers: list[Dealer]) -> Likelihoods:
        """Return the function that weighs these views' deals. By default they all get 1."""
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
            return Deals(
                join_records(games), starts, np.concatenate(weights), np.concatenate(noises)
            )

        return sample

    def _keep(
        self, deals: Array, likelihoods: Array, count: int, random: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Keep up to `count` of the deals, and return them with their weights and noises.

        Priority sampling (Duffield, Lund and Thorup) keeps nothing twice, and is unbiased.
        """
        futures = np.arange(len(deals))
        if self.merges:
            _write_futures(deals, futures)
        _, firsts, future_of_deal = np.unique(futures, return_index=True, return_inverse=True)
        merged = np.bincount(future_of_deal, likelihoods)
        priorities = merged / (1 - random.random(len(merged)))
        order = np.argsort(-priorities)
        kept = order[:count]
        threshold = priorities[order[count]] if len(order) > count else 0.0
        weights = np.maximum(merged[kept], threshold)
        # The variance has two parts: that of being kept, and that of having been drawn.
        noises = weights * (weights - merged[kept] + likelihoods[firsts[kept]])
        return take_records(deals, firsts[kept]), weights, noises
