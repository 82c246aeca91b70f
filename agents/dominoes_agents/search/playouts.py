"""The `search` agent: every legal move is played out by `counter` on the same sampled deals."""

import functools

import numpy as np

from dominoes_agents.agent import Agent
from dominoes_agents.bots.kernels import COUNTER, choose_move
from dominoes_agents.chances import match_chance
from dominoes_agents.workers import for_slices
from dominoes_env import DominoesError, Rules, Views
from dominoes_env.engine import hidden
from dominoes_env.engine.compiler import kernel
from dominoes_env.engine.sets import pop_move
from dominoes_env.engine.state import GAME, RUNNING, Array, GameState
from dominoes_env.engine.streams import seed_stream
from dominoes_env.engine.table import action_of, legal_moves, side_of
from dominoes_env.engine.threads import resolve_threads
from dominoes_env.engine.turns import play
from dominoes_env.errors import whole_number
from dominoes_env.sampler import MOST_SAMPLES, NO_DEAL_FITS

# A kernel is deaf to Ctrl-C, so one call plays out only so many deals.
_DEALS_A_CALL = 8192


@kernel
def _play_out(game: GameState) -> None:
    """Finish the round with `counter` in every seat."""
    table = game.table
    while table.end == RUNNING:
        play(game, choose_move(COUNTER, table, game.hands[table.turn], game.stream))


@kernel
def _add_chances(
    views: Array,
    seeds: Array,
    samples: tuple[int, int],
    dealers: Array,
    games: Array,
    totals: Array,
) -> None:
    """Play out a range of each view's deals. Its dealer goes on from the range before."""
    start, game = games[0], games[1]
    for row in range(len(views)):
        view, dealer = views[row], dealers[row]
        if samples[0] == 0:
            hidden.prepare(dealer, view, seeds[row], 0, 16)
        for sample in range(samples[0], samples[1] * dealer.prepared):
            hidden.mix(dealer, 1)
            hidden.write_game(dealer, view, start)
            seed_stream(start.stream, seeds[row], 1, sample)
            moves = legal_moves(view.table, view.hand)
            while moves[0] | moves[1]:
                move, moves = pop_move(moves)
                games[1] = start
                play(game, move)
                _play_out(game)
                chance = match_chance(game.table, side_of(view.table, view.seat))
                totals[row, action_of(view.table, move)] += chance


class SearchAgent(Agent):
    value_name = "chance to win the match"
    batch_size = 128

    def __init__(
        self, rules: Rules, seed: int | None = None, samples: int = 300, threads: int | None = None
    ) -> None:
        super().__init__("search", rules, seed)
        self.samples = whole_number("samples", samples, 1, MOST_SAMPLES)
        self.threads = resolve_threads(threads)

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
        dealers, step = np.zeros(len(views), hidden.DEALER), _DEALS_A_CALL // len(views)

        def search(samples: tuple[int, int], rows: slice) -> None:
            scratch = dealers[rows], np.zeros(2, GAME)
            _add_chances(views[rows], seeds[rows], samples, *scratch, totals[rows])

        for first in range(0, self.samples, step):
            samples = first, min(first + step, self.samples)
            for_slices(functools.partial(search, samples), len(views), self.threads)
        if not dealers["prepared"].all():
            raise DominoesError(NO_DEAL_FITS)
