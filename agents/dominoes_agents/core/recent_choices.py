"""A cache of numbers about recent choices, so that a mixture need not work them out at every move.

A choice is a view with the action that was taken in it, and is known by a digest of 64 bits.
"""

import numpy as np

from dominoes_env import Array, Views
from dominoes_env.jit import inline, kernel

_SLOTS_A_VIEW = 64  # enough that a choice is seldom pushed out before its round ends
_FEWEST_SLOTS = 2**12
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@inline
def _fold(digest: np.uint64, number: int) -> np.uint64:
    digest = (digest ^ np.uint64(number)) * _MIXER
    return digest ^ digest >> np.uint64(32)


@kernel
def _write_digests(views: Array, actions: Array, digests: Array) -> None:
    """Hash the fields from which all else in a view follows."""
    for row in range(len(views)):
        view, table = views[row], views[row].table
        digest = _fold(_fold(_MIXER, actions[row]), view.seat)
        digest = _fold(_fold(digest, table.round), table.rules.max_rounds)
        digest = _fold(_fold(digest, table.leader), table.forced_opening)
        digest = _fold(_fold(digest, table.opening_draws), table.laid_on_doubles)
        for side in range(table.rules.sides):
            digest = _fold(digest, table.scores[side])
        for place in range(table.rules.tiles):
            digest = _fold(digest, view.deck[place])
        for index in range(table.log_size):
            digest = _fold(digest, table.log[index])
        digests[row] = digest


@kernel
def _recall(digests: Array, held: Array, slots: Array, values: Array) -> None:
    for row in range(len(digests)):
        slot = digests[row] % np.uint64(len(slots))
        for column in range(values.shape[1]):
            values[row, column] = slots[slot, column] if held[slot] == digests[row] else np.nan


@kernel
def _keep(digests: Array, held: Array, slots: Array, values: Array) -> None:
    for row in range(len(digests)):
        slot = digests[row] % np.uint64(len(slots))
        held[slot] = digests[row]
        for column in range(values.shape[1]):
            slots[slot, column] = values[row, column]


def digests_of(views: Views, actions: Array) -> Array:
    """Return the digest of each view with its action."""
    digests = np.empty(len(actions), np.uint64)
    _write_digests(views.records, actions, digests)
    return digests


class RecentChoices:
    """Holds a row of `width` numbers for each choice, until another choice takes its slot."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._empty(_FEWEST_SLOTS)

    def _empty(self, slots: int) -> None:
        self._digests = np.zeros(slots, np.uint64)
        self._slots = np.full((slots, self._width), np.nan)

    def make_room(self, views: int) -> None:
        """Grow to suit batches of this many views. Growing forgets everything."""
        if views * _SLOTS_A_VIEW > len(self._slots):
            self._empty(max(views * _SLOTS_A_VIEW, 2 * len(self._slots)))

    def recall(self, digests: Array) -> Array:
        """Return a row for each choice. It is all NaN if the choice is not held."""
        values = np.empty((len(digests), self._width))
        _recall(digests, self._digests, self._slots, values)
        return values

    def keep(self, digests: Array, values: Array) -> None:
        """Hold these rows, in place of any earlier ones for the same choices."""
        _keep(digests, self._digests, self._slots, values)
