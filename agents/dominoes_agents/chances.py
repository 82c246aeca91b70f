"""How likely a side is to win the match, going by the scores alone.

Search and training both value a round by what it does to this figure, so they play for the match:
points past the target are worth nothing, and a side far behind takes risks.
"""

import math

from dominoes_env.engine.compiler import inline, kernel
from dominoes_env.engine.scoring import match_winner
from dominoes_env.engine.state import NOBODY, Table


@inline
def _strength(table: Table, side: int, typical_win: float) -> float:
    # A race of random jumps: the spread of its outcome grows with the root of the distance left.
    rounds_to_go = (table.rules.target - table.scores[side]) / typical_win
    return math.exp(-2.0 * math.sqrt(min(rounds_to_go, 1e4) + 1.0))


@kernel
def match_chance(table: Table, side: int) -> float:
    winner = match_winner(table)
    if winner != NOBODY:
        return 1.0 if winner == side else 0.0
    typical_win = (table.rules.players + 1.0) * table.rules.suits * 0.85
    total = 0.0
    for other in range(table.rules.sides):
        total += _strength(table, other, typical_win)
    return _strength(table, side, typical_win) / total
