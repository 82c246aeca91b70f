"""The kernels behind `Game`, `View` and the PettingZoo environment. Each takes one record."""

from typing import Any

from dominoes_env.engine.deal import deal, first_leader, next_leader, shuffle
from dominoes_env.engine.episodes import is_terminated, pay_move, pay_side
from dominoes_env.engine.observation import observe
from dominoes_env.engine.replay import (
    EVERY_SEAT,
    next_action,
    replay_move,
    replay_until_turn,
    rewind,
)
from dominoes_env.engine.scoring import foreseen_count, points_needed
from dominoes_env.engine.state import RUNNING, Table
from dominoes_env.engine.table import move_of
from dominoes_env.engine.turns import is_legal, play
from dominoes_env.jit import Array, inline, kernel, local_copy, widen

# What `take_action` returns in place of the seat on turn.
ILLEGAL, ROUND_OVER, MATCH_OVER = -1, -2, -3


@inline
def outcome_of(table: Table) -> int:
    """Return the seat on turn after a move, or else ROUND_OVER or MATCH_OVER."""
    if table.end == RUNNING:
        return widen(table.turn)
    return MATCH_OVER if table.match_over else ROUND_OVER


@kernel
def take_action(games: Array, action: int) -> int:
    """Make a move if it is legal, and return its `outcome_of`, or else ILLEGAL."""
    game = games[0]
    if not is_legal(game, action):
        return ILLEGAL
    play(game, move_of(game.table, action))
    return outcome_of(game.table)


@kernel
def shuffle_round(games: Array, first: bool) -> int:
    """Shuffle for the first round or the next, and return the leader that the rules name."""
    game = games[0]
    if not first:
        game.table.round += 1
    shuffle(game)
    return first_leader(game) if first else next_leader(game.table)


@kernel
def deal_round(games: Array, leader: int) -> int:
    """Deal the deck as it lies, and return the seat on turn."""
    deal(games[0], leader)
    return widen(games[0].table.turn)


@kernel
def settle_move(games: Array, tasks: Array, rewards: Array) -> bool:
    """Add the last move's rewards, and return whether an episode that ends here is terminated."""
    pay_move(games[0].table, tasks[0], rewards)
    return is_terminated(games[0].table, tasks[0])


@kernel
def settle_forfeit(games: Array, side: int, cost: float, rewards: Array) -> None:
    """Add the rewards of a forfeit by `side`."""
    pay_side(games[0].table, side, -cost, rewards)


@kernel
def list_decisions(
    games: Array, tasks: Array, offsets: Array, out: Any, row: int, payoffs: Array
) -> int:
    """Replay a round, fill a row of `out` for each move from `row` on, and return the next row."""
    source, game = games[0].table, local_copy(games[0])
    rewind(game)
    while replay_until_turn(game, source, EVERY_SEAT, False):
        observe(game, game.table.turn, offsets[0], out.observation[row], out.action_mask[row])
        out.seat[row], out.action[row] = game.table.turn, next_action(game, source)
        replay_move(game, source)
        pay_move(game.table, tasks[0], payoffs)
        row += 1
    return row


@kernel
def write_move_points(views: Array, points: Array) -> None:
    """Write what the count after each action would score in one view, legal or not."""
    table = views[0].table
    if table.rules.count_ends:
        needed, goes_out = points_needed(table, table.turn), table.hand_sizes[table.turn] == 1
        for action in range(len(points)):
            points[action] = foreseen_count(table, move_of(table, action), needed, goes_out)
