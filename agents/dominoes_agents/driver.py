"""Plays a batch of games in which the seats belong to different agents.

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
# `waiting_for` is an agent's index, or one of these.
KERNEL = -1  # the game can go on at the kernel's next call
CALLER = -2  # the seat on turn is the caller's
FINISHED = -3  # the match is over

# A driver's `dice` say where its agents' random choices come from.
OWN_DICE = 0  # each agent's own generator
GAME_DICE_FOR_BOTS = 1  # the game's stream for compiled bots, and their own generators for the rest
GAME_DICE = 2  # the game's stream for all, so that an agent's earlier use cannot change its answer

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
    """Return the next move, dealing a new round if one is due.

    If somebody must be asked first, or the match is over, return NO_MOVE and set `waiting_for`.
    With `skip_forced`, the caller's forced moves are made too.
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
    """Whether the game has its answer or needs none, so that a kernel can advance it."""
    return bool(seating.answer != NO_MOVE or seating.waiting_for == KERNEL)


@kernel
def _next_action(games: Array, seatings: Array, agents: Array) -> int:
    """Return `next_move` of the first game as an action, or NO_MOVE."""
    seatings[0].answer = NO_MOVE
    move = next_move(games[0], seatings[0], agents, False)
    return NO_MOVE if move == NO_MOVE else action_of(games[0].table, move)


class Driver(Guarded):
    """Gets the agents' moves for a batch of games.

    `lineups` has a row for each game, which gives each seat an agent's index or CALLER.
    """

    def __init__(self, rules: Rules, agents: Sequence[Agent], lineups: Array, dice: int) -> None:
        self.rules = rules
        self.dice = dice
        self.seatings = np.zeros(len(lineups), SEATING)
        self.seatings["agents"][:, : rules.players] = lineups
        self.seatings["waiting_for"] = KERNEL
        self.seatings["answer"] = NO_MOVE
        self.set_agents(agents)

    def set_agents(self, agents: Sequence[Agent]) -> None:
        """Replace the agents that the seatings' indices refer to."""
        self.agents = list(agents)
        self.names = [agent.name for agent in agents]
        codes = [self._bot_code(agent) for agent in agents]
        self.kernel_agents = np.array([(code, self.dice) for code in codes], _AGENT)
        """The agents as `next_move` takes them."""
        self.asked = [index for index, code in enumerate(codes) if code == NOT_A_BOT]
        """The indices of the agents that are called from Python."""

    def _bot_code(self, agent: Agent) -> int:
        """A bot moves inside the kernel only if it may draw from the game's stream."""
        return agent.code if type(agent) is Bot and self.dice != OWN_DICE else NOT_A_BOT

    def next_action(self, game: Array) -> int:
        """Return a lone game's next action, or NO_MOVE, to a caller that steps the game itself."""
        action = _next_action(game, self.seatings, self.kernel_agents) if self.agents else NO_MOVE
        return self.awaited_action(game) if action == NO_MOVE else action

    def awaited_action(self, game: Array) -> int:
        """Ask the agent for which a lone game waits. If there is none, return NO_MOVE."""
        index = self.seatings["waiting_for"].item()
        if index < 0:
            return NO_MOVE
        self._ask(index, game)
        return int(self.seatings["answer"][0])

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
        """Get one agent's answers for the games that wait for it, and return whether any did."""
        rows = np.flatnonzero(self.seatings["waiting_for"] == index)
        if not len(rows):
            return False
        if self.dice == GAME_DICE:
            self.agents[index].reseed(self.seatings["seed"][rows[0]])
        views = views_of(self.rules, games, rows, threads=threads)
        try:
            actions = act_checked(self.agents[index], views)
        except AgentError as error:
            raise AgentError(f"{self.names[index]} {error}", rows[error.row or 0]) from error
        self.seatings["answer"][rows] = actions
        return True
