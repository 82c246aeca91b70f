"""Converts between the numbers of a graph's choices and the positions that they belong to."""

import numpy as np

from dominoes_agents.solving.graph import Graph, own_choices
from dominoes_agents.solving.walk import write_chances
from dominoes_env import Array
from dominoes_env.engine import (
    GAME,
    NOBODY,
    PASS,
    Table,
    action_of,
    count_moves,
    legal_moves,
    logged_move,
    play,
    pop_move,
)
from dominoes_env.jit import inline, kernel


@kernel
def _list_positions(
    graph: Graph, first: int, stop: int, games: Array, rows: Array, hands: Array
) -> int:
    choice, row, count = first, 0, 0
    while choice < stop:
        games[row] = graph.dealt[0]
        game, node, start = games[row], graph.nodes[0], 0
        while choice >= start + own_choices(graph, node):
            index = node.first_edge + node.edges - 1
            while start + graph.edges[index].choices_before > choice:
                index -= 1
            edge = graph.edges[index]
            game.hands[0], game.hands[1] = edge.hands[0], edge.hands[1]
            play(game, edge.move)
            node, start = graph.nodes[edge.child], start + edge.choices_before
        choice, seat = start, node.turn
        for hand in range(node.first_hand[seat], node.first_hand[seat] + node.hands[seat]):
            if graph.widths[seat][hand] > 1:
                rows[count], hands[count] = row, graph.hands[seat][hand]
                count += first <= choice < stop
                choice += graph.widths[seat][hand]
        row += 1
    return count


def list_positions(graph: Graph, first: int, stop: int) -> tuple[Array, Array, Array]:
    """List the positions whose first choice is in `range(first, stop)`.

    Return some games, and for each position its row among them and the hand on turn.
    """
    room = (stop - first) // 2 + 2
    games = np.empty(room, GAME)
    rows, hands = np.empty((2, room), np.int64)
    count = _list_positions(graph, first, min(stop, graph.choices), games, rows, hands)
    return games, rows[:count], hands[:count]


@inline
def _first_choice(graph: Graph, table: Table, hand: int) -> int:
    """Return the number of the hand's first choice, or NOBODY if no deal leads there."""
    node, choice, logged = graph.nodes[0], 0, 0
    while logged < table.log_size:
        move, parent = logged_move(table, logged), node
        logged += 1
        passed = logged < table.log_size and table.log[logged] == PASS
        logged += passed
        for edge in graph.edges[parent.first_edge : parent.first_edge + parent.edges]:
            if edge.move == move and (graph.nodes[edge.child].turn == parent.turn) == passed:
                node, choice, move = graph.nodes[edge.child], choice + edge.choices_before, NOBODY
        if move != NOBODY:
            return NOBODY
    seat = node.turn
    for row in range(node.first_hand[seat], node.first_hand[seat] + node.hands[seat]):
        if graph.hands[seat][row] == hand:
            return choice
        choice += graph.widths[seat][row] * (graph.widths[seat][row] > 1)
    return NOBODY


@kernel
def look_up(
    graph: Graph, weights: Array, greedy: bool, views: Array, found: Array, chances: Array
) -> None:
    """Write each view's action probabilities, which are uniform where no deal leads to it."""
    for row in range(len(views)):
        table, hand = views[row].table, views[row].hand
        moves = legal_moves(table, hand)
        width = count_moves(moves)
        choice = _first_choice(graph, table, hand) if width > 1 else NOBODY
        found[:width] = 1 / width
        if choice != NOBODY:
            write_chances(weights[choice : choice + width], greedy, found)
        for place in range(width):
            move, moves = pop_move(moves)
            chances[row, action_of(table, move)] = found[place]
