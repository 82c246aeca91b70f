"""Builds a round's public tree as a graph, storing once the nodes that differ only in their past.

A *choice* is a move of a hand that has several. The tree's choices are numbered depth first, and a
policy is one array of weights in that order. Stored policies depend on it.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dominoes_agents.solving.layers import (
    Layer,
    Node,
    Pair,
    by_seat,
    expand,
    hand_rows,
    hands_of,
    starts,
)
from dominoes_env import Array, Rules
from dominoes_env.jit import inline, join_records, kernel, widen

EDGE = np.dtype(
    [
        ("first_source", np.int64, 2),
        ("hands", np.int64, 2),  # two with which the move leads to the child
        ("choices_before", np.int64),  # the parent's own, and those below its earlier edges
        ("child", np.int32),
        ("move", np.int32),
    ]
)
# The fields of the public state that the rest of the round does not depend on.
_PAST = {"rules", "log", "log_size", "laid", "laid_on_doubles", "left_open", "mover"}
_PAST |= {"move_points", "move_points_lost"}
_MOST_NODES_A_STEP = 2**12
_MOST_PAIRS_A_STEP = 2**24


class Graph(NamedTuple):
    """The public tree. Node 0 is the deal.

    Sources and endings name places, which are counted from their node's first.
    """

    dealt: Array
    """The `GAME` record of node 0."""
    widest: int
    """The most places that a seat has at any node."""
    nodes: Array
    edges: Array
    hands: Pair
    widths: Pair
    """How many places each hand has."""
    sources: Pair
    endings: Array
    points: Array

    @property
    def choices(self) -> int:
        return int(self.nodes["choices"][0])


@inline
def own_choices(graph: Graph, node: Node) -> int:
    """Return the number of choices at the node itself, without those below it."""
    return widen(graph.edges[node.first_edge].choices_before if node.edges else node.choices)


def _keys(games: Array) -> list[bytes]:
    """Return a key for each game, of all that decides the rest of its round and its hands."""
    tables = games["table"]
    fields = [tables[name] for name in tables.dtype.names or () if name not in _PAST]
    fields.append(np.bitwise_or.reduce(tables["laid"], axis=1))
    rows = np.hstack([one.reshape(len(games), -1).copy().view(np.uint8) for one in fields])
    return list(rows.view(f"V{rows.shape[1]}").ravel().tolist())


def _edges_to(below: Layer, numbers: dict[bytes, int]) -> tuple[Array, Array]:
    """Return the edges that lead to a layer's nodes, and which of those nodes are new.

    `numbers` has the index of every node so far by its key, and gains the new ones.
    """
    edges = np.zeros(len(below.nodes), EDGE)
    edges["move"] = below.nodes["move"]
    edges["hands"] = below.games["hands"][:, :2]
    last_known = len(numbers) - 1
    if len(edges):
        edges["child"] = [numbers.setdefault(key, len(numbers)) for key in _keys(below.games)]
    highest = np.maximum.accumulate([last_known, *edges["child"].tolist()])
    return edges, np.diff(highest) > 0


def _local_places(nodes: Array, below: Layer, endings: Array) -> tuple[Pair, Array]:
    """Return the places of the next layer's sources and of the endings, each within its node."""
    # Joining the pieces gives them all the widest of these types.
    narrow = np.promote_types(np.uint16, np.min_scalar_type(nodes["places"].max(initial=0)))
    first_places = starts(nodes["places"]).astype(np.int32)
    first_by_edge = first_places.repeat(nodes["edges"], axis=0)
    first_by_ending = first_places.repeat(nodes["endings"], axis=0)

    def sources(seat: int) -> Array:
        first_by_hand = first_by_edge[:, seat].repeat(below.nodes["hands"][:, seat])
        return np.asarray((below.hands[seat]["source"] - first_by_hand).astype(narrow))

    return by_seat(sources), (endings["places"] - first_by_ending).astype(narrow)


def _pieces(rules: Rules, root: Layer) -> Iterator[tuple[Any, ...]]:
    """Yield the fields of `Graph` from `nodes` on, in pieces and breadth first.

    The offsets that count across pieces are left for the caller to fill in.
    """
    waiting = deque([root])
    numbers = {b"the deal": 0}
    while waiting:
        layer = waiting.popleft()
        nodes = layer.nodes
        pairs = nodes["hands"].prod(axis=1).sum()
        if len(nodes) > _MOST_NODES_A_STEP or (len(nodes) > 1 and pairs > _MOST_PAIRS_A_STEP):
            waiting.extendleft(reversed(layer.halves()))
            continue
        below, endings = expand(rules, layer)
        edges, is_new = _edges_to(below, numbers)
        if len(edges):
            waiting.append(below.only(is_new))
        tiles = tuple(hands["tiles"].copy() for hands in layer.hands)
        widths = tuple(hands["width"].copy() for hands in layer.hands)
        sources, ending_places = _local_places(nodes, below, endings)
        yield nodes, edges, tiles, widths, sources, ending_places, endings["points"].copy()


@kernel
def _count_choices(graph: Graph) -> None:
    """Fill in the totals of positions and choices, from the leaves up."""
    for index in range(len(graph.nodes) - 1, -1, -1):
        node = graph.nodes[index]
        node.positions = node.choices = 0
        for width in graph.widths[node.turn][hand_rows(node, node.turn)]:
            node.positions += width > 1
            node.choices += width * (width > 1)
        for edge in graph.edges[node.first_edge : node.first_edge + node.edges]:
            edge.choices_before = node.choices
            node.positions += graph.nodes[edge.child].positions
            node.choices += graph.nodes[edge.child].choices


def _join(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], tuple):
        return tuple(map(_join, zip(*parts, strict=True)))
    return join_records(parts) if parts[0].dtype.names else np.concatenate(parts)


def build_graph(rules: Rules) -> Graph:
    """Build the graph of a round. The caller must have checked that it fits in memory."""
    hands = hands_of(rules.tiles, rules.hand_size)[None]
    root = Layer.dealt(rules, (hands, hands))
    nodes, edges, *lists = _join(list(_pieces(rules, root)))
    nodes["first_hand"] = starts(nodes["hands"])
    nodes["first_edge"] = starts(nodes["edges"])
    nodes["first_ending"] = starts(nodes["endings"])
    edges["first_source"] = starts(nodes["hands"][edges["child"]])
    graph = Graph(root.games, int(nodes["places"].max()), nodes, edges, *lists)
    _count_choices(graph)
    return graph
