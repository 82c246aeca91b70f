"""The one way in which a mix of agents plays a batch of games.

Each game has a `SEATING` record that says who sits where. Compiled bots move inside the kernel, and
so does everyone who has only one legal move. Other agents are asked in batches, and their answers
are checked. A seat may also belong to the caller, and the game then waits there.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from dominoes_agents.bots import Bot
from dominoes_agents.bots.kernels import NOT_A_BOT, RANDOM, choose_move
from dominoes_agents.core.agent import Agent, AgentError, act_checked
from dominoes_env import Array, Rules
from dominoes_env.engine import (
    RUNNING,
    GameState,
    action_of,
    count_moves,
    move_of,
    moves_on_turn,
    pop_move,
    random_below,
    start_next_round,
)
from dominoes_env.jit import inline, kernel
from dominoes_env.jit.guarded import Guarded
from dominoes_env.match.view import views_of
from dominoes_env.rules import MOST_PLAYERS

NO_MOVE = -1
# What a game can wait for, besides an agent: only the kernel's next call, the caller, or nothing.
KERNEL, CALLER, FINISHED = -1, -2, -3
# Where random choices come from: each agent's own generator; the game's stream for bots; or the
# game's stream for all, so that an agent's earlier use by others cannot change its answer.
OWN_DICE, GAME_DICE_FOR_BOTS, GAME_DICE = range(3)

SEATING = np.dtype(
    [
        ("agents", np.int32, MOST_PLAYERS),  # by seat: an agent's index, or CALLER
        ("waiting_for", np.int32),
        ("answer", np.int32),  # an action, or NO_MOVE
        ("seed", np.int64),  # for the agent's answer, under GAME_DICE
    ],
    align=True,
)
_AGENT = np.dtype([("bot", np.int64), ("dice", np.int64)])
Seating: TypeAlias = Any


@inline
def next_move(game: GameState, seating: Seating, agents: Array, skip_forced: bool) -> int:
    """The next move, in a new round if one is due; or NO_MOVE, with `waiting_for` saying why.

    With `skip_forced`, the caller too is spared the moves that offer no choice.
    """
    table = game.table
    if seating.answer != NO_MOVE:
        move, seating.answer = move_of(table, seating.answer), NO_MOVE
        return move
    if table.match_over:
        seating.waiting_for = FINISHED
        return NO_MOVE
    if table.end != RUNNING:
        start_next_round(game)
    index = seating.waiting_for = seating.agents[table.turn]
    if index == CALLER and not skip_forced:
        return NO_MOVE
    bot, dice = (
        (NOT_A_BOT, OWN_DICE) if index == CALLER else (agents[index].bot, agents[index].dice)
    )
    if bot == NOT_A_BOT:
        moves = moves_on_turn(game)
        if count_moves(moves) > 1:
            seating.seed = random_below(game.stream, 2**31) if dice == GAME_DICE else 0
            return NO_MOVE
        if dice != GAME_DICE_FOR_BOTS:
            return pop_move(moves)[0]
        bot = RANDOM  # which takes the one move, and a number from the stream as any bot would
    return choose_move(bot, table, game.hands[table.turn], game.stream)


@inline
def can_go_on(seating: Seating) -> bool:
    return bool(seating.answer != NO_MOVE or seating.waiting_for == KERNEL)


@kernel
def _answer_all(games: Array, seatings: Array, agents: Array, skip_forced: bool) -> int:
    """Note each next move that needs no question, and return how many need one."""
    questions = 0
    for row in range(len(games)):
        game, seating = games[row], seatings[row]
        seating.answer = NO_MOVE
        move = next_move(game, seating, agents, skip_forced)
        if move != NO_MOVE:
            seating.answer, seating.waiting_for = action_of(game.table, move), KERNEL
        questions += seating.waiting_for >= 0
    return questions


class Driver(Guarded):
    """`lineups` has a row for each game, which gives each seat an agent's index or CALLER."""

    def __init__(self, rules: Rules, agents: Sequence[Agent], lineups: Array, dice: int) -> None:
        self.rules, self.dice = rules, dice
        self.seatings = np.zeros(len(lineups), SEATING)
        self.seatings["agents"][:, : rules.players] = lineups
        self.seatings["waiting_for"], self.seatings["answer"] = KERNEL, NO_MOVE
        self.set_agents(agents)

    def set_agents(self, agents: Sequence[Agent]) -> None:
        self.agents, self.names = list(agents), [agent.name for agent in agents]
        compiled = (type(agent) is Bot and self.dice != OWN_DICE and agent for agent in agents)
        codes = [(bot.code if bot else NOT_A_BOT, self.dice) for bot in compiled]
        self.kernel_agents = np.array(codes, _AGENT)
        """What `next_move` takes."""
        self.asked = [index for index, (bot, _) in enumerate(codes) if bot == NOT_A_BOT]

    def of_games(self, rows: Array) -> "Driver":
        """One with the same agents, for games that are seated as these are."""
        lineups = self.seatings["agents"][rows, : self.rules.players]
        return Driver(self.rules, self.agents, lineups, self.dice)

    def next_actions(self, games: Array, skip_forced: bool = False) -> Array:
        """For a caller that steps the games itself: each one's action, or NO_MOVE."""
        if not (self.agents or skip_forced):
            return np.full(len(games), NO_MOVE)
        if _answer_all(games, self.seatings, self.kernel_agents, skip_forced):
            for index in self.asked:
                self._ask(index, games)
        return self.seatings["answer"].astype(np.int64)

    def play_on(self, games: Array, advance: Callable[[], object], threads: int = 1) -> None:
        """Play until no game waits for an agent. `advance` calls a kernel built on `next_move`."""
        waiting_for = self.seatings["waiting_for"]
        advance()
        while self.asked and waiting_for.max() >= 0:
            for index in self.asked:
                # Who is asked together decides the seeds, so each kind of dice keeps its order.
                if self._ask(index, games, threads) and self.dice == GAME_DICE:
                    advance()
            if self.dice != GAME_DICE:
                advance()

    def _ask(self, index: int, games: Array, threads: int = 1) -> bool:
        if len(rows := np.flatnonzero(self.seatings["waiting_for"] == index)):
            if self.dice == GAME_DICE:
                self.agents[index].reseed(self.seatings["seed"][rows[0]])
            views = views_of(self.rules, games, rows, threads=threads)
            try:
                actions = act_checked(self.agents[index], views)
            except AgentError as error:
                raise AgentError(f"{self.names[index]} {error}", rows[error.row or 0]) from error
            self.seatings["answer"][rows] = actions
        return len(rows) > 0
