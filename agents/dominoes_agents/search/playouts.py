"""The `search` agent: every legal move is played out by `counter` on the same sampled deals."""

import numpy as np

from dominoes_agents.agent import Agent
from dominoes_agents.bots.kernels import COUNTER, choose_move
from dominoes_agents.chances import match_chance
from dominoes_agents.workers import for_slices
from dominoes_env import Rules, Views
from dominoes_env.engine import hidden
from dominoes_env.engine.compiler import kernel
from dominoes_env.engine.sets import pop_move
from dominoes_env.engine.state import GAME, RUNNING, Array, GameState
from dominoes_env.engine.streams import seed_stream
from dominoes_env.engine.table import action_of, legal_moves, side_of
from dominoes_env.engine.threads import resolve_threads
from dominoes_env.engine.turns import play
from dominoes_env.errors import whole_number
from dominoes_env.sampler import MOST_SAMPLES


@kernel
def _play_out(game: GameState) -> None:
    """Finish the round with `counter` in every seat."""
    table = game.table
    while table.end == RUNNING:
        play(game, choose_move(COUNTER, table, game.hands[table.turn], game.stream))


@kernel
def _add_chances(
    views: Array, seeds: Array, samples: int, dealers: Array, games: Array, totals: Array
) -> None:
    dealer, start, game = dealers[0], games[0], games[1]
    for row in range(len(views)):
        view = views[row]
        seed_stream(dealer.stream, seeds[row], 0, 0)
        hidden.prepare(dealer, view)
        hidden.mix(dealer, 16)
        for sample in range(samples):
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

        def search(rows: slice) -> None:
            scratch = np.zeros(1, hidden.DEALER), np.zeros(2, GAME)
            _add_chances(views.records[rows], seeds[rows], self.samples, *scratch, totals[rows])

        for_slices(search, len(views), self.threads)
        # Kept as float64: in a match that is all but won, moves differ in the last digits.
        return totals / self.samples
