"""The rules of dominoes, as compiled functions.

The names exported here are all that the agents may use. They check no bounds, so the Python around
them validates every outside value. One that takes a `Table` and one hand cannot see a hidden tile.
"""

from dominoes_env.engine.deal import start_match, start_next_round
from dominoes_env.engine.episodes import forfeit, is_terminated, pay_move, pay_side
from dominoes_env.engine.hidden import DEALER, mix, prepare, write_game
from dominoes_env.engine.layout import ends_after, lay, open_suits_after
from dominoes_env.engine.observation import observe, read_layout, write_states
from dominoes_env.engine.replay import next_action, replay_move, replay_until_turn, rewind
from dominoes_env.engine.scoring import (
    NO_WINNER,
    award_stands,
    foreseen_award,
    foreseen_count,
    points_needed,
    tiles_to_outweigh,
)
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
from dominoes_env.engine.single import ILLEGAL, outcome_of
from dominoes_env.engine.state import (
    BLOCKED,
    EXACT,
    GAME,
    HIDDEN,
    NOBODY,
    PASS,
    RUNNING,
    VIEW,
    GameState,
    Table,
    new_games,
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
from dominoes_env.engine.turns import is_legal, moves_on_turn, play, play_forced_moves, random_move
from dominoes_env.jit import declare_short_loops

declare_short_loops(__name__)

__all__ = [
    "BLOCKED",
    "DEALER",
    "DOUBLES",
    "EITHER_HALF_IN",
    "EXACT",
    "GAME",
    "HIDDEN",
    "ILLEGAL",
    "MOST_SUITS",
    "MOST_TILES",
    "NOBODY",
    "NO_WINNER",
    "ON_DOUBLE",
    "PASS",
    "RUNNING",
    "STREAM",
    "SUIT_TILES",
    "VIEW",
    "GameState",
    "Moves",
    "Stream",
    "Table",
    "action_of",
    "any_moves",
    "award_stands",
    "count_moves",
    "count_pips",
    "ends_after",
    "foreseen_award",
    "foreseen_count",
    "forfeit",
    "halves",
    "is_legal",
    "is_terminated",
    "laid_tiles",
    "lay",
    "legal_moves",
    "logged_move",
    "mix",
    "move_of",
    "moves_on_turn",
    "new_games",
    "next_action",
    "observe",
    "open_suits_after",
    "outcome_of",
    "pay_move",
    "pay_side",
    "play",
    "play_forced_moves",
    "points_needed",
    "pop_move",
    "prepare",
    "random_below",
    "random_move",
    "read_layout",
    "replay_move",
    "replay_until_turn",
    "rewind",
    "seat_after",
    "seed_stream",
    "side_of",
    "start_match",
    "start_next_round",
    "tile_set_of",
    "tiles_to_outweigh",
    "write_game",
    "write_states",
]
