"""The entry points behind `Game` and the PettingZoo environment. `games` holds one record."""

from typing import Any

from dominoes_env.engine.deal import deal, first_leader, next_leader, rewind, shuffle
from dominoes_env.engine.episodes import is_terminated, pay_move, pay_side
from dominoes_env.engine.observation import observe
from dominoes_env.engine.state import RUNNING
from dominoes_env.engine.table import action_of, logged_move, move_of
from dominoes_env.engine.turns import is_legal, play
from dominoes_env.jit import Array, kernel, local_copy, widen

# What `take_action` returns in place of the seat on turn.
ILLEGAL, ROUND_OVER, MATCH_OVER = -1, -2, -3


@kernel
def take_action(games: Array, action: int) -> int:
    game = games[0]
    table = game.table
    if not is_legal(game, action):
        return ILLEGAL
    play(game, move_of(table, action))
    if table.end == RUNNING:
        return widen(table.turn)
    return MATCH_OVER if table.match_over else ROUND_OVER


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
    """Pay for the last move, and say whether an episode that ends here is terminated."""
    pay_move(games[0].table, tasks[0], rewards)
    return is_terminated(games[0].table, tasks[0])


@kernel
def settle_forfeit(games: Array, side: int, cost: float, rewards: Array) -> None:
    pay_side(games[0].table, side, -cost, rewards)


@kernel
def list_decisions(
    games: Array, tasks: Array, offsets: Array, out: Any, first: int, payoffs: Array
) -> int:
    """Play a round again, filling a row of `out` for each move from `first` on. Return the next."""
    source, game = games[0].table, local_copy(games[0])
    rewind(game)
    while game.table.log_size < source.log_size:
        move = logged_move(source, game.table.log_size)
        observe(game, game.table.turn, offsets[0], out.observation[first], out.action_mask[first])
        out.seat[first], out.action[first] = game.table.turn, action_of(source, move)
        play(game, move)
        pay_move(game.table, tasks[0], payoffs)
        first += 1
    return first
