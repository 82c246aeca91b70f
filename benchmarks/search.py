"""`search` against the `dominoes` package's strongest fair player, on duplicate deals."""

import functools
import multiprocessing
import random
import time
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from benchmarks.table import Table, figure
from benchmarks.timing import Effort, measure
from dominoes_agents import load_agent
from dominoes_env import ALL_TABLES, Game, Move, Rules, VectorEnv, View
from dominoes_env.jit import resolve_threads

# Within a round these are the peer's rules too.
RULES = Rules.preset("express", players=4, teams=True, tie="nobody")
DEALS = 120


class Outcome(NamedTuple):
    """One round, from the side of `search`."""

    points: int
    own_seconds: float
    own_moves: int
    peer_seconds: float
    peer_moves: int


@functools.cache
def _warm_agent() -> Any:
    agent, game = load_agent("search", RULES, threads=1), Game(RULES, 0, leader=0)
    agent.choose(game.view(0))
    return agent


def _same_deal(ours: Game) -> Any:
    import dominoes

    theirs = dominoes.Game.new(starting_player=ours.current_player)
    theirs.hands = [
        dominoes.Hand(dominoes.Domino(*tile) for tile in hand) for hand in ours.round.hands
    ]
    theirs.valid_moves = tuple((domino, True) for domino in theirs.hands[theirs.turn])
    return theirs


def _our_move(board: Any, domino: Any, left: bool) -> Move:
    halves = domino.first, domino.second
    touching = max(halves) if not board else board.left_end() if left else board.right_end()
    return Move(touching, sum(halves) - touching)


def _play_round(deal: int, own_side: int) -> Outcome:
    """Play in both engines at once, so that each player works on its own kind of state."""
    import dominoes

    agent, ours = _warm_agent(), Game(RULES, 0, match=deal, leader=0)
    peer = dominoes.players.probabilistic_alphabeta(start_move=10, sample_size=16)
    theirs = _same_deal(ours)
    agent.reseed(deal)
    random.seed(deal)  # the peer samples from the global stream
    seconds, moves = [0.0, 0.0], [0, 0]
    while theirs.result is None:
        options = {_our_move(theirs.board, *move): move for move in theirs.valid_moves}
        peers_turn = RULES.side_of(theirs.turn) != own_side
        start = time.perf_counter()
        if peers_turn:
            peer(theirs)
            move = _our_move(theirs.board, *theirs.valid_moves[0])
        else:
            move = agent.choose(ours.view(theirs.turn))
        seconds[peers_turn] += time.perf_counter() - start
        moves[peers_turn] += 1
        theirs.make_move(*options[move])
        ours.play(move)
    if theirs.result.points != ours.scores[0] - ours.scores[1]:
        raise RuntimeError(f"the two engines score deal {deal} differently")
    points = ours.scores[own_side] - ours.scores[1 - own_side]
    return Outcome(points, seconds[0], moves[0], seconds[1], moves[1])


def _with_interval(by_round: Any, style: str) -> str:
    """The mean and its 95% interval. The two rounds of a deal count as one sample."""
    by_deal = by_round.reshape(-1, 2).mean(axis=1)
    margin = stats.t.ppf(0.975, len(by_deal) - 1) * stats.sem(by_deal)
    mean = by_deal.mean()
    return f"{mean:{style}} ({mean - margin:{style}} to {mean + margin:{style}})"


def against_alphabeta(effort: Effort) -> Table:
    _warm_agent()  # so that the workers find the kernels on disk
    count = effort.count(DEALS)
    deals, sides = np.repeat(range(count), 2).tolist(), [0, 1] * count
    with ProcessPoolExecutor(resolve_threads(None), multiprocessing.get_context("spawn")) as pool:
        outcomes = np.array(list(pool.map(_play_round, deals, sides)))
    points, own_seconds, own_moves, peer_seconds, peer_moves = outcomes.T
    own, peer = own_seconds.sum() / own_moves.sum(), peer_seconds.sum() / peer_moves.sum()
    table = Table(["", "measured"])
    table.add("deals, each played from both sides", f"{count:,}")
    table.add("`search`'s lead in points a round", _with_interval(points, "+.1f"))
    won = (np.sign(points) + 1) / 2
    table.add("rounds won, a tie counting half", _with_interval(won, ".1%"))
    table.add("ms a move, `search`", 1000 * own)
    table.add("ms a move, `probabilistic_alphabeta`", 1000 * peer)
    table.add("ratio", f"{figure(peer / own)}×")
    return table


def own_against_built_in(effort: Effort) -> Table:
    """Playouts a second: examples/own/playout_search.py and `search`, on the same views."""
    from examples.own.playout_search import PlayoutSearch

    table = Table(["table", "playouts/s in NumPy", "`search`", "ratio"])
    for name in ("draw-2", "express-2", "express-pairs", "fives-2"):
        envs = VectorEnv(ALL_TABLES[name], 16, seed=0, skip_forced=True)
        envs.reset()
        for _ in range(20):
            envs.step(envs.sample_actions())
        views = list(envs.views())

        def playouts(agent: Any, views: list[View] = views) -> int:
            return 300 * sum(len(agent.move_values(view)) for view in views)

        agents = PlayoutSearch(envs.rules, 0), load_agent("search", envs.rules, 0, threads=1)
        own, built_in = measure(
            effort, *(functools.partial(playouts, one) for one in agents), trials=9
        )
        table.add(f"`{name}`", own.median, built_in.median, own.times(built_in))
    return table
