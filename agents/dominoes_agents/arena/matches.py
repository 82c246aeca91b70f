"""Plays a block of duplicate matches. Bots move inside the kernel; other agents are called."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dominoes_agents.agent import Agent, AgentError, act_checked
from dominoes_agents.bots.bot import NOT_A_BOT, bot_code
from dominoes_agents.bots.kernels import RANDOM, choose_move
from dominoes_agents.workers import for_slices
from dominoes_env import DominoesError, Game, Rules
from dominoes_env.engine.bits import widen
from dominoes_env.engine.compiler import kernel
from dominoes_env.engine.deal import start_match, start_next_round
from dominoes_env.engine.scoring import match_is_over
from dominoes_env.engine.sets import count_moves
from dominoes_env.engine.state import RUNNING, Array, new_games
from dominoes_env.engine.streams import seed_stream
from dominoes_env.engine.table import action_of, move_of
from dominoes_env.engine.turns import moves_on_turn, play
from dominoes_env.errors import resolve_seed
from dominoes_env.view import views_of

_FINISHED = _NO_ANSWER = -1
_PAUSED = -2
_ROUNDS_A_CALL = 16  # a kernel is deaf to Ctrl-C
_PROGRESS = np.dtype(
    [("waiting_for", np.int64), ("answer", np.int64), ("moves_made", np.int64)], align=True
)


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


@kernel
def _advance(games: Array, seating: Array, bots: Array, progress: Array, log: Array) -> None:
    """Play each match until it ends, or until an agent that is no bot has a choice to make."""
    for row in range(len(games)):
        game, status = games[row], progress[row]
        table = game.table
        status.waiting_for, last_round = _FINISHED, table.round + _ROUNDS_A_CALL
        while not match_is_over(table):
            if table.round == last_round:
                status.waiting_for = _PAUSED
                break
            if table.end != RUNNING:
                start_next_round(game)
            agent, hand = seating[row, table.turn], game.hands[table.turn]
            if status.answer != _NO_ANSWER:
                move, status.answer = move_of(table, status.answer), _NO_ANSWER
            elif bots[agent] != NOT_A_BOT or count_moves(moves_on_turn(game)) == 1:
                move = choose_move(max(widen(bots[agent]), RANDOM), table, hand, game.stream)
            else:
                status.waiting_for = agent
                break
            log[status.moves_made, row] = action_of(table, move)
            status.moves_made += 1
            play(game, move)


class Block:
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
        self.rules, self.agents, self.names, self.seed = rules, agents, names, seed
        self.seating = np.tile(lineups, (len(deals), 1))
        self.games = new_games(rules, len(self.seating), resolve_seed(seed))
        self._progress = np.zeros(len(self.games), _PROGRESS)
        self._progress["answer"] = _NO_ANSWER
        # One row a move, so that the long tail which no match reaches is never touched.
        self._log = np.empty((rules.max_rounds * rules.num_tiles, len(self.games)), np.uint8)
        _start(self.games, deals.start, len(lineups))

    def play(self, threads: int) -> None:
        bots = np.array([bot_code(agent) for agent in self.agents])
        only_bots = (bots[self.seating] != NOT_A_BOT).all()

        def advance(rows: slice) -> None:
            _advance(
                self.games[rows], self.seating[rows], bots, self._progress[rows], self._log[:, rows]
            )

        while True:
            for_slices(advance, len(self.games), threads if only_bots else 1)
            waiting_for = self._progress["waiting_for"]
            if (waiting_for == _FINISHED).all():
                return
            for index in range(len(self.agents)):
                if len(rows := np.flatnonzero(waiting_for == index)):
                    self._progress["answer"][rows] = self._ask(index, rows)

    @property
    def moves_made(self) -> int:
        return int(self._progress["moves_made"].sum())

    def _ask(self, agent: int, rows: Array) -> Array:
        views = views_of(self.rules, self.games, rows)
        try:
            return act_checked(self.agents[agent], views)
        except AgentError as error:
            record = self.record(rows[error.row or 0])
            raise MatchError(f"{self.names[agent]} {error}", record) from error

    def record(self, row: int) -> dict[str, Any]:
        """The match so far, with the agents' names by seat."""
        game = Game(self.rules, self.seed, match=int(self.games["match"][row]))
        for action in self._log[: self._progress["moves_made"][row], row].tolist():
            game.play(action)
        return game.to_record() | {"agents": [self.names[at] for at in self.seating[row]]}
