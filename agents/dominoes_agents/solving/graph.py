"""The whole public tree, held as a graph: nodes that differ only in their past are stored once.

A *choice* is a move of a hand that has several. The tree's choices are numbered depth first, and a
policy is one array of weights in that order. Stored policies depend on it.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from dominoes_agents.solving.layers import (
    Layer,
    Pair,
    Step,
    by_seat,
    count_places,
    expand,
    hands_of,
    starts,
)
from dominoes_env import Array, Rules
from dominoes_env.engine.api import inline, kernel, widen

# Each `first_` field is where the node's or the edge's run begins in one of the graph's arrays.
NODE = np.dtype(
    [
        ("first_hand", np.int64, 2),
        ("first_ending", np.int64),
        ("positions", np.int64),  # with a choice, here and below
        ("choices", np.int64),  # likewise
        ("hands", np.int32, 2),
        ("places", np.int32, 2),
        ("first_edge", np.int32),
        ("edges", np.int32),
        ("endings", np.int32),
        ("turn", np.int32),
    ]
)
EDGE = np.dtype(
    [
        ("first_source", np.int64, 2),
        ("hands", np.int64, 2),  # two with which the move leads to the child
        ("choices_before", np.int64),  # the parent's own, and those below its earlier edges
        ("child", np.int32),
        ("move", np.int32),
    ]
)
Node: TypeAlias = Any
_PAST = {"rules", "log", "log_size", "laid", "laid_on_doubles", "left_open", "mover", "move_points"}
_MOST_NODES_A_STEP, _MOST_PAIRS_A_STEP = 2**12, 2**24


class Graph(NamedTuple):
    """Node 0 is the deal. Sources and endings are those of a `Step`, by each node's own places."""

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


def _by_own_places(step: Step, places: Array) -> tuple[Pair, Array]:
    """Its sources and endings, counted from each node's first place, and so in a narrow type."""
    narrow = np.promote_types(np.uint16, np.min_scalar_type(places.max()))
    firsts = starts(places).astype(np.int32)
    of_children, of_endings = (firsts.repeat(counts, axis=0) for counts in step.counts.T)
    of_sources = by_seat(lambda seat: of_children[:, seat].repeat(step.below.sizes[:, seat]))
    sources = by_seat(lambda seat: (step.sources[seat] - of_sources[seat]).astype(narrow))
    return sources, (step.endings - of_endings).astype(narrow)


def _parts(rules: Rules, root: Layer) -> Iterator[tuple[Any, ...]]:
    """The graph from its `nodes` on, in pieces, breadth first. Nothing counts across them yet."""
    waiting, numbers = deque([root]), {b"the deal": 0}
    while waiting:
        layer = waiting.popleft()
        count, pairs = len(layer.games), layer.sizes.prod(axis=1).sum()
        if count > _MOST_NODES_A_STEP or (count > 1 and pairs > _MOST_PAIRS_A_STEP):
            waiting.extendleft(reversed(layer.halves()))
            continue
        places = count_places(layer)
        step, nodes = expand(rules, layer, places), np.zeros(count, NODE)
        nodes["hands"], nodes["places"] = layer.sizes, places.of_nodes
        nodes["edges"], nodes["endings"] = step.counts.T
        nodes["turn"] = layer.games["table"]["turn"]
        edges, known = np.zeros(len(step.moves), EDGE), len(numbers)
        edges["move"], edges["hands"] = step.moves, step.below.games["hands"][:, :2]
        keys = _keys(step.below.games) if len(edges) else []
        edges["child"] = [numbers.setdefault(key, len(numbers)) for key in keys]
        if len(numbers) > known:
            latest = np.maximum.accumulate(np.maximum(edges["child"], known - 1))
            waiting.append(step.below.only(np.diff(latest, prepend=known - 1) > 0))
        lists = layer.hands, places.of_hands, *_by_own_places(step, places.of_nodes)
        yield nodes, edges, *lists, step.points.copy()


@kernel
def _count_choices(graph: Graph) -> None:
    for index in range(len(graph.nodes) - 1, -1, -1):
        node = graph.nodes[index]
        first = node.first_hand[node.turn]
        for width in graph.widths[node.turn][first : first + node.hands[node.turn]]:
            node.positions += width > 1
            node.choices += width * (width > 1)
        for edge in graph.edges[node.first_edge : node.first_edge + node.edges]:
            edge.choices_before = node.choices
            node.positions += graph.nodes[edge.child].positions
            node.choices += graph.nodes[edge.child].choices


def _join(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], tuple):
        return tuple(map(_join, zip(*parts, strict=True)))
    return np.concatenate(parts)


def build_graph(rules: Rules) -> Graph:
    """The caller has checked that it fits."""
    hands = hands_of(rules.tiles, rules.hand_size)[None]
    root = Layer.dealt(rules, (hands, hands))
    nodes, edges, *lists = _join(list(_parts(rules, root)))
    for run in ("hand", "edge", "ending"):
        nodes[f"first_{run}"] = starts(nodes[f"{run}s"])
    edges["first_source"] = starts(nodes["hands"][edges["child"]])
    graph = Graph(root.games, int(nodes["places"].max()), nodes, edges, *lists)
    _count_choices(graph)
    return graph
