"""Kernels that sample deals of the hidden tiles that fit a seat's view.

All that the table has shown limits which tiles can lie at each place of the deck. A fitting deal is
then a perfect matching of places to tiles. One is found by augmenting paths, and a Markov chain
walks on from it. The chain's steps are symmetric and reach every matching, so in the long run all
are equally likely.
"""

from typing import Any, TypeAlias

import numpy as np

from dominoes_env.engine.replay import replay_event, rewind_table
from dominoes_env.engine.sets import DOUBLES, EITHER_HALF_IN, MOST_TILES, OPENING_RANK, tile_set_of
from dominoes_env.engine.state import DRAW, HIDDEN, NOBODY, TABLE, GameState, ViewState
from dominoes_env.engine.streams import STREAM, random_below, seed_stream
from dominoes_env.engine.table import laid_tiles, opening_tile
from dominoes_env.jit import Array, helper, inline, kernel, lowest_bit, widen
from dominoes_env.rules import MOST_PLAYERS

FIRST_SWEEPS = 64
"""How long the chain runs before its first deal is used."""
_LONGEST_CYCLE = 4 * MOST_TILES
_MOST_MISSES = 5000

DEALER = np.dtype(
    [
        ("stream", STREAM),
        ("fits", np.int64, MOST_TILES),  # by place: the tiles that can lie there
        ("if_held", np.int64, MOST_TILES),  # by place: the same, for a tile not yet laid
        ("replay", TABLE),
        ("takers", np.int8, MOST_TILES),  # by place: the seat that took it, or NOBODY
        ("deck", np.int8, MOST_TILES),
        ("place_of", np.int8, MOST_TILES),  # by tile
        ("wanted_by", np.int8, MOST_TILES),  # by tile, while searching for a path
        ("loose", np.int8, MOST_TILES),  # the places with more than one candidate
        ("loose_count", np.int8),
        ("prepared", np.bool_),  # whether any deal fits
        ("trail", np.int8, _LONGEST_CYCLE + 1),
    ],
    align=True,
)
Dealer: TypeAlias = Any


@helper
def _trace_opening(dealer: Dealer, view: ViewState) -> int:
    """Note the places taken before the first move, and return how many they are."""
    table = view.table
    rules = table.rules
    allowed = (1 << rules.tiles) - 1
    if table.forced_opening and (table.log_size > 0 or view.seat == table.leader):
        opener = opening_tile(tile_set_of(table.log[0]) if table.log_size else view.hand)
        for tile in range(rules.tiles):
            allowed &= ~(widen(OPENING_RANK[tile] > OPENING_RANK[opener]) << tile)
    dealt = rules.players * rules.hand_size
    last_lap = dealt + (table.opening_draws - 1) // rules.players * rules.players
    for place in range(rules.tiles):
        dealer.fits[place] = 0
        if place < dealt + table.opening_draws:
            seat = place // rules.hand_size if place < dealt else (place - dealt) % rules.players
            no_double = table.opening_draws > 0 and place < last_lap
            dealer.takers[place] = seat
            dealer.if_held[place] = allowed & ~DOUBLES if no_double else allowed
        else:
            dealer.takers[place], dealer.if_held[place] = NOBODY, -1
    return widen(dealt + table.opening_draws)


@helper
def _trace_round(dealer: Dealer, view: ViewState) -> None:
    """Work out from the log which seat took each place, and which tiles can lie there."""
    table = view.table
    taken = _trace_opening(dealer, view)
    dealer.replay = table
    rewind_table(dealer.replay)
    for index in range(table.log_size):
        seat, entry = dealer.replay.turn, widen(table.log[index])
        fitting = EITHER_HALF_IN[dealer.replay.open_suits]
        for place in range(taken):
            if dealer.takers[place] == seat and entry >= DRAW:
                dealer.if_held[place] &= ~fitting
            elif dealer.takers[place] == seat:
                dealer.fits[place] |= dealer.if_held[place] & tile_set_of(entry)
        if entry == DRAW:
            dealer.takers[taken] = seat
            # A seat that stops drawing has found a tile that fits.
            if index + 1 == table.log_size or table.log[index + 1] < DRAW:
                dealer.if_held[taken] = fitting
            taken += 1
        replay_event(dealer.replay, table)
    unseen = (1 << table.rules.tiles) - 1 & ~view.hand & ~laid_tiles(table)
    for place in range(table.rules.tiles):
        dealer.fits[place] |= dealer.if_held[place] & unseen
        if view.deck[place] != HIDDEN:
            dealer.fits[place] = 1 << view.deck[place]


@helper
def _fill_place(dealer: Dealer, place: int) -> bool:
    """Give an empty place a tile, by moving others along the shortest chain that frees one."""
    reached, head, tail = 0, 0, 1
    dealer.trail[0] = place
    while head < tail:
        asking = dealer.trail[head]
        head += 1
        while dealer.fits[asking] & ~reached:
            tile = lowest_bit(dealer.fits[asking] & ~reached)
            reached |= 1 << tile
            dealer.wanted_by[tile] = asking
            if dealer.place_of[tile] != NOBODY:
                dealer.trail[tail] = dealer.place_of[tile]
                tail += 1
                continue
            while tile != HIDDEN:
                receiver = dealer.wanted_by[tile]
                dealer.place_of[tile] = receiver
                dealer.deck[receiver], tile = tile, dealer.deck[receiver]
            return True
    return False


@helper
def prepare(dealer: Dealer, view: ViewState, seed: int, number: int, sweeps: int) -> None:
    """Find a first deal that fits the view of a running round, if any does, and mix it."""
    seed_stream(dealer.stream, seed, number, 0)
    _trace_round(dealer, view)
    for place in range(MOST_TILES):
        known = place >= view.table.rules.tiles
        dealer.deck[place], dealer.place_of[place] = place if known else HIDDEN, NOBODY
    dealer.loose_count, dealer.prepared = 0, False
    for place in range(view.table.rules.tiles):
        if not _fill_place(dealer, place):
            return
        if dealer.fits[place] & (dealer.fits[place] - 1):
            dealer.loose[dealer.loose_count] = place
            dealer.loose_count += 1
    dealer.prepared = True
    mix(dealer, sweeps)


@inline
def _random_place(dealer: Dealer) -> int:
    return widen(dealer.loose[random_below(dealer.stream, dealer.loose_count)])


@inline
def _rotate_cycle(dealer: Dealer) -> None:
    """Lift a tile, and move others into the gap until the lifted one fits there."""
    deck, fits = dealer.deck, dealer.fits
    gap, length = _random_place(dealer), 0
    lifted = deck[gap]
    for _ in range(_LONGEST_CYCLE):
        source = _random_place(dealer)
        if source != gap and fits[gap] >> deck[source] & 1:
            dealer.trail[length] = gap
            deck[gap], gap, length = deck[source], source, length + 1
        if fits[gap] >> lifted & 1:
            deck[gap] = lifted
            return
    for step in range(length - 1, -1, -1):
        deck[gap], gap = deck[dealer.trail[step]], dealer.trail[step]
    deck[gap] = lifted


@helper
def mix(dealer: Dealer, sweeps: int) -> None:
    """Walk on to another fitting deal, by `sweeps` steps for each hidden tile."""
    for _ in range(sweeps * dealer.loose_count):
        _rotate_cycle(dealer)


@helper
def write_game(dealer: Dealer, view: ViewState, game: GameState) -> None:
    """Make `game` the view's position under the dealer's current deal."""
    game.table = view.table
    for seat in range(MOST_PLAYERS):
        game.hands[seat] = 0
    for place in range(MOST_TILES):
        game.deck[place] = dealer.deck[place]
    for place in range(view.table.rules.tiles - view.table.boneyard_size):
        seat = dealer.takers[place]
        game.hands[seat] |= 1 << dealer.deck[place] & ~view.table.laid[seat]


@helper
def _explains_turn(game: GameState, seat: int) -> bool:
    """Return whether the seat on turn would be on turn under this deal.

    For a seat other than the viewer's, that depends on its whole hand and not on any one place.
    """
    table = game.table
    hand = game.hands[table.turn]
    if table.open_suits:  # a typed position may be one in which its own seat must draw or pass
        return bool(table.turn == seat or hand & EITHER_HALF_IN[table.open_suits])
    if not table.forced_opening:
        return True
    opener = 1 << opening_tile(game.hands[0] | game.hands[1] | game.hands[2] | game.hands[3])
    return bool(hand & opener & (DOUBLES if table.rules.drawing else -1))


@helper
def next_deal(dealer: Dealer, view: ViewState, sweeps: int, game: GameState) -> bool:
    """Walk on to a deal that also explains whose turn it is, and report whether one was found."""
    for _ in range(_MOST_MISSES + 1):
        mix(dealer, sweeps)
        write_game(dealer, view, game)
        if _explains_turn(game, view.seat):
            return True
    return False


@kernel
def sample_games(
    views: Array, row: int, seed: int, sweeps: int, dealers: Array, games: Array
) -> bool:
    """Fill `games` with a view's next deals, or report that none fits. A new dealer is zeroed."""
    view, dealer = views[row], dealers[0]
    if not dealer.prepared:
        prepare(dealer, view, seed, row, FIRST_SWEEPS)
    filled = 0
    while dealer.prepared and filled < len(games):
        if not next_deal(dealer, view, sweeps, games[filled]):
            break
        filled += 1
    return filled == len(games)
