"""What the kernels outside the engine share of it. docs/architecture.md explains each name.

A name that only one job needs comes from the module that defines it.

Kernels check no bounds. A kernel that takes a `Table` and one hand cannot see a hidden tile.
"""

from typing import Any

from dominoes_env.engine import episodes, hidden, layout, observation, state, turns
from dominoes_env.engine.bits import count_bits, local_copy, lowest_bit, widen
from dominoes_env.engine.compiler import helper, inline, kernel
from dominoes_env.engine.deal import rewind, start_match, start_next_round
from dominoes_env.engine.episodes import is_terminated, pay_move
from dominoes_env.engine.layout import count_after, lay, open_suits_after, points_for
from dominoes_env.engine.observation import observe
from dominoes_env.engine.sets import (
    DOUBLES,
    EITHER_HALF_IN,
    MOST_SUITS,
    MOST_TILES,
    ON_DOUBLE,
    SUIT_TILES,
    Moves,
    any_moves,
    count_moves,
    count_pips,
    halves,
    pop_move,
    tile_set_of,
)
from dominoes_env.engine.state import (
    GAME,
    NOBODY,
    PASS,
    RUNNING,
    GameState,
    Table,
    join_records,
    new_games,
    take_records,
)
from dominoes_env.engine.streams import STREAM, Stream, random_below, seed_stream
from dominoes_env.engine.table import (
    action_of,
    laid_tiles,
    legal_moves,
    logged_move,
    move_of,
    seat_after,
    side_of,
)
from dominoes_env.engine.threads import for_each_row, resolve_threads
from dominoes_env.engine.turns import moves_on_turn, play, play_forced_moves, random_move


def __getattr__(name: str) -> Any:
    """Programs of the last release import some of those from here."""
    for module in (episodes, hidden, layout, observation, state, turns):
        if name in vars(module) and not name.startswith("_"):
            return vars(module)[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
