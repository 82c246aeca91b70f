"""What compiled code outside the engine uses of it. docs/architecture.md explains each name.

Kernels check no bounds. A kernel that takes a `Table` and one hand cannot see a hidden tile.
"""

from dominoes_env.engine.bits import count_bits, local_copy, lowest_bit, widen
from dominoes_env.engine.compiler import awaits_caching, helper, inline, kernel
from dominoes_env.engine.deal import rewind, start_match, start_next_round
from dominoes_env.engine.episodes import forfeit, is_terminated, pay_move
from dominoes_env.engine.hidden import DEALER, mix, prepare, write_game
from dominoes_env.engine.layout import count_after, ends_after, lay, open_suits_after, points_for
from dominoes_env.engine.observation import observe, read_layout
from dominoes_env.engine.scoring import BLOCKER, LIGHTEST_SIDE, NO_WINNER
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
from dominoes_env.engine.turns import is_legal, moves_on_turn, play, play_forced_moves, random_move
