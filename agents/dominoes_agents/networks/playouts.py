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
from dominoes_env.jit.devices import Buffer, Cores, Device
from dominoes_env.match.observation import Layout, layout_of

GAMES_AT_ONCE = 8192
"""This many playouts stay in the cache, and still hide the cost of each call."""
GAMES_A_THREAD = 500
_HASH_MULTIPLIER = 0x2545F4914F6CDD1D  # any large odd number
_HASH_SLOTS = 1024  # a power of two

_ONE_CORE = Cores()

Choose = Callable[[Buffer, Buffer, Buffer], Buffer]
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


def observe_games(
    layout: Layout, games: Buffer, rows: Buffer, device: Device
) -> tuple[Buffer, Buffer]:
    """Return the int8 observation and mask of the seat on turn in each of `games[rows]`."""
    observations = device.empty((len(rows), layout.size), np.int8, by_column=True)
    masks = device.empty((len(rows), layout.rules.num_actions), np.int8, by_column=True)
    launch = device.launcher(_observe, len(rows), GAMES_A_THREAD)
    launch(games, rows, layout.offsets, observations, masks)
    return observations, masks


def best_actions(
    policy: Policy, games: Array, rows: Array, *, merge_repeats: bool = False
) -> Array:
    """Return the policy's best action for the seat on turn in each of `games[rows]`.

    `merge_repeats` asks the policy about equal observations only once. That pays in a search,
    where the searcher's own hand is the same in every playout.
    """
    observations, masks = observe_games(
        layout_of(policy.rules, policy.history), games, rows, _ONE_CORE
    )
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


def _play_in_step(
    games: Buffer, actions: Buffer, choose: Choose, choices: float, device: Device
) -> Buffer:
    """Take `actions`, then those of `choose` until the rounds end, and return the first movers.

    After that many `choices`, a game is cut off as soon as its first mover's side has a choice.
    """
    rows = device.arange(len(games))
    movers = device.empty(len(games), np.int64)
    movers[:] = games["table"]["turn"]
    for made in itertools.count():
        taken, going = device.empty(len(rows), np.int64), device.empty(len(rows), np.bool_)
        taken[:] = actions
        launch = device.launcher(_play_to_a_choice, len(rows), GAMES_A_THREAD)
        launch(games, rows, taken, movers, made >= choices, going)
        rows = rows[device.nonzero(going)]
        if not len(rows):
            break
        actions = choose(games, rows, movers[rows])
    return movers


def playout_values(
    games: Buffer,
    actions: Buffer,
    choose: Choose,
    earned: Callable[[Buffer], Buffer],
    critic: Callable[[Buffer, Buffer], Buffer] | None = None,
    choices: float = math.inf,
    device: Device = _ONE_CORE,
) -> Buffer:
    """Play each game on from its action, in place, and return its value to the seat that took it.

    The value is that seat's entry in `earned(games)`, which is shaped (games, players). With a
    `critic`, a playout is cut off after about that many `choices`, and `critic(games, rows)` is
    added for the rest of the round. It values the side on turn, which at a cut is the mover's.
    """
    movers = _play_in_step(games, actions, choose, choices if critic else math.inf, device)
    values = earned(games)[device.arange(len(games)), movers]
    cut = device.nonzero(games["table"]["end"] == RUNNING)
    if critic and len(cut):
        values[cut] += critic(games, cut)
    return values
