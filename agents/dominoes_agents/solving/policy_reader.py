"""Reads an agent's policy, by asking for its probabilities in the positions of a tree."""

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

_VIEWS_PER_CALL = 512  # so that a network's layers stay in the cache
_CHOICES_A_JOB = 2**13
_JOBS_CHECKED = 20
_WHY_PROBABILITIES = (
    "An exact figure needs the chance of every move. Use --method train for a lower bound"
)


@kernel
def _write_views(games: Array, rows: Array, hands: Array, views: Array) -> None:
    for index in range(len(views)):
        view, table = views[index], games[rows[index]].table
        view.seat, view.hand, view.table = table.turn, hands[index], table
        view.deck[:] = HIDDEN
        dealt, hand_size = view.hand | table.laid[view.seat], table.rules.hand_size
        for place in range(view.seat * hand_size, (view.seat + 1) * hand_size):
            view.deck[place] = lowest_bit(dealt)
            dealt &= dealt - 1


def views_with(rules: Rules, games: Array, rows: Array, hands: Array) -> Views:
    """Return the views of `games[rows]` that the seats on turn would have with `hands`."""
    views = np.zeros(len(rows), VIEW)
    _write_views(games, rows, hands, views)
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
    """Flatten a (views, actions) array to its legal actions' entries, in the order of places."""
    found = np.empty(by_action.size)
    count = _read_places(views.records, np.ascontiguousarray(by_action, float), found)
    return found[:count].copy()


@contextlib.contextmanager
def agent_error_context(culprit: str, views: Views) -> Iterator[None]:
    """Name the agent and the view in an `AgentError`, for views of no game that is in play."""
    try:
        yield
    except AgentError as error:
        where = "" if error.row is None else f", on {views[error.row]}"
        raise AgentError(f"{culprit} {error}{where}") from error


class PolicyReader:
    """Asks an agent for its probabilities, from any number of threads.

    A user's agent is asked by one thread at a time, and its answers are checked.
    """

    def __init__(self, agent: Agent) -> None:
        if not isinstance(agent, Agent):
            raise DominoesError(f"expected an agent from load_agent, not {agent!r:.80}")
        refuse_searcher(agent, _WHY_PROBABILITIES)
        self.agent = agent
        self.views_to_ask_twice = 0
        """How many of the next views are asked twice, to see that the answers agree."""
        self._stopping = threading.Event()
        self._one_at_a_time = threading.Lock()
        self._is_trusted = type(agent) in (Bot, TabularAgent) or (
            type(agent) is NetworkAgent and type(agent.policy) is PerceptronPolicy
        )

    def chances(self, games: Array, rows: Array, hands: Array) -> Array:
        """Return the probabilities of all places of `hands`, each on turn in its row of `games`."""
        parts = [np.empty(0)]
        for first in range(0, len(rows), _VIEWS_PER_CALL):
            part = slice(first, first + _VIEWS_PER_CALL)
            views = views_with(self.agent.rules, games, rows[part], hands[part])
            parts.append(by_place(views, self.ask(views)))
        return np.concatenate(parts)

    def fill(self, graph: Graph, weights: Array, threads: int) -> Iterator[float]:
        """Write the policy for a whole tree into `weights`, yielding the share that is done.

        To see that the agent is consistent, a few positions from all over the tree are asked twice.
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
        """Provide threads for jobs that use this reader. On exit they stop at their next call."""
        with ThreadPoolExecutor(threads) as pool:
            try:
                yield pool
            finally:
                self._stopping.set()
                pool.shutdown(cancel_futures=True)
                self._stopping.clear()

    def ask(self, views: Views) -> Array:
        """Return the agent's action probabilities for some views."""
        if self._stopping.is_set():
            raise CancelledError
        agent = self.agent
        if self._is_trusted:
            return agent.probabilities(views)
        with self._one_at_a_time, agent_error_context(agent.name, views):
            if self.views_to_ask_twice <= 0:
                return probabilities_checked(agent, views)
            self.views_to_ask_twice -= len(views)
            return probabilities_asked_twice(agent, views, _WHY_PROBABILITIES)
