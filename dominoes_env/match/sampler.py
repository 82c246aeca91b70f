"""Samples whole games, hidden tiles and all, that fit everything one seat has seen."""

import numpy as np

from dominoes_env.engine import hidden
from dominoes_env.engine.state import GAME
from dominoes_env.errors import DominoesError, resolve_seed, whole_number
from dominoes_env.jit import Array
from dominoes_env.jit.guarded import Guarded
from dominoes_env.match.game import Game
from dominoes_env.match.rounds import Round
from dominoes_env.match.view import View, Views

MOST_SAMPLES = 1_000_000
NO_DEAL_FITS = "no deal of the unseen tiles explains the round's passes and draws"
_SWEEPS_FOR_INDEPENDENCE = 32
_SWEEPS_A_CALL = 2**16  # Ctrl-C takes effect only between the calls of a kernel


class Dealer(Guarded):
    """An endless source of deals that fit the view `views[row]`.

    `sweeps` is how far its Markov chain walks between deals. Fewer are quicker, but the deals are
    then more alike.
    """

    def __init__(self, views: Views, row: int, seed: int, sweeps: int) -> None:
        if views.records["table"]["end"][row]:
            raise DominoesError("the match is over, so there is no position to sample")
        self._views = views
        self._row = row
        self._seed = seed
        self._sweeps = sweeps
        self._state = np.zeros(1, hidden.DEALER)

    def deal(self, count: int) -> Array:
        """Return the next deals, as `GAME` records at the view's position."""
        games = np.zeros(count, GAME)
        step = _SWEEPS_A_CALL // self._sweeps
        for first in range(0, count, step):
            some = games[first : first + step]
            if not hidden.sample_games(
                self._views.records, self._row, self._seed, self._sweeps, self._state, some
            ):
                raise DominoesError(NO_DEAL_FITS)
        return games


def sample_records(
    views: Views, count: int, seed: int | None = None, sweeps: int = _SWEEPS_FOR_INDEPENDENCE
) -> Array:
    """Return `GAME` records that fit each view, in the shape (views, count)."""
    count = whole_number("the number of samples", count, 1, MOST_SAMPLES)
    seed = resolve_seed(seed)
    raw = [Dealer(views, row, seed, sweeps).deal(count).view(np.uint8) for row in range(len(views))]
    return np.array(raw, np.uint8).view(GAME).reshape(len(views), count)


def require_a_move(view: View) -> None:
    """Refuse a view at which no game could stand, because its seat would draw or pass at once."""
    if not isinstance(view, View):
        raise DominoesError(f"deals are sampled from one seat's View, not from {view!r:.60}")
    if view.seat == view.current_player and not view.is_over and not view.legal_moves():
        raise DominoesError("the seat has no move, and a game draws and passes by itself")


def sample_games(view: View, count: int = 1, seed: int | None = None) -> list[Game]:
    """Sample complete games that are consistent with one seat's view (determinisations).

    The hidden tiles are dealt uniformly at random among all deals that agree with what the seat has
    seen, including the other seats' passes and draws.

    Args:
        view: What the seat knows.
        count: The number of games, up to 1,000,000.
        seed: The seed of the samples. With None, a random seed is used.

    Returns:
        Games that are at the view's position, with its scores, and can be played on. They contain
        no earlier rounds.
    """
    require_a_move(view)
    records = sample_records(view.as_batch(), count, seed)[0]
    moves = [view.rules.action_of(event.move) for event in view.events if event.move]
    games = []
    for match in range(len(records)):
        dealt = Round.of_game(view.rules, records[match:])
        game = Game(
            view.rules,
            seed,
            match=match,
            hands=dealt.hands,
            boneyard=dealt.boneyard,
            leader=None if view.forced_opening else view.leader,
            scores=np.subtract(view.scores, view.earned).tolist(),
            round_number=view.round_number,
        )
        for move in moves:
            game.play(move)
        games.append(game)
    return games


def holder_chances(view: View, samples: int = 4000, seed: int | None = None) -> Array:
    """Estimate the probability that each seat holds each tile, given one seat's view.

    The estimate treats all deals that are consistent with the view as equally likely.

    Args:
        view: What the seat knows.
        samples: The number of deals to sample.
        seed: The seed of the samples. With None, a random seed is used.

    Returns:
        A float array of shape (players, tiles), indexed by seat and by `Tile.id`.
    """
    hands = sample_records(view.as_batch(), samples, seed)[0]["hands"][:, : view.rules.players]
    chances: Array = (hands[:, :, None] >> np.arange(view.rules.num_tiles) & 1).mean(axis=0)
    return chances
