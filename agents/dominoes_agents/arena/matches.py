"""Plays some duplicate matches to their ends."""

from typing import Any

import numpy as np

from dominoes_agents.arena.entries import Roster
from dominoes_agents.core.agent import AgentError
from dominoes_agents.driver import GAME_DICE_FOR_BOTS, KERNEL, NO_MOVE, Driver, can_go_on, next_move
from dominoes_env import Array, DominoesError, Game
from dominoes_env.engine import (
    action_of,
    is_terminated,
    new_games,
    pay_move,
    play,
    seed_stream,
    start_match,
)
from dominoes_env.errors import resolve_seed
from dominoes_env.jit import for_each_row, kernel, resolve_threads
from dominoes_env.task import Task

_MOVES_A_CALL = 400  # in each match; a kernel is deaf to Ctrl-C


class MatchError(DominoesError):
    """An agent raised or played illegally. `record` is the match up to its turn."""

    def __init__(self, message: str, record: dict[str, Any]) -> None:
        super().__init__(message)
        self.record = record

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.record)


@kernel
def _start(games: Array, first_deal: int, lineups: int, rotations: int) -> None:
    for row in range(len(games)):
        game, deal = games[row], first_deal + row // lineups
        seed_stream(game.stream, game.seed, deal, -1 - row % rotations)
        start_match(game, deal)


@for_each_row
def _advance(
    row: int, games: Array, seatings: Array, agents: Array, made: Array, log: Array
) -> None:
    game, seating = games[row], seatings[row]
    if can_go_on(seating):
        for _ in range(_MOVES_A_CALL):
            move = next_move(game, seating, agents, False)
            if move == NO_MOVE:
                return
            log[made[row], row] = action_of(game.table, move)
            made[row] += 1
            play(game, move)
        seating.waiting_for = KERNEL


@kernel
def _judge(games: Array, task: Array, rewards: Array, finished: Array) -> None:
    for row in range(len(games)):
        pay_move(games[row].table, task[0], rewards[row])
        finished[row] = is_terminated(games[row].table, task[0])


class DuplicateMatches:
    """Some deals, each played once in every lineup.

    `lineups` is (..., rotations, players), and gives each seat an agent's index in the roster.
    """

    def __init__(self, task: Task, roster: Roster, lineups: Array, seed: int, deals: range) -> None:
        self.rules = rules = task.episode_rules
        self.seed, self._task, self._roster = seed, task, roster
        self.seating = np.tile(lineups.reshape(-1, rules.players), (len(deals), 1))
        self.games = new_games(rules, len(self.seating), resolve_seed(seed))
        self._driver = Driver(rules, roster.agents, self.seating, GAME_DICE_FOR_BOTS)
        self._driver.names = roster.names
        self._made = np.zeros(len(self.games), np.int64)
        # One row a move, so that the long tail which no match reaches is never touched.
        self._log = np.empty((rules.max_rounds * rules.num_tiles, len(self.games)), np.uint8)
        _start(self.games, deals.start, len(self.games) // len(deals), lineups.shape[-2])

    def play(self, threads: int) -> None:
        driver, games = self._driver, self.games
        if np.isin(driver.asked, self.seating).any():  # each call then makes only a few moves
            threads = resolve_threads(threads, len(games))
        state = games, driver.seatings, driver.kernel_agents, self._made, self._log
        try:
            while not games["table"]["match_over"].all():
                driver.play_on(games, lambda: _advance(len(games), threads, *state), threads)
        except AgentError as error:
            raise MatchError(str(error), self.record(error.row or 0, numbered=True)) from error

    def outcomes(self, rows: slice) -> tuple[Array, Array]:
        """Each seat's reward for winning, as the environment pays it, and which games finished."""
        games = self.games[rows]
        rewards, finished = np.zeros((len(games), self.rules.players)), np.zeros(len(games), bool)
        _judge(games, self._task.to_kernel(), rewards, finished)
        return rewards, finished

    @property
    def moves_made(self) -> int:
        return int(self._made.sum())

    def deal(self, row: int) -> int:
        """The number that a match shares with all those that are played on the same shuffles."""
        return int(self.games["match"][row])

    def record(self, row: int, numbered: bool = False) -> dict[str, Any]:
        """The match so far, with the agents' names by seat: as given, or as results number them."""
        game = Game(self.rules, self.seed, match=self.deal(row))
        for action in self._log[: self._made[row], row].tolist():
            game.play(action)
        return game.to_record() | self._roster.describe_seats(self.seating[row], numbered)
