"""Grows the public tree of a round by one tile, with the engine playing every move.

A *node* is what both seats have seen. It lists the hands that each could hold there, and any two
that share no tile go together. A hand on turn has a *place* for each of its moves, in the order of
`pop_move`, and a waiting hand has one. Seat 0 leads. Pairs of arrays are by seat.
"""

import itertools
from collections.abc import Callable, Iterable
from typing import NamedTuple, Self, TypeAlias

import numpy as np

from dominoes_env import Array, Rules, Tile
from dominoes_env.engine.api import (
    EITHER_HALF_IN,
    GAME,
    NOBODY,
    RUNNING,
    any_moves,
    count_moves,
    inline,
    kernel,
    legal_moves,
    local_copy,
    new_games,
    open_suits_after,
    play,
    pop_move,
    rewind,
    take_records,
    tile_set_of,
)

Pair: TypeAlias = tuple[Array, Array]
_UNKNOWN_TILE = 62  # fills the deck until a seat is asked. No set has it


def by_seat(make: Callable[[int], Array]) -> Pair:
    return make(0), make(1)


def hands_of(tiles: Iterable[Tile], size: int) -> Array:
    """Every hand of these tiles, each as a set."""
    bits = [1 << tile.id for tile in tiles]
    return np.fromiter(map(sum, itertools.combinations(bits, size)), np.int64)


def starts(counts: Array) -> Array:
    """Where each of some runs begins, if they lie one after another."""
    return np.asarray(counts.cumsum(axis=0, dtype=np.int64) - counts)


@kernel
def _deal(games: Array) -> None:
    for row in range(len(games)):
        rewind(games[row])


class Layer(NamedTuple):
    """Some nodes."""

    games: Array
    """A `GAME` record for each, of which only the table counts."""
    sizes: Array
    """By node and seat: how many of the `hands` are its."""
    hands: Pair

    @classmethod
    def dealt(cls, rules: Rules, hands: Pair) -> Self:
        """A round that has not begun for each row of `hands`."""
        games = new_games(rules, len(hands[0]))
        games["deck"] = _UNKNOWN_TILE
        _deal(games)
        sizes = np.tile([some.shape[1] for some in hands], (len(games), 1))
        return cls(games, sizes, by_seat(lambda seat: hands[seat].flatten()))

    def only(self, wanted: Array) -> "Layer":
        hands = by_seat(lambda seat: self.hands[seat][wanted.repeat(self.sizes[:, seat])])
        return Layer(take_records(self.games, wanted), self.sizes[wanted], hands)

    def halves(self) -> tuple["Layer", "Layer"]:
        middle = len(self.games) // 2
        cuts = self.sizes[:middle].sum(axis=0)
        first, second = zip(*map(np.split, self.hands, cuts[:, None]), strict=True)
        return (
            Layer(self.games[:middle], self.sizes[:middle], first),
            Layer(self.games[middle:], self.sizes[middle:], second),
        )


class Places(NamedTuple):
    of_hands: Pair
    """How many each hand of a layer has."""
    of_nodes: Array
    """By node and seat."""


@kernel
def _count_places(layer: Layer, places: Places) -> None:
    for seat in range(2):
        first = 0
        for node in range(len(layer.games)):
            table = layer.games[node].table
            for row in range(first, first + layer.sizes[node, seat]):
                hand = layer.hands[seat][row]
                width = count_moves(legal_moves(table, hand)) if table.turn == seat else 1
                places.of_hands[seat][row] = width
                places.of_nodes[node, seat] += width
            first += layer.sizes[node, seat]


def count_places(layer: Layer) -> Places:
    of_hands = by_seat(lambda seat: np.empty(len(layer.hands[seat]), np.uint8))
    _count_places(layer, places := Places(of_hands, np.zeros_like(layer.sizes)))
    return places


class Step(NamedTuple):
    """All that one more tile can lead to."""

    below: Layer
    """A node for each move and for who is then on turn. Its game has two hands that lead there."""
    moves: Array
    sources: Pair
    """The place that each hand below comes from."""
    endings: Array
    """By ending and seat: two places with which the round ends."""
    points: Array
    """By ending: seat 0's points in the whole round, less seat 1's."""
    counts: Array
    """By node above: how many of the nodes below, and of the endings, are its."""


class _Work(NamedTuple):
    first_hands: Array
    latest_places: Pair
    """By hand: the place of its latest move."""
    live: Pair
    turns: Array
    """By which of the two hands can play after the move: who is then on turn, once it is known."""
    games: Array
    """By that turn: a game that came to it."""
    reached: Pair
    """By hand: a bit for each turn that it can come to."""
    made: Array
    """The hands of each seat, the nodes and the endings so far."""


_NODES, _ENDINGS = 2, 3


@inline
def _rows(layer: Layer, work: _Work, node: int, seat: int) -> range:
    first = work.first_hands[node, seat]
    return range(first, first + layer.sizes[node, seat])


@inline
def _try_move(layer: Layer, node: int, move: int, step: Step, work: _Work) -> None:
    """Note the endings of a move, and mark the hands with which the round goes on."""
    table, tile = layer.games[node].table, tile_set_of(move)
    mover, waiter = table.turn, 1 - table.turn
    fitting = EITHER_HALF_IN[open_suits_after(table, move)]
    hands, others, others_reached = layer.hands[mover], layer.hands[waiter], work.reached[waiter]
    work.turns[:] = NOBODY
    for row in _rows(layer, work, node, mover):
        hand = hands[row]
        work.latest_places[mover][row] += hand & tile != 0
        if not (hand & tile and work.live[mover][work.latest_places[mover][row]]):
            continue
        turns, reached = work.turns[1 * (hand & ~tile & fitting != 0)], 0
        for other in _rows(layer, work, node, waiter):
            if hand & others[other]:
                continue
            can_play = 1 * (others[other] & fitting != 0)
            if turns[can_play] == NOBODY:
                game = local_copy(layer.games[node])
                game.hands[mover], game.hands[waiter] = hand, others[other]
                play(game, move)
                if game.table.end != RUNNING:
                    ending = work.made[_ENDINGS]
                    step.endings[ending, mover] = work.latest_places[mover][row]
                    step.endings[ending, waiter] = work.latest_places[waiter][other] + 1
                    step.points[ending] = game.table.scores[0] - game.table.scores[1]
                    step.counts[node, 1] += 1
                    work.made[_ENDINGS] += 1
                    continue
                turns[can_play], work.games[game.table.turn] = game.table.turn, game
            reached |= 1 << turns[can_play]
            others_reached[other] |= 1 << turns[can_play]
        work.reached[mover][row] = reached


@inline
def _add_node(layer: Layer, node: int, move: int, turn: int, step: Step, work: _Work) -> None:
    child = work.made[_NODES]
    step.below.games[child], step.moves[child] = work.games[turn], move
    step.counts[node, 0] += 1
    work.made[_NODES] += 1
    for seat in range(2):
        reached, made = work.reached[seat], work.made[seat]
        waits = seat != layer.games[node].table.turn
        for row in _rows(layer, work, node, seat):
            if reached[row] >> turn & 1:
                reached[row] ^= 1 << turn
                step.below.hands[seat][made] = layer.hands[seat][row] & ~tile_set_of(move)
                step.sources[seat][made] = work.latest_places[seat][row] + waits
                made += 1
        step.below.sizes[child, seat], work.made[seat] = made - work.made[seat], made


@kernel
def _expand(layer: Layer, step: Step, work: _Work) -> None:
    for node in range(len(layer.games)):
        table, tiles = layer.games[node].table, 0
        for row in _rows(layer, work, node, table.turn):
            tiles |= layer.hands[table.turn][row]
        moves = legal_moves(table, tiles)
        while any_moves(moves):
            move, moves = pop_move(moves)
            _try_move(layer, node, move, step, work)
            for turn in range(2):
                if turn in (work.turns[0, 0], work.turns[0, 1], work.turns[1, 0], work.turns[1, 1]):
                    _add_node(layer, node, move, turn, step, work)


def expand(rules: Rules, layer: Layer, places: Places, live: Pair | None = None) -> Step:
    """Make the move of every place, or of those that are `live`."""
    turns = layer.games["table"]["turn"].copy()
    # Room for the most that there can be, of which only what is written takes memory.
    moves = np.minimum(turns.choose(places.of_nodes.T), rules.num_actions)
    children, endings = 2 * moves.sum(), np.dot(*places.of_nodes.T)
    hands = [2 * places.of_nodes[:, seat].dot(np.where(turns == seat, 1, moves)) for seat in (0, 1)]
    below = Layer(
        np.empty(children, GAME),
        np.empty((children, 2), np.int64),
        by_seat(lambda seat: np.empty(hands[seat], np.int64)),
    )
    step = Step(
        below,
        np.empty(children, np.int16),
        by_seat(lambda seat: np.empty(hands[seat], np.int32)),
        np.empty((endings, 2), np.int32),
        np.empty(endings, np.int16),
        np.zeros_like(layer.sizes),
    )
    work = _Work(
        starts(layer.sizes),
        by_seat(lambda seat: starts(places.of_hands[seat]) - 1),
        live or by_seat(lambda seat: np.ones(places.of_nodes[:, seat].sum(), bool)),
        np.empty((2, 2), np.int64),
        np.empty(2, GAME),
        by_seat(lambda seat: np.zeros(len(layer.hands[seat]), np.uint8)),
        np.zeros(4, np.int64),
    )
    _expand(layer, step, work)
    *hands, children, endings = work.made
    kept = by_seat(lambda seat: below.hands[seat][: hands[seat]])
    return Step(
        Layer(below.games[:children], below.sizes[:children], kept),
        step.moves[:children],
        by_seat(lambda seat: step.sources[seat][: hands[seat]]),
        step.endings[:endings],
        step.points[:endings],
        step.counts,
    )
