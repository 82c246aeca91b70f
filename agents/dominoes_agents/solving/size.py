"""Estimates the size of a round's tree from random rounds, before anything is built."""

import math
from typing import NamedTuple

import numpy as np

from dominoes_agents.support.commands import option_text
from dominoes_env import Array, DominoesError, Rules
from dominoes_env.engine import (
    EITHER_HALF_IN,
    RUNNING,
    count_moves,
    laid_tiles,
    moves_on_turn,
    new_games,
    play,
    random_move,
    seed_stream,
    start_match,
)
from dominoes_env.jit import count_bits, kernel
from dominoes_env.rules import resolve_rules

DEFAULT_GIGABYTES = 4.0
_SAMPLED_ROUNDS = 8192
# Measured on the solved tables: the bytes at the peak of solving, and by how much each tile
# multiplies the lines that end in one node of the graph. Points won in play keep lines apart.
_BYTES_PER_CHOICE = 28
_BYTES_PER_ENDING = 17
_SHARING = 1.6
_SHARING_WITH_POINTS = 1.35


class Size(NamedTuple):
    positions: float
    choices: float
    gigabytes: float


def count_hands(rules: Rules) -> int:
    return math.comb(rules.num_tiles, rules.hand_size)


def count_opposing_hands(rules: Rules) -> int:
    return math.comb(rules.num_tiles - rules.hand_size, rules.hand_size)


@kernel
def _sample(games: Array, sharing: float) -> tuple[float, float, float]:
    """Knuth's estimate: a random line stands for as many as the product of its numbers of moves."""
    positions = choices = endings = 0.0
    for row in range(len(games)):
        game, table, lines = games[row], games[row].table, 1.0
        start_match(game, row)
        seed_stream(game.stream, 1, row, 0)
        while table.end == RUNNING:
            moves, waiter = moves_on_turn(game), 1 - table.turn
            absent = (
                game.hands[table.turn] | laid_tiles(table) | EITHER_HALF_IN[table.voids[waiter]]
            )
            possible = count_bits((1 << table.rules.tiles) - 1 & ~absent)
            share = lines * (count_moves(moves) > 1)
            for held in range(table.hand_sizes[waiter]):  # the position is one for all such hands
                share *= (held + 1) / (possible - held)
            positions, choices = positions + share, choices + share * count_moves(moves)
            lines *= count_moves(moves)
            play(game, random_move(moves, game.stream))
        endings += lines / sharing ** max(count_bits(laid_tiles(table)) - 2, 0)
    return positions, choices, endings


def estimate_size(rules: Rules) -> Size:
    """Estimate the positions, choices and memory of solving a round."""
    games = new_games(rules.replace(first_leader="seat_zero"), _SAMPLED_ROUNDS)
    sums = _sample(games, _SHARING_WITH_POINTS if rules.scores_in_play else _SHARING)
    deals = float(count_hands(rules) * count_opposing_hands(rules))
    positions, choices, endings = np.multiply(sums, deals / _SAMPLED_ROUNDS).tolist()
    return Size(
        positions, choices, (_BYTES_PER_CHOICE * choices + _BYTES_PER_ENDING * endings) / 1e9
    )


def has_public_tree(rules: Rules) -> bool:
    """Whether the solver takes such rules at all: two players who do not draw."""
    return rules.players == 2 and not rules.drawing


def roughly(number: float) -> str:
    """Write a number to two significant digits, such as 1,200,000."""
    if number >= 1e15:
        return f"{number:.0e}"
    rounded = float(f"{number:.2g}")
    return f"{rounded:,.15g}"


def require_solvable(rules: Rules | str, gigabytes: float = DEFAULT_GIGABYTES) -> None:
    """Raise `DominoesError` if `solve` and `PublicTree` cannot handle these rules.

    They need two players who do not draw tiles, and a game tree that fits in `gigabytes` of memory.
    The size is estimated without building the tree.
    """
    rules = resolve_rules(rules)
    instead = "The solved tables are express-tiny, express-small, express-medium and express-large"
    if not has_public_tree(rules):
        raise DominoesError(
            f"a round can be solved for two players who do not draw, unlike {rules}. {instead}"
        )
    if not gigabytes > 0:
        raise DominoesError(f"{option_text('gigabytes')} must be above 0, not {gigabytes}")
    size = estimate_size(rules)
    if size.gigabytes > gigabytes:
        raise DominoesError(
            f"a round of {rules} has about {roughly(size.positions)} positions with a choice, and "
            f"would take about {roughly(size.gigabytes)} GB where {gigabytes:g} are allowed. "
            f"{instead}"
        )
