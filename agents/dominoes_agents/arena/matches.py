"""Plays some duplicate matches to their ends."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dominoes_agents.agent import Agent, AgentError
from dominoes_agents.driver import GAME_DICE_FOR_BOTS, KERNEL, NO_MOVE, Driver, can_go_on, next_move
from dominoes_env import Array, DominoesError, Game, Rules
from dominoes_env.engine.api import (
    action_of,
    for_each_row,
    kernel,
    new_games,
    play,
    seed_stream,
    start_match,
)
from dominoes_env.errors import resolve_seed

_MOVES_A_CALL = 400  # in each match; a kernel is deaf to Ctrl-C


class MatchError(DominoesError):
    """An agent raised or played illegally. `record` is the match up to its turn."""

    def __init__(self, message: str, record: dict[str, Any]) -> None:
        super().__init__(message)
        self.record = record

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.record)


@kernel
def _start(games: Array, first_deal: int, rotations: int) -> None:
    for row in range(len(games)):
        game, deal = games[row], first_deal + row // rotations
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


class DuplicateMatches:
    """Some deals, each played once in every lineup. A lineup gives each seat an agent's index."""

    def __init__(
        self,
        rules: Rules,
        agents: Sequence[Agent],
        names: Sequence[str],
        lineups: Array,
        seed: int,
        deals: range,
    ) -> None:
        self.rules, self.seed = rules, seed
        self.seating = np.tile(lineups, (len(deals), 1))
        self.games = new_games(rules, len(self.seating), resolve_seed(seed))
        self._driver = Driver(rules, agents, self.seating, GAME_DICE_FOR_BOTS)
        self._driver.names = list(names)
        self._made = np.zeros(len(self.games), np.int64)
        # One row a move, so that the long tail which no match reaches is never touched.
        self._log = np.empty((rules.max_rounds * rules.num_tiles, len(self.games)), np.uint8)
        _start(self.games, deals.start, len(lineups))

    def play(self, threads: int) -> None:
        driver, games = self._driver, self.games
        threads = 1 if set(self.seating[0]) & set(driver.asked) else threads
        state = games, driver.seatings, driver.kernel_agents, self._made, self._log
        try:
            while not games["table"]["match_over"].all():
                driver.play_on(games, lambda: _advance(len(games), threads, *state))
        except AgentError as error:
            raise MatchError(str(error), self.record(error.row or 0)) from error

    @property
    def moves_made(self) -> int:
        return int(self._made.sum())

    def record(self, row: int) -> dict[str, Any]:
        """The match so far, with the agents' names by seat."""
        game = Game(self.rules, self.seed, match=int(self.games["match"][row]))
        for action in self._log[: self._made[row], row].tolist():
            game.play(action)
        return game.to_record() | {"agents": [self._driver.names[at] for at in self.seating[row]]}
