"""The `search` agent: every legal move is played out by `counter` on the same sampled deals."""

from typing import Any

import numpy as np

from dominoes_agents.agent import Agent
from dominoes_agents.bots.kernels import COUNTER, choose_move
from dominoes_agents.win_chances import strengths_for, win_chance
from dominoes_env import Array, DominoesError, Rules, Views
from dominoes_env.engine.api import (
    DEALER,
    GAME,
    RUNNING,
    GameState,
    action_of,
    any_moves,
    for_each_row,
    helper,
    legal_moves,
    mix,
    play,
    pop_move,
    prepare,
    resolve_threads,
    seed_stream,
    side_of,
    write_game,
)
from dominoes_env.errors import whole_number
from dominoes_env.sampler import MOST_SAMPLES, NO_DEAL_FITS

# A kernel is deaf to Ctrl-C, so one call plays out only so many deals.
_DEALS_A_CALL = 16384
_WORK = np.dtype([("seed", np.int64), ("dealer", DEALER), ("start", GAME), ("game", GAME)])


@helper
def _play_out(game: GameState) -> None:
    """Finish the round with `counter` in every seat."""
    table = game.table
    while table.end == RUNNING:
        play(game, choose_move(COUNTER, table, game.hands[table.turn], game.stream))


@for_each_row
def _add_chances(
    row: int, views: Array, work: Array, samples: tuple[int, int], strengths: Array, totals: Array
) -> None:
    """Play out a range of a view's deals. Its dealer goes on from the range before."""
    view, own = views[row], work[row]
    first, stop = samples
    if first == 0:
        prepare(own.dealer, view, own.seed, 0, 16)
    for sample in range(first, stop * own.dealer.prepared):
        mix(own.dealer, 1)
        write_game(own.dealer, view, own.start)
        seed_stream(own.start.stream, own.seed, 1, sample)
        moves = legal_moves(view.table, view.hand)
        while any_moves(moves):
            move, moves = pop_move(moves)
            own.game = own.start
            play(own.game, move)
            _play_out(own.game)
            chance = win_chance(own.game.table, side_of(view.table, view.seat), strengths)
            totals[row, action_of(view.table, move)] += chance


class SearchAgent(Agent):
    value_name, value_format = "chance to win the match", ".1%"
    batch_size = 128

    def __init__(
        self, rules: Rules, seed: int | None = None, samples: int = 300, threads: int | None = None
    ) -> None:
        super().__init__("search", rules, seed)
        self.samples = whole_number("samples", samples, 1, MOST_SAMPLES)
        self.threads = resolve_threads(threads)

    def resolved_options(self) -> dict[str, Any]:
        return super().resolved_options() | {"samples": self.samples}

    def score(self, views: Views) -> Array:
        self._check(views)
        totals = np.where(views.observe()[1], 0.0, -np.inf)
        seeds = self._random.integers(2**63, size=len(views))
        for first in range(0, len(views), self.batch_size):
            rows = slice(first, first + self.batch_size)
            self._search(views.records[rows], seeds[rows], totals[rows])
        # Kept as float64: in a match that is all but won, moves differ in the last digits.
        return totals / self.samples

    def _search(self, views: Array, seeds: Array, totals: Array) -> None:
        work, step = np.zeros(len(views), _WORK), _DEALS_A_CALL // len(views)
        work["seed"], strengths = seeds, strengths_for(self.rules)
        threads = min(self.threads, len(views))
        for first in range(0, self.samples, step):
            samples = first, min(first + step, self.samples)
            _add_chances(len(views), threads, views, work, samples, strengths, totals)
        if not work["dealer"]["prepared"].all():
            raise DominoesError(NO_DEAL_FITS)
