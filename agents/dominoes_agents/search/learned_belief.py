"""Deals that fit a view, drawn by how likely a `Reading` of the round makes them."""

from typing import NamedTuple

import numpy as np

from dominoes_agents.learning.reader import Reader
from dominoes_agents.search.beliefs import keep_by_priority
from dominoes_agents.search.reading import Reading
from dominoes_env import Array, Views
from dominoes_env.engine.api import join_records, kernel, take_records
from dominoes_env.sampler import Dealer

SCRAMBLER = 0x2545F4914F6CDD1D  # any large odd number, for hashing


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


class Sample(NamedTuple):
    deals: Array
    weights: Array
    """Not normalised, so that a view's samples add up."""
    noises: Array
    """How much each deal adds to the variance of a weighted sum."""


class Belief:
    """Deals for some views. With no reader, all that fit count the same."""

    def __init__(self, views: Views, reader: Reader | None, random: np.random.Generator) -> None:
        seed, self._random = int(random.integers(2**63)), random
        self._dealers = [Dealer(views, row, seed, sweeps=1) for row in range(len(views))]
        firsts = join_records([dealer.deal(1) for dealer in self._dealers])
        self._reading = None if reader is None else Reading(reader, views.rules, firsts)
        # Each further hand to be read makes a likely deal rarer.
        self._weighed_for_one_kept = 2 * views.rules.players - 1

    def sample(self, view: int, count: int) -> Sample:
        """At most `count` deals that all differ."""
        deals = self._dealers[view].deal(self._weighed_for_one_kept * count)
        reading, futures = self._reading, np.empty(len(deals), np.int64)
        likelihoods = reading.likelihoods(view, deals) if reading else np.ones(len(deals))
        _write_futures(deals, futures)
        _, firsts, kinds = np.unique(futures, return_index=True, return_inverse=True)
        merged = np.bincount(kinds, likelihoods)
        kept, weights = keep_by_priority(merged, count, self._random)
        noises = weights * (weights - merged[kept] + likelihoods[firsts[kept]])
        return Sample(take_records(deals, firsts[kept]), weights, noises)
