"""The entry points behind `Game` and the PettingZoo environment. `games` holds one record."""

from dominoes_env.engine.bits import widen
from dominoes_env.engine.compiler import kernel
from dominoes_env.engine.deal import deal, first_leader, next_leader, shuffle
from dominoes_env.engine.episodes import is_terminated, pay_move, pay_side
from dominoes_env.engine.observation import observe
from dominoes_env.engine.state import RUNNING, Array
from dominoes_env.engine.table import move_of
from dominoes_env.engine.turns import is_legal, play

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
def observe_seat(games: Array, seat: int, offsets: Array, observation: Array, mask: Array) -> None:
    game = games[0]
    observe(game, seat, offsets[0], observation, mask)


@kernel
def settle_move(games: Array, tasks: Array, rewards: Array) -> bool:
    """Pay for the last move, and say whether an episode that ends here is terminated."""
    pay_move(games[0].table, tasks[0], rewards)
    return is_terminated(games[0].table, tasks[0])


@kernel
def settle_forfeit(games: Array, side: int, cost: float, rewards: Array) -> None:
    pay_side(games[0].table, side, -cost, rewards)
