"""Kernels that shuffle, deal and find a round's leader."""

import numpy as np

from dominoes_env.engine.sets import DOUBLES, MOST_TILES
from dominoes_env.engine.state import HIGHEST_DOUBLE, NOBODY, RANDOM_SEAT, WINNER, GameState, Table
from dominoes_env.engine.streams import random_below, seed_stream
from dominoes_env.engine.table import clear_table, note_opening_draw, opening_tile, seat_after
from dominoes_env.jit import helper, inline, local_copy, widen
from dominoes_env.rules import MOST_PLAYERS

_SHUFFLE = np.zeros(1, [("swaps", np.int8, MOST_TILES)])  # only ever copied, as room on the stack


@helper
def shuffle(game: GameState) -> None:
    """Order the deck from the seed and the match's and round's numbers alone."""
    rules, tiles, plan = game.table.rules, game.table.rules.tiles, local_copy(_SHUFFLE[0])
    count = tiles if rules.drawing else rules.players * rules.hand_size
    seed_stream(game.shuffler, game.seed, game.match, game.table.round)
    for place in range(count):  # a loop of its own, so that no swap waits for its number
        plan.swaps[place] = place + random_below(game.shuffler, tiles - place)
    for place in range(MOST_TILES):
        game.deck[place] = place
    for place in range(count):
        other = plan.swaps[place]
        game.deck[place], game.deck[other] = game.deck[other], game.deck[place]


@inline
def top_of_boneyard(game: GameState) -> int:
    """Return the next tile to be drawn, as a set."""
    return widen(1 << game.deck[game.table.rules.tiles - game.table.boneyard_size])


@helper
def deal(game: GameState, leader: int) -> None:
    """Start a round from the deck. `leader` is a seat, or HIGHEST_DOUBLE."""
    table = game.table
    rules = table.rules
    clear_table(table)
    for seat in range(MOST_PLAYERS):
        hand = 0
        for place in range(table.hand_sizes[seat]):
            hand |= 1 << game.deck[seat * rules.hand_size + place]
        game.hands[seat] = hand
    table.forced_opening = leader == HIGHEST_DOUBLE
    table.leader = table.turn = _find_leader(game) if table.forced_opening else leader


@helper
def _find_leader(game: GameState) -> int:
    """Return the seat that must open. In a drawing game, all draw until someone has a double."""
    table = game.table
    held = game.hands[0] | game.hands[1] | game.hands[2] | game.hands[3]
    while table.rules.drawing and not held & DOUBLES:
        for seat in range(min(table.rules.players, table.boneyard_size)):
            game.hands[seat] |= top_of_boneyard(game)
            held |= game.hands[seat]
            note_opening_draw(table, seat)
    tile = opening_tile(held)
    leader = 0
    while not game.hands[leader] >> tile & 1:
        leader += 1
    return leader


@inline
def first_leader(game: GameState) -> int:
    """Return who leads a match's first round. Call it after that round's shuffle."""
    rules = game.table.rules
    if game.table.round > 0:  # a match joined part-way has no earlier leader to go by
        return HIGHEST_DOUBLE
    if rules.first_leader == RANDOM_SEAT:
        return random_below(game.shuffler, rules.players)
    return HIGHEST_DOUBLE if rules.first_leader == HIGHEST_DOUBLE else 0


@inline
def next_leader(table: Table) -> int:
    """Return who leads after the round that has just ended."""
    if table.rules.next_leader == HIGHEST_DOUBLE:
        return HIGHEST_DOUBLE
    if table.rules.next_leader == WINNER and table.winning_seat != NOBODY:
        return widen(table.winning_seat)
    return seat_after(table, table.leader, 1)


@helper
def start_match(game: GameState, match: int) -> None:
    """Deal the first round of the seed's match of this number."""
    game.match, game.table.round = match, 0
    for side in range(MOST_PLAYERS):
        game.table.scores[side] = 0
    shuffle(game)
    deal(game, first_leader(game))


@helper
def start_next_round(game: GameState) -> None:
    """Deal the round after the one that has just ended."""
    leader = next_leader(game.table)
    game.table.round += 1
    shuffle(game)
    deal(game, leader)
