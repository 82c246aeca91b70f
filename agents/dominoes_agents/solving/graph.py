"""The whole public tree, held as a graph: nodes that differ only in their past are stored once.

A *choice* is a move of a hand that has several. The tree's choices are numbered depth first, and a
policy is one array of weights in that order. Stored policies depend on it.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from dominoes_agents.solving.layers import Layer, Node, Pair, expand, hand_rows, hands_of, starts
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
_PAST = {"rules", "log", "log_size", "laid", "laid_on_doubles", "left_open", "mover", "move_points"}
_MOST_NODES_A_STEP, _MOST_PAIRS_A_STEP = 2**12, 2**24


class Graph(NamedTuple):
    """Node 0 is the deal. Sources and endings name places, counted from their node's first."""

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
    return widen(graph.edges[node.first_edge].choices_before if node.edges else node.choices)


def _keys(games: Array) -> list[bytes]:
    """What decides the rest of each round, and which hands can be held."""
    tables = games["table"]
    fields = [tables[name] for name in tables.dtype.names or () if name not in _PAST]
    fields.append(np.bitwise_or.reduce(tables["laid"], axis=1))
    rows = np.hstack([one.reshape(len(games), -1).copy().view(np.uint8) for one in fields])
    return list(rows.view(f"V{rows.shape[1]}").ravel().tolist())


def _pieces(rules: Rules, root: Layer) -> Iterator[tuple[Any, ...]]:
    """The graph from its `nodes` on, in pieces, breadth first. Nothing counts across them yet."""
    waiting, numbers = deque([root]), {b"the deal": 0}
    while waiting:
        nodes = (layer := waiting.popleft()).nodes
        pairs = nodes["hands"].prod(axis=1).sum()
        if len(nodes) > _MOST_NODES_A_STEP or (len(nodes) > 1 and pairs > _MOST_PAIRS_A_STEP):
            waiting.extendleft(reversed(layer.halves()))
            continue
        below, endings = expand(rules, layer)
        edges, known = np.zeros(len(below.nodes), EDGE), len(numbers)
        edges["move"], edges["hands"] = below.nodes["move"], below.games["hands"][:, :2]
        if len(edges):
            edges["child"] = [numbers.setdefault(key, len(numbers)) for key in _keys(below.games)]
            highest = np.maximum.accumulate([known - 1, *edges["child"].tolist()])
            waiting.append(below.only(np.diff(highest) > 0))
        # Joining the pieces gives them all the widest of these types.
        narrow = np.promote_types(np.uint16, np.min_scalar_type(nodes["places"].max(initial=0)))
        firsts = starts(nodes["places"]).astype(np.int32)
        of_edges, of_endings = (firsts.repeat(nodes[run], axis=0) for run in ("edges", "endings"))
        runs = zip(below.hands, of_edges.T, below.nodes["hands"].T, strict=True)
        sources = tuple(
            (hands["source"] - at.repeat(size)).astype(narrow) for hands, at, size in runs
        )
        lists = (tuple(hands[name].copy() for hands in layer.hands) for name in ("tiles", "width"))
        places = (endings["places"] - of_endings).astype(narrow)
        yield nodes, edges, *lists, sources, places, endings["points"].copy()


@kernel
def _count_choices(graph: Graph) -> None:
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
    """The caller has checked that it fits."""
    hands = hands_of(rules.tiles, rules.hand_size)[None]
    root = Layer.dealt(rules, (hands, hands))
    nodes, edges, *lists = _join(list(_pieces(rules, root)))
    for run in ("hand", "edge", "ending"):
        nodes[f"first_{run}"] = starts(nodes[f"{run}s"])
    edges["first_source"] = starts(nodes["hands"][edges["child"]])
    graph = Graph(root.games, int(nodes["places"].max()), nodes, edges, *lists)
    _count_choices(graph)
    return graph
