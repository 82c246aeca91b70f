"""Playouts: many games are played on in step, so that a network decides for all at once."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from dominoes_agents.networks.policy import Policy
from dominoes_env import Array
from dominoes_env.engine import (
    RUNNING,
    laid_tiles,
    move_of,
    observe,
    play,
    play_forced_moves,
    side_of,
)
from dominoes_env.jit import for_each_row, kernel
from dominoes_env.match.observation import layout_of

GAMES_AT_ONCE = 8192
"""This many playouts stay in the cache, and still hide the cost of each call."""
GAMES_A_THREAD = 500
_HASH_MULTIPLIER = 0x2545F4914F6CDD1D  # any large odd number
_HASH_SLOTS = 1024  # a power of two

Choose = Callable[[Array, Array, Array], Array]
"""Takes games, the rows that wait for a move, and those rows' first movers. Returns actions."""


@for_each_row
def _observe(
    index: int, games: Array, rows: Array, offsets: Array, observations: Array, masks: Array
) -> None:
    game = games[rows[index]]
    observe(game, game.table.turn, offsets[0], observations[index], masks[index])


@kernel
def _merge_repeats(
    games: Array, rows: Array, observations: Array, masks: Array, slots: Array, places: Array
) -> int:
    """Move the distinct observations to the front, note each row's place, and return how many.

    A repeat is missed, which is harmless, if another observation took its hash slot in between.
    """
    kept = 0
    for index in range(len(rows)):
        game = games[rows[index]]
        key = game.hands[game.table.turn] * _HASH_MULTIPLIER + laid_tiles(game.table)
        key = (key * _HASH_MULTIPLIER + game.table.open_suits) * _HASH_MULTIPLIER
        slot = (key >> 32) & (len(slots) - 1)
        twin, differences = slots[slot], 0
        for entry in range(observations.shape[1]):
            differences |= observations[twin, entry] ^ observations[index, entry]
        if differences or twin >= kept:
            for entry in range(observations.shape[1]):
                observations[kept, entry] = observations[index, entry]
            for action in range(masks.shape[1]):
                masks[kept, action] = masks[index, action]
            slots[slot] = kept
            kept += 1
        places[index] = slots[slot]
    return kept


def best_actions(
    policy: Policy, games: Array, rows: Array, threads: int = 1, *, merge_repeats: bool = False
) -> Array:
    """Return the policy's best action for the seat on turn in each of `games[rows]`.

    `merge_repeats` asks the policy about equal observations only once. That pays in a search,
    where the searcher's own hand is the same in every playout.
    """
    layout = layout_of(policy.rules, policy.history)
    observations = np.empty((len(rows), layout.size), np.int8)
    masks = np.empty((len(rows), policy.rules.num_actions), np.int8)
    threads = min(threads, len(rows) // GAMES_A_THREAD)
    _observe(len(rows), threads, games, rows, layout.offsets, observations, masks)
    if not merge_repeats:
        return policy.best(observations, masks.view(bool))
    slots, places = np.zeros(_HASH_SLOTS, np.int64), np.empty_like(rows)
    kept = _merge_repeats(games, rows, observations, masks, slots, places)
    return np.asarray(policy.best(observations[:kept], masks[:kept].view(bool))[places])


@for_each_row
def _play_to_a_choice(
    index: int, games: Array, rows: Array, actions: Array, movers: Array, cut: bool, going: Array
) -> None:
    game = games[rows[index]]
    play(game, move_of(game.table, actions[index]))
    play_forced_moves(game)
    is_own = side_of(game.table, game.table.turn) == side_of(game.table, movers[rows[index]])
    going[index] = game.table.end == RUNNING and not (cut and is_own)


def play_in_step(
    games: Array, actions: Array, choose: Choose, choices: float = math.inf, threads: int = 1
) -> Array:
    """Take `actions`, then those of `choose` until the rounds end, and return the first movers.

    After that many `choices`, a game is cut off as soon as its first mover's side has a choice.
    """
    rows = np.arange(len(games))
    movers = games["table"]["turn"].astype(np.int64)
    for made in itertools.count():
        going = np.empty(len(rows), bool)
        used_threads = min(threads, len(rows) // GAMES_A_THREAD)
        taken = np.ascontiguousarray(actions, np.int64)
        may_cut = made >= choices
        _play_to_a_choice(len(rows), used_threads, games, rows, taken, movers, may_cut, going)
        rows = rows[going]
        if not len(rows):
            break
        actions = choose(games, rows, movers[rows])
    return movers


def playout_values(
    games: Array,
    actions: Array,
    choose: Choose,
    earned: Callable[[Array], Array],
    critic: Callable[[Array, Array], Array] | None = None,
    choices: float = math.inf,
    threads: int = 1,
) -> Array:
    """Play each game on from its action, in place, and return its value to the seat that took it.

    The value is that seat's entry in `earned(games)`, which is shaped (games, players). With a
    `critic`, a playout is cut off after about that many `choices`, and `critic(games, rows)` is
    added for the rest of the round. It values the side on turn, which at a cut is the mover's.
    """
    movers = play_in_step(games, actions, choose, choices if critic else math.inf, threads)
    values: Array = earned(games)[np.arange(len(games)), movers]
    cut = np.flatnonzero(games["table"]["end"] == RUNNING)
    if critic and len(cut):
        values[cut] += critic(games, cut)
    return values
