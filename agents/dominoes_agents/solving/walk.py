"""Walks the whole tree for one seat, depth first. It needs no rules, only the graph.

Each seat's *reach*, its probability of having played so with each hand, is carried down. The seat's
counterfactual values are carried up: sums over the other's hands, weighted by their reach.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from dominoes_agents.solving.graph import Graph, own_choices
from dominoes_agents.solving.layers import Pair
from dominoes_env import Array
from dominoes_env.engine import NOBODY
from dominoes_env.jit import inline, kernel

FOLLOW, RESPOND, LEARN = range(3)
"""The seat plays its policy; or its best response; or its policy, and learns from its regrets."""
MISTAKE = np.dtype([("weight", float), ("chance", float), ("choice", np.int64)])
_FRAME = np.dtype([(name, np.int64) for name in ("node", "first_choice", "next_edge")])
# So that a position that the average never reaches still gets the moves that were learnt there.
_LEAST_REACH = 1e-12
_CHOICES_FOR_THREADS = 100_000  # with fewer, a thread costs more to wake than it saves


class Walk(NamedTuple):
    """The settings of one pass over the tree. `aim` is FOLLOW, RESPOND or LEARN."""

    seat: int
    aim: int
    weights: Pair
    """Each seat's policy. Under LEARN they are regrets, and the seat's own are changed."""
    greedy: tuple[bool, bool] = (False, False)
    written: Array = np.empty(0, np.float32)
    """By choice. RESPOND marks the best, if there is room; LEARN adds to the average policy."""
    share: float = 0.0
    """LEARN: the weight of this policy in the average."""
    kept: tuple[float, float] = (1.0, 1.0)
    """LEARN: the part of the earlier regrets that is kept, where negative and where positive."""


class _Stack(NamedTuple):
    """A walk's state. All but `mistakes` are by depth, and then by hand or by place."""

    frames: Array
    reach: Array
    chances: Array
    values: Array
    mistakes: Array
    """The worst so far, worst first."""


@inline
def write_chances(weights: Array, greedy: bool, chances: Array) -> None:
    """Write probabilities in proportion to the positive weights, or uniform if there are none."""
    total, best = 0.0, 0
    for move in range(len(weights)):
        total += max(weights[move], 0.0)
    if greedy:
        for move in range(len(weights)):
            best = move if weights[move] > weights[best] else best
    for move in range(len(weights)):
        chance = max(weights[move], 0.0) / total if total else 1 / len(weights)
        chances[move] = 1.0 * (move == best) if greedy else chance


@inline
def _enter(graph: Graph, walk: Walk, stack: _Stack, depth: int) -> None:
    """Spread the reach of the hands on turn over their places. Going backwards leaves room."""
    frame = stack.frames[depth]
    node = graph.nodes[frame.node]
    reach, chances = stack.reach[depth, node.turn], stack.chances[depth]
    widths, weights = graph.widths[node.turn], walk.weights[node.turn]
    place, choice = node.places[node.turn], frame.first_choice + own_choices(graph, node)
    for hand in range(node.hands[node.turn] - 1, -1, -1):
        width, held = widths[node.first_hand[node.turn] + hand], reach[hand]
        place -= width
        if width == 1:
            reach[place] = held
            continue
        choice -= width
        write_chances(weights[choice : choice + width], walk.greedy[node.turn], chances[place:])
        for move in range(place, place + width):
            reach[move] = held * chances[move]


@inline
def _note_mistake(
    graph: Graph, stack: _Stack, depth: int, hand: int, choice: int, weight: float, reach: float
) -> None:
    """Insert a position into the sorted list of the worst mistakes."""
    node, worst = graph.nodes[stack.frames[depth].node], stack.mistakes
    rank, waiter = len(worst) - 1, 1 - node.turn
    while rank and worst[rank - 1].weight < weight:
        worst[rank] = worst[rank - 1]
        rank -= 1
    worst[rank].weight, worst[rank].choice, worst[rank].chance = weight, choice, 0.0
    tiles = graph.hands[node.turn][node.first_hand[node.turn] + hand]
    for other in range(node.hands[waiter]):
        if not tiles & graph.hands[waiter][node.first_hand[waiter] + other]:
            worst[rank].chance += reach * stack.reach[depth, waiter, other]


@inline
def _leave(graph: Graph, walk: Walk, stack: _Stack, depth: int) -> None:
    """Add the endings to the values of the places, and make those the values of the hands."""
    node, seat = graph.nodes[stack.frames[depth].node], walk.seat
    values, chances, sign = stack.values[depth], stack.chances[depth], 1 - 2 * seat
    reach, others_reach = stack.reach[depth, seat], stack.reach[depth, 1 - seat]
    for ending in range(node.first_ending, node.first_ending + node.endings):
        paid = sign * graph.points[ending] * others_reach[graph.endings[ending, 1 - seat]]
        values[graph.endings[ending, seat]] += paid
    if node.turn != seat:
        return
    place, choice, regrets = 0, stack.frames[depth].first_choice, walk.weights[seat]
    for hand in range(node.hands[seat]):
        width, value = graph.widths[seat][node.first_hand[seat] + hand], values[place]
        if width > 1:
            value, held, best = 0.0, 0.0, place
            for move in range(place, place + width):
                value += chances[move] * values[move]
                held += reach[move]
                best = move if values[move] > values[best] else best
            if walk.aim == LEARN:
                for move in range(width):
                    regret = regrets[choice + move]
                    regret *= walk.kept[1] if regret > 0 else walk.kept[0]
                    regrets[choice + move] = regret + values[place + move] - value
                    chance = (held + _LEAST_REACH) * chances[place + move]
                    walk.written[choice + move] += walk.share * chance
            elif walk.aim == RESPOND:
                loss, value = held * (values[best] - value), values[best]
                if loss > stack.mistakes[len(stack.mistakes) - 1].weight:
                    _note_mistake(graph, stack, depth, hand, choice, loss, held)
                if len(walk.written):
                    walk.written[choice + best - place] = 1
            choice += width
        values[hand] = value
        place += width


@inline
def _descend(graph: Graph, walk: Walk, stack: _Stack, depth: int) -> None:
    """Take the next edge, and carry the reach down it."""
    frame, below = stack.frames[depth], stack.frames[depth + 1]
    edge = graph.edges[frame.next_edge]
    child = graph.nodes[edge.child]
    below.node, below.next_edge = edge.child, child.first_edge
    below.first_choice = frame.first_choice + edge.choices_before
    for seat in range(2):
        sources = graph.sources[seat][edge.first_source[seat] :]
        above, reach = stack.reach[depth, seat], stack.reach[depth + 1, seat]
        for hand in range(child.hands[seat]):
            reach[hand] = above[sources[hand]]
    stack.values[depth + 1, : child.places[walk.seat]] = 0


@inline
def _ascend(graph: Graph, walk: Walk, stack: _Stack, depth: int) -> None:
    """Carry the values up the edge that was taken."""
    frame, values, below = stack.frames[depth], stack.values[depth], stack.values[depth + 1]
    edge = graph.edges[frame.next_edge]
    sources = graph.sources[walk.seat][edge.first_source[walk.seat] :]
    for hand in range(graph.nodes[edge.child].hands[walk.seat]):
        values[sources[hand]] += below[hand]
    frame.next_edge += 1


@kernel
def _walk_opening(graph: Graph, walk: Walk, stack: _Stack, opening: int) -> None:
    """Give the deal's places the values of one of its edges. With NOBODY, leave the deal."""
    _enter(graph, walk, stack, 0)
    if opening == NOBODY:
        _leave(graph, walk, stack, 0)
        return
    depth, stack.frames[0].next_edge = 0, opening
    while depth or stack.frames[0].next_edge == opening:
        node = graph.nodes[stack.frames[depth].node]
        if stack.frames[depth].next_edge < node.first_edge + node.edges:
            _descend(graph, walk, stack, depth)
            depth += 1
            _enter(graph, walk, stack, depth)
        else:
            _leave(graph, walk, stack, depth)
            depth -= 1
            _ascend(graph, walk, stack, depth)


def walk_tree(graph: Graph, walk: Walk, threads: int, mistakes: int = 1) -> tuple[Array, Array]:
    """Return the value of each of the seat's hands, and under RESPOND the worst mistakes.

    The openings are walked in parallel and added up in their order. Each gives its own `mistakes`.
    """
    hands = graph.hands[0][: graph.nodes["hands"][0, 0]]
    depth = 2 * int(np.bitwise_count(hands[0]))
    shape = depth, graph.widest
    opposing = np.count_nonzero(hands & hands[0] == 0)

    def run(opening: int, values: Array | float = 0.0) -> _Stack:
        stack = _Stack(
            frames=np.zeros(depth, _FRAME),
            reach=np.empty((depth, 2, graph.widest)),
            chances=np.empty(shape),
            values=np.empty(shape),
            mistakes=np.zeros(mistakes, MISTAKE),
        )
        stack.reach[0, walk.seat] = 1
        stack.reach[0, 1 - walk.seat] = 1 / opposing
        stack.values[0] = values
        _walk_opening(graph, walk, stack, opening)
        return stack

    openings = range(graph.nodes["edges"][0])
    if threads > 1 and graph.choices > _CHOICES_FOR_THREADS:
        with ThreadPoolExecutor(threads) as pool:
            stacks = list(pool.map(run, openings))
    else:
        stacks = [run(opening) for opening in openings]
    stacks.append(run(NOBODY, sum(stack.values[0] for stack in stacks)))
    return stacks[-1].values[0, : len(hands)], np.concatenate([one.mistakes for one in stacks])
