"""The records that kernels work on.

`TABLE` holds all that is public. Hidden tiles are only in `GAME`, so a kernel that takes a table
and one hand, as observations and bots do, cannot see them.
"""

import functools
from typing import Any, TypeAlias, get_args

import numpy as np

from dominoes_env.engine.sets import MOST_SUITS, MOST_TILES
from dominoes_env.engine.streams import STREAM
from dominoes_env.jit import Array
from dominoes_env.rules import MOST_PLAYERS, Rules

# Numba's records have no static types; these names say which one a kernel takes.
Table: TypeAlias = Any
GameState: TypeAlias = Any
ViewState: TypeAlias = Any

NOBODY = -1
HIDDEN = -1
# Values of `end`.
RUNNING, OUT, BLOCKED, TARGET = range(4)
# Ways to pick a leader. The first is also what kernels take in place of a leader's seat.
_LEADERS = {"highest_double": -1, "random": 0, "seat_zero": 1, "next_seat": 2, "winner": 3}
HIGHEST_DOUBLE, RANDOM_SEAT, SEAT_ZERO, NEXT_SEAT, WINNER = _LEADERS.values()
# How the target may be reached, in the order of the values of `Rules.finish`.
REACH, EXACT, ROUND_END = range(3)
# Log entries other than moves.
DRAW, PASS = 254, 255
# All tiles but one a seat are drawn and laid, and after each all other seats pass. Then it ends.
_LONGEST_LOG = (MOST_TILES - MOST_PLAYERS) * (1 + MOST_PLAYERS) + 1

RULES = np.dtype(
    [
        ("percent_a_point", np.int64),  # of the target, times 2**32: dividing is slow
        ("target", np.int16),
        ("max_rounds", np.int16),
        ("capicua", np.int16),
        ("all_pass", np.int16),
        ("opening_pass", np.int16),
        ("win_bonus", np.int16),
        ("players", np.int8),
        ("sides", np.int8),
        ("suits", np.int8),
        ("tiles", np.int8),
        ("hand_size", np.int8),
        ("first_leader", np.int8),
        ("next_leader", np.int8),
        ("drawing", np.bool_),
        ("spinner", np.bool_),
        ("count_ends", np.bool_),
        ("round_to", np.int8),
        ("blocked", np.int8),
        ("leader_wins_tie", np.bool_),
        ("pair_scores_own_pips", np.bool_),
        ("block_pays_difference", np.bool_),
        ("count_points", np.int8),
        ("count_unit", np.int8),
        ("score_pips", np.bool_),
        ("finish", np.int8),
        ("capicua_on_equal_ends", np.bool_),
    ],
    align=True,
)

TABLE = np.dtype(
    [
        ("rules", RULES),
        ("laid", np.int64, MOST_PLAYERS),  # each seat's tiles on the table
        ("laid_on_doubles", np.int64),  # the tiles whose moves named a double
        ("scores", np.int16, MOST_PLAYERS),  # by side
        ("earned", np.int16, MOST_PLAYERS),  # the part of them from this round's play
        ("move_points", np.int16),  # what the last move earned in play
        ("move_points_lost", np.int16),  # and what it would have, but for `finish`
        ("voids", np.int16, MOST_PLAYERS),  # the suits that each seat is known to lack
        ("open_suits", np.int16),  # 0 until the opening move
        ("double_suits", np.int16),  # under `count_ends`: the suits open on a double,
        ("only_double_suits", np.int16),  # and those of them that are open nowhere else
        ("absent_doubles", np.int16),  # as suits: what a forced opening showed nobody to hold
        ("round", np.int16),
        ("points", np.int16),  # scored at the round's end
        ("points_lost", np.int16),  # what would have been, but for `finish`
        ("bonus", np.int16),  # the part of either for a capicua
        ("log_size", np.int16),
        ("hand_sizes", np.int8, MOST_PLAYERS),
        ("boneyard_size", np.int8),
        ("turn", np.int8),
        ("leader", np.int8),
        ("mover", np.int8),  # who laid the last tile
        ("count", np.int8),
        ("spinner", np.int8),
        ("opening_draws", np.int8),  # tiles drawn in laps to find a double; not in the log
        ("forced_opening", np.bool_),
        ("end", np.int8),
        ("winning_seat", np.int8),  # of the round
        ("tied", np.bool_),  # several sides were lightest in a block
        ("counted_seats", np.int8),  # one bit for each seat whose pips are in `points`
        ("deducted_seats", np.int8),  # and for each whose pips were taken off
        ("match_over", np.bool_),
        ("match_winner", np.int8),  # a side
        ("ends", np.int8, MOST_SUITS),  # open ends by suit
        ("double_ends", np.int8, MOST_SUITS),  # under `count_ends`: those of them on a double
        ("left_open", np.int8, (MOST_PLAYERS, MOST_SUITS)),
        # The most tiles of a suit that a seat can hold after a void and then draws; else 0.
        ("suit_caps", np.int8, (MOST_PLAYERS, MOST_SUITS)),
        # Moves, draws and passes from the leader's on. A move or a pass hands over the turn.
        ("log", np.uint8, _LONGEST_LOG),
    ],
    align=True,
)

GAME = np.dtype(
    [
        ("seed", np.int64),
        ("match", np.int64),
        ("shuffler", STREAM),
        ("stream", STREAM),  # for random players; deals never use it
        ("hands", np.int64, MOST_PLAYERS),
        ("table", TABLE),
        ("deck", np.int8, MOST_TILES),  # the hands as dealt, seat by seat, then the boneyard
    ],
    align=True,
)

VIEW = np.dtype(
    [
        ("seat", np.int64),
        ("hand", np.int64),
        ("table", TABLE),
        ("deck", np.int8, MOST_TILES),  # HIDDEN but for the tiles that this seat took
    ],
    align=True,
)


@functools.lru_cache(maxsize=256)
def _blank_game(rules: Rules) -> bytes:
    game = np.zeros(1, GAME)
    coded = {
        "percent_a_point": -(-100 * 2**32 // rules.target),
        "sides": rules.num_sides,
        "suits": rules.num_suits,
        "tiles": rules.num_tiles,
        "first_leader": _LEADERS[rules.first_leader],
        "next_leader": _LEADERS[rules.next_leader],
        **{
            name: get_args(Rules.__annotations__[name]).index(getattr(rules, name))
            for name in ("blocked", "count_points", "finish")
        },
        "capicua_on_equal_ends": rules.capicua_ends == "any",
        "leader_wins_tie": rules.tie == "leader",
        "pair_scores_own_pips": rules.teams and rules.partner_pips,
        "block_pays_difference": rules.block_points == "difference",
    }
    for name in RULES.names or ():
        game["table"]["rules"][name] = coded[name] if name in coded else getattr(rules, name)
    return game.tobytes()


def new_games(rules: Rules, count: int, seed: int = 0) -> Array:
    """Return `count` game records under `rules`, not yet dealt."""
    games = np.frombuffer(bytearray(_blank_game(rules)) * count, GAME)
    games["seed"] = seed
    return games
