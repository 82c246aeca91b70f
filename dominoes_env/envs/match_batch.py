"""`MatchBatch`, which plays given matches of a seed once each."""

from typing import Any

import numpy as np

from dominoes_env.engine.batch import Batch
from dominoes_env.envs.vector import VectorEnv
from dominoes_env.jit import Array
from dominoes_env.jit.guarded import unsealed
from dominoes_env.match.view import views_of
from dominoes_env.rules import Rules


class MatchBatch(VectorEnv):
    """Games that do not restart. One that has ended stays so, and ignores its actions.

    Each `reset` starts the same `matches` again. Every call returns the same arrays, in which a
    finished game keeps its `terminated` and `truncated`. Further keywords are those of `VectorEnv`.
    """

    def __init__(self, rules: Rules, matches: range, seed: int, **options: Any) -> None:
        super().__init__(rules, len(matches), seed, copy=False, **options)
        self._matches = matches
        self._restart = False

    def reset(self, seed: int | None = None) -> Batch:
        assert seed is None, "its matches are fixed"
        unsealed(self.games)["match"] = self._matches
        self._started = True
        return self.advance(np.empty(0, np.int64))

    def observe(self, rows: Array, seats: Array) -> Array:
        """Return the observations of any seats, also of those off turn or in a finished game."""
        return views_of(self.rules, self.games, rows, seats).observe(self.layout.history)[0]

    def hands(self, rows: Array, seats: Array) -> Array:
        """Return every hand, from each of `seats` on, as bool (rows, players, tiles)."""
        players = self.rules.players
        in_turn = (seats[:, None] + np.arange(players)) % players
        sets = self.games["hands"][rows[:, None], in_turn].astype("<i8")
        bits = np.unpackbits(sets[..., None].view(np.uint8), axis=-1, bitorder="little")
        return bits[..., : self.rules.num_tiles].view(bool)
