"""Asks an agent for its chances in the positions of a tree."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor

import numpy as np

from dominoes_agents.bots import Bot
from dominoes_agents.core.agent import Agent, AgentError, probabilities_checked
from dominoes_agents.core.consistency import probabilities_asked_twice, refuse_searcher
from dominoes_agents.networks.network_agent import NetworkAgent
from dominoes_agents.networks.policy import PerceptronPolicy
from dominoes_agents.solving.graph import Graph
from dominoes_agents.solving.numbering import list_positions
from dominoes_agents.solving.tabular import TabularAgent
from dominoes_env import Array, DominoesError, Rules, Views
from dominoes_env.engine import HIDDEN, VIEW, action_of, any_moves, legal_moves, pop_move
from dominoes_env.jit import kernel, lowest_bit

_VIEWS_A_QUESTION = 512  # so that a network's layers stay in the cache
_CHOICES_A_JOB = 2**13
_JOBS_CHECKED = 20
_NEED = "An exact figure needs the chance of every move. Use --method train for a lower bound"


@kernel
def _pose(games: Array, rows: Array, hands: Array, views: Array) -> None:
    for index in range(len(views)):
        view, table = views[index], games[rows[index]].table
        view.seat, view.hand, view.table = table.turn, hands[index], table
        view.deck[:] = HIDDEN
        dealt, hand_size = view.hand | table.laid[view.seat], table.rules.hand_size
        for place in range(view.seat * hand_size, (view.seat + 1) * hand_size):
            view.deck[place] = lowest_bit(dealt)
            dealt &= dealt - 1


def views_with(rules: Rules, games: Array, rows: Array, hands: Array) -> Views:
    """Of `games[rows]`, if the seats on turn held `hands`."""
    _pose(games, rows, hands, views := np.zeros(len(rows), VIEW))
    return Views.of_records(rules, views)


@kernel
def _read_places(views: Array, by_action: Array, found: Array) -> int:
    count = 0
    for row in range(len(views)):
        table = views[row].table
        moves = legal_moves(table, views[row].hand)
        while any_moves(moves):
            move, moves = pop_move(moves)
            found[count] = by_action[row, action_of(table, move)]
            count += 1
    return count


def by_place(views: Views, by_action: Array) -> Array:
    """From a row for each view, the numbers of the legal actions alone, in one run."""
    found, by_action = np.empty(by_action.size), np.ascontiguousarray(by_action, float)
    return found[: _read_places(views.records, by_action, found)].copy()


@contextlib.contextmanager
def agent_error_context(culprit: str, views: Views) -> Iterator[None]:
    """For views that are of no game in play, so that an error's row would mean nothing."""
    try:
        yield
    except AgentError as error:
        where = "" if error.row is None else f", on {views[error.row]}"
        raise AgentError(f"{culprit} {error}{where}") from error


class PolicyReader:
    """Any number of threads may use it. A user's agent is asked by one at a time, and checked."""

    def __init__(self, agent: Agent) -> None:
        if not isinstance(agent, Agent):
            raise DominoesError(f"expected an agent from load_agent, not {agent!r:.80}")
        refuse_searcher(agent, _NEED)
        self.agent = agent
        self.views_to_ask_twice = 0
        self._stopping = threading.Event()
        self._one_at_a_time = threading.Lock()
        self._is_ours = type(agent) in (Bot, TabularAgent) or (
            type(agent) is NetworkAgent and type(agent.policy) is PerceptronPolicy
        )

    def chances(self, games: Array, rows: Array, hands: Array) -> Array:
        """Of the places of all `hands`, each on turn in its row of `games`, in one run."""
        parts = [np.empty(0)]
        for first in range(0, len(rows), _VIEWS_A_QUESTION):
            some = slice(first, first + _VIEWS_A_QUESTION)
            views = views_with(self.agent.rules, games, rows[some], hands[some])
            parts.append(by_place(views, self.ask(views)))
        return np.concatenate(parts)

    def fill(self, graph: Graph, weights: Array, threads: int) -> Iterator[float]:
        """Ask about each position of a whole tree, yielding the share that is done.

        To see that the agent is steady, a few questions from all over the tree are put twice.
        """
        firsts = range(0, len(weights), _CHOICES_A_JOB)
        checked = firsts[:: max(len(firsts) // _JOBS_CHECKED, 4)]

        def answer(first: int) -> Array:
            if first in checked:
                self.views_to_ask_twice = 1
            return self.chances(*list_positions(graph, first, first + _CHOICES_A_JOB))

        done = 0
        with self.pool(threads) as pool:
            for chances in pool.map(answer, firsts):
                weights[done : done + len(chances)] = chances
                done += len(chances)
                yield done / len(weights)

    @contextlib.contextmanager
    def pool(self, threads: int) -> Iterator[ThreadPoolExecutor]:
        """Threads for jobs that ask. On leaving, they stop at their next question."""
        with ThreadPoolExecutor(threads) as pool:
            try:
                yield pool
            finally:
                self._stopping.set()
                pool.shutdown(cancel_futures=True)
                self._stopping.clear()

    def ask(self, views: Views) -> Array:
        if self._stopping.is_set():
            raise CancelledError
        agent = self.agent
        if self._is_ours:
            return agent.probabilities(views)
        with self._one_at_a_time, agent_error_context(agent.name, views):
            if self.views_to_ask_twice <= 0:
                return probabilities_checked(agent, views)
            self.views_to_ask_twice -= len(views)
            return probabilities_asked_twice(agent, views, _NEED)
