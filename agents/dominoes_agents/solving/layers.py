"""Grows the public tree of a round by one tile, with the engine playing every move.

A *node* is what both seats have seen. It lists the hands that each could hold there, and any two
that share no tile go together. A hand on turn has a *place* for each of its moves, in the order of
`pop_move`, and a waiting hand has one. Seat 0 leads. Pairs, and fields of two, are by seat.
"""

import itertools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from dominoes_env import Array, Rules, Tile
from dominoes_env.engine import (
    EITHER_HALF_IN,
    GAME,
    NOBODY,
    RUNNING,
    any_moves,
    count_moves,
    legal_moves,
    new_games,
    open_suits_after,
    play,
    pop_move,
    rewind,
    tile_set_of,
)
from dominoes_env.jit import inline, kernel, local_copy, take_records

# A node's hands, edges and endings each lie in one run, which begins at its `first_` field.
NODE = np.dtype(
    [
        ("first_hand", np.int64, 2),
        ("hands", np.int32, 2),
        ("places", np.int32, 2),
        ("edges", np.int32),
        ("endings", np.int32),
        ("turn", np.int16),
        ("move", np.int16),  # that led here
        # Only the graph fills in the rest. The last two count the node's own and all below it.
        ("first_edge", np.int32),
        ("first_ending", np.int64),
        ("positions", np.int64),
        ("choices", np.int64),
    ]
)
HAND = np.dtype(
    [
        ("tiles", np.int64),
        ("source", np.int32),  # the place above that it comes from
        ("next_place", np.int32),  # that of the next move to be tried
        ("width", np.uint8),  # how many places it has
        ("turns", np.uint8),  # a bit for each seat that can be on turn after that move
    ],
    align=True,
)
# Two places with which the round ends, and seat 0's points in all of it less seat 1's.
ENDING = np.dtype([("places", np.int32, 2), ("points", np.int16)], align=True)
Node: TypeAlias = Any
Pair: TypeAlias = tuple[Array, Array]
_UNKNOWN_TILE = 62  # fills the deck until a seat is asked. No set has it


def by_seat(make: Callable[[int], Array]) -> Pair:
    return make(0), make(1)


def hands_of(tiles: Iterable[Tile], size: int) -> Array:
    """Return every hand of `size` of these tiles, each as a bit set."""
    bits = [1 << tile.id for tile in tiles]
    return np.fromiter(map(sum, itertools.combinations(bits, size)), np.int64)


def starts(counts: Array) -> Array:
    """Return where runs of these lengths begin, if they lie one after another."""
    return np.asarray(counts.cumsum(axis=0, dtype=np.int64) - counts)


@kernel
def _deal(games: Array) -> None:
    for row in range(len(games)):
        rewind(games[row])


class Layer(NamedTuple):
    """Some nodes of the tree that have the same number of tiles laid, with their hands."""

    nodes: Array
    games: Array
    """A `GAME` record for each node, with two hands that lead to it."""
    hands: Pair

    @classmethod
    def dealt(cls, rules: Rules, tiles: Pair) -> Self:
        """Make a root node for each row of `tiles`, which has each seat's possible hands."""
        nodes = np.zeros(len(tiles[0]), NODE)
        games = new_games(rules, len(tiles[0]))
        games["deck"] = _UNKNOWN_TILE
        _deal(games)
        hands = by_seat(lambda seat: np.zeros(tiles[seat].size, HAND))
        for seat, width in enumerate((rules.hand_size, 1)):
            hands[seat]["tiles"] = tiles[seat].ravel()
            hands[seat]["width"] = width
            nodes["hands"][:, seat] = tiles[seat].shape[1]
            nodes["places"][:, seat] = tiles[seat].shape[1] * width
        return cls(nodes, games, hands)

    def only(self, wanted: Array) -> "Layer":
        """Return the layer of the nodes for which `wanted` is true."""
        sizes = self.nodes["hands"]
        hands = by_seat(lambda seat: take_records(self.hands[seat], wanted.repeat(sizes[:, seat])))
        return Layer(take_records(self.nodes, wanted), take_records(self.games, wanted), hands)

    def halves(self) -> tuple["Layer", "Layer"]:
        """Split the nodes into two layers."""
        middle = len(self.nodes) // 2
        cuts = self.nodes["hands"][:middle].sum(axis=0)
        first, second = zip(*map(np.split, self.hands, cuts[:, None]), strict=True)
        return (
            Layer(self.nodes[:middle], self.games[:middle], first),
            Layer(self.nodes[middle:], self.games[middle:], second),
        )


class _Step(NamedTuple):
    """The input, output and scratch space of one `expand`."""

    above: Layer
    live: Pair
    below: Layer
    endings: Array
    made: Array
    """How many hands of each seat, nodes and endings there are so far."""
    turns: Array
    """By whether each of the two hands can play after the move: who is then on turn, if known."""
    games: Array
    """By that turn: a game that came to it."""


_NODES, _ENDINGS = 2, 3  # indices into `_Step.made`, after those of the two seats


@inline
def hand_rows(node: Node, seat: int) -> slice:
    return slice(node.first_hand[seat], node.first_hand[seat] + node.hands[seat])


@inline
def _try_move(step: _Step, index: int, move: int) -> None:
    """Note the endings of a move, and mark the hands with which the round goes on."""
    node, tile = step.above.nodes[index], tile_set_of(move)
    mover, waiter = node.turn, 1 - node.turn
    fitting = EITHER_HALF_IN[open_suits_after(step.above.games[index].table, move)]
    step.turns[:] = NOBODY
    for hand in step.above.hands[mover][hand_rows(node, mover)]:
        if not hand.tiles & tile:
            continue
        hand.next_place += 1
        if not step.live[mover][hand.next_place - 1]:
            continue
        for other in step.above.hands[waiter][hand_rows(node, waiter)]:
            if hand.tiles & other.tiles:
                continue
            case = 2 * (hand.tiles & ~tile & fitting != 0) + (other.tiles & fitting != 0)
            if step.turns[case] == NOBODY:
                game = local_copy(step.above.games[index])
                game.hands[mover], game.hands[waiter] = hand.tiles, other.tiles
                play(game, move)
                if game.table.end != RUNNING:
                    ending = step.endings[step.made[_ENDINGS]]
                    ending.places[mover] = hand.next_place - 1
                    ending.places[waiter] = other.next_place
                    ending.points = game.table.scores[0] - game.table.scores[1]
                    node.endings += 1
                    step.made[_ENDINGS] += 1
                    continue
                step.turns[case], step.games[game.table.turn] = game.table.turn, game
            hand.turns |= 1 << step.turns[case]
            other.turns |= 1 << step.turns[case]


@inline
def _add_child(step: _Step, node: Node, move: int, turn: int) -> None:
    """Add the node that follows `move` with `turn` on turn, and the hands marked for it."""
    child, game = step.below.nodes[step.made[_NODES]], step.games[turn]
    step.below.games[step.made[_NODES]], child.turn, child.move = game, turn, move
    node.edges += 1
    step.made[_NODES] += 1
    for seat in range(2):
        child.hands[seat] = child.places[seat] = 0
        for hand in step.above.hands[seat][hand_rows(node, seat)]:
            if hand.turns >> turn & 1:
                hand.turns ^= 1 << turn
                after = step.below.hands[seat][step.made[seat] + child.hands[seat]]
                after.tiles, after.turns = hand.tiles & ~tile_set_of(move), 0
                after.source = hand.next_place - (seat == node.turn)
                moves = legal_moves(game.table, after.tiles)
                after.width = count_moves(moves) if seat == turn else 1
                child.hands[seat] += 1
                child.places[seat] += after.width
        step.made[seat] += child.hands[seat]


@kernel
def _expand(step: _Step) -> None:
    for index in range(len(step.above.nodes)):
        node, tiles, turns = step.above.nodes[index], 0, step.turns
        node.edges = node.endings = 0
        for hand in step.above.hands[node.turn][hand_rows(node, node.turn)]:
            tiles |= hand.tiles
        moves = legal_moves(step.above.games[index].table, tiles)
        while any_moves(moves):
            move, moves = pop_move(moves)
            _try_move(step, index, move)
            for turn in range(2):
                if turn in (turns[0], turns[1], turns[2], turns[3]):
                    _add_child(step, node, move, turn)


def expand(rules: Rules, layer: Layer, live: Pair | None = None) -> tuple[Layer, Array]:
    """Make the move of every place, or of the `live` ones. Return the next layer and the endings.

    The next layer has a node for each move and for each seat that can then be on turn.
    """
    nodes = layer.nodes
    places = nodes["places"].T.astype(np.int64, order="C")
    nodes["first_hand"] = starts(nodes["hands"])
    for hands in layer.hands:
        hands["next_place"] = starts(hands["width"])
    # Room for the most that there can be, of which only what is written takes memory.
    moves = np.minimum(np.where(nodes["turn"], places[1], places[0]), rules.num_actions)
    most = [2 * places[seat].dot(np.where(nodes["turn"] == seat, 1, moves)) for seat in (0, 1)]
    room = by_seat(lambda seat: np.empty(most[seat], HAND))
    below = Layer(np.empty(2 * moves.sum(), NODE), np.empty(2 * moves.sum(), GAME), room)
    endings = np.empty(places[0].dot(places[1]), ENDING)
    made = np.zeros(4, np.int64)
    live = live or by_seat(lambda seat: np.ones(places[seat].sum(), bool))
    _expand(_Step(layer, live, below, endings, made, np.empty(4, np.int64), np.empty(2, GAME)))
    count = made[_NODES]
    hands_below = by_seat(lambda seat: room[seat][: made[seat]])
    return Layer(below.nodes[:count], below.games[:count], hands_below), endings[: made[_ENDINGS]]
