"""Plays a block of duplicate matches, in which each deal is played from every side."""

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

_MOVES_PER_CALL = 400  # in each match; Ctrl-C is heard only between calls of a kernel


class MatchError(DominoesError):
    """The `DominoesError` raised when an agent fails or plays an illegal move in the arena."""

    def __init__(self, message: str, record: dict[str, Any]) -> None:
        super().__init__(message)
        self.record = record
        """The record of the match up to that agent's turn. `Game.from_record` recreates the
        position."""

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.record)


@kernel
def _start(games: Array, first_deal: int, lineups: int, rotations: int) -> None:
    for row in range(len(games)):
        game = games[row]
        deal = first_deal + row // lineups
        seed_stream(game.stream, game.seed, deal, -1 - row % rotations)
        start_match(game, deal)


@for_each_row
def _advance(
    row: int, games: Array, seatings: Array, agents: Array, made: Array, log: Array
) -> None:
    """Play and log the bots' moves, until the match ends or an agent in Python is on turn."""
    game, seating = games[row], seatings[row]
    if can_go_on(seating):
        for _ in range(_MOVES_PER_CALL):
            move = next_move(game, seating, agents, False)
            if move == NO_MOVE:
                return
            log[made[row], row] = action_of(game.table, move)
            made[row] += 1
            play(game, move)
        seating.waiting_for = KERNEL


@kernel
def _read_outcomes(games: Array, task: Array, rewards: Array, finished: Array) -> None:
    for row in range(len(games)):
        pay_move(games[row].table, task[0], rewards[row])
        finished[row] = is_terminated(games[row].table, task[0])


class DuplicateMatches:
    """Some deals, each played once in every lineup.

    `lineups` is (..., rotations, players), and gives each seat an agent's index in the roster.
    """

    def __init__(self, task: Task, roster: Roster, lineups: Array, seed: int, deals: range) -> None:
        rules = task.episode_rules
        self.rules = rules
        self.seed = seed
        self._task = task
        self._roster = roster
        self.seating = np.tile(lineups.reshape(-1, rules.players), (len(deals), 1))
        self.games = new_games(rules, len(self.seating), resolve_seed(seed))
        self._driver = Driver(rules, roster.agents, self.seating, GAME_DICE_FOR_BOTS)
        self._driver.names = roster.names
        self._made = np.zeros(len(self.games), np.int64)
        # One row a move, so that the long tail which no match reaches is never touched.
        self._log = np.empty((rules.max_rounds * rules.num_tiles, len(self.games)), np.uint8)
        _start(self.games, deals.start, len(self.games) // len(deals), lineups.shape[-2])

    def play(self, threads: int) -> None:
        """Play all matches to their ends."""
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
        """Return each seat's `win` reward, and which matches ended before `max_rounds`."""
        games = self.games[rows]
        rewards = np.zeros((len(games), self.rules.players))
        finished = np.zeros(len(games), bool)
        _read_outcomes(games, self._task.to_kernel(), rewards, finished)
        return rewards, finished

    @property
    def moves_made(self) -> int:
        """The number of moves in all matches together."""
        return int(self._made.sum())

    def deal(self, row: int) -> int:
        """Return the number that a match shares with those that have the same shuffles."""
        return int(self.games["match"][row])

    def record(self, row: int, numbered: bool = False) -> dict[str, Any]:
        """Return the record of a match so far. With `numbered`, names are as in the results."""
        game = Game(self.rules, self.seed, match=self.deal(row))
        for action in self._log[: self._made[row], row].tolist():
            game.play(action)
        return game.to_record() | self._roster.describe_seats(self.seating[row], numbered)
