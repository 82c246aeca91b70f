"""Random streams (SplitMix64). Each is one word, so every game can carry its own."""

from typing import Any, TypeAlias

import numpy as np

from dominoes_env.jit import inline, widen

STREAM = np.dtype([("state", np.uint64)], align=True)
Stream: TypeAlias = Any

_STRIDE = np.uint64(0x9E3779B97F4A7C15)


@inline
def _scramble(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@inline
def seed_stream(stream: Stream, seed: int, major: int, minor: int) -> None:
    """Start the stream that these three numbers name."""
    state = _scramble(np.uint64(seed) + _STRIDE)
    state = _scramble(state + np.uint64(major) * _STRIDE)
    stream.state = _scramble(state + np.uint64(minor) * _STRIDE)


@inline
def random_below(stream: Stream, bound: int) -> int:
    """Draw a uniform whole number from 0 up to, but not including, `bound`."""
    stream.state += _STRIDE
    fraction = np.int64(_scramble(stream.state) >> np.uint64(32))
    return widen(fraction * bound >> 32)
