"""The chance that no tile of a hand fits. It is frozen, since stored networks take it as input."""

import math

import numpy as np

from dominoes_env.engine.api import MOST_TILES, count_bits, inline

_MOST_FITTING, _LARGEST_HAND = 19, 12


def _chance_of_no_fit(candidates: int, fitting: int, held: int) -> float:
    held = min(held, candidates)
    return math.comb(max(candidates - fitting, 0), held) / math.comb(candidates, held)


# By candidates, how many of them fit, and how many are held.
_NO_FIT = np.fromfunction(
    np.vectorize(_chance_of_no_fit),
    (MOST_TILES + 1, _MOST_FITTING + 1, _LARGEST_HAND + 1),
    dtype=int,
).astype(np.float32)


@inline
def stuck_chance(candidates: int, fitting: int, held: int) -> float:
    """The chance that `held` tiles out of `candidates` include none of `fitting`."""
    fits = min(count_bits(candidates & fitting), _MOST_FITTING)
    return float(_NO_FIT[count_bits(candidates), fits, min(held, _LARGEST_HAND)])
