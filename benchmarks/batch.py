"""`VectorEnv` beside OpenSpiel and Pgx: random legal play, with observation and mask.

Every section times the default, `copy=True`, unless its heading names another mode.
"""

import itertools
import os
import random
from typing import Any

from benchmarks.jobs import GAMES, random_play
from benchmarks.table import Table
from benchmarks.timing import Effort, Work, measure
from dominoes_env import ALL_TABLES, TABLES


def cost_of_copies(effort: Effort) -> Table:
    """On one thread."""
    table = Table(["table", "games", "decisions/s, `copy=True`", "`copy=False`", "ratio"])
    sizes = [16, GAMES] if effort.quick else [16, 256, GAMES, 16_384, 65_536]
    for name, games in itertools.product(("express-2", "draw-4", "cuban-pairs"), sizes):
        works = (random_play(name, games, threads=1, copy=copy) for copy in (True, False))
        kept, overwritten = measure(effort, *works, trials=15, seconds=0.03)
        table.add(
            f"`{name}`", f"{games:,}", kept.median, overwritten.median, kept.times(overwritten)
        )
    return table


def _open_spiel_play() -> Work:
    import pyspiel
    from open_spiel.python.games import block_dominoes  # noqa: F401 (registers the game)

    game, rng = pyspiel.load_game("python_block_dominoes"), random.Random(0)

    def play_round() -> int:
        state, decisions = game.new_initial_state(), 0
        while state.is_chance_node():
            state.apply_action(rng.choice(state.chance_outcomes())[0])
        while not state.is_terminal():
            state.information_state_tensor()
            mask = state.legal_actions_mask()
            state.apply_action(rng.choice(list(itertools.compress(range(len(mask)), mask))))
            decisions += 1
        return decisions

    return play_round


def against_open_spiel(effort: Effort) -> Table:
    ours, theirs = measure(effort, random_play(), _open_spiel_play())
    table = Table(["table", "decisions/s, `copy=True`", "`python_block_dominoes`", "ratio"])
    table.add("`express-2`", ours.median, theirs.median, ours.times(theirs))
    return table


def pgx_play(name: str = "tic_tac_toe", games: int = GAMES, platform: str = "cpu") -> Work:
    os.environ["JAX_PLATFORMS"] = platform
    import jax
    import pgx
    from pgx.experimental import act_randomly, auto_reset

    env = pgx.make(name)
    step_all = jax.vmap(auto_reset(env.step, env.init))

    @jax.jit
    def advance(state: Any, key: Any) -> tuple[Any, Any]:
        key, for_actions, for_resets = jax.random.split(key, 3)
        actions = act_randomly(for_actions, state.legal_action_mask)
        return step_all(state, actions, jax.random.split(for_resets, games)), key

    key = jax.random.PRNGKey(0)
    carried = jax.jit(jax.vmap(env.init))(jax.random.split(key, games)), key

    def steps() -> int:
        nonlocal carried
        for _ in range(8):  # lets JAX dispatch one step while it computes another
            carried = advance(*carried)
        carried[0].observation.block_until_ready()
        return 8 * games

    return steps


def against_pgx(effort: Effort) -> Table:
    peer = pgx_play()
    table = Table(["table", "decisions/s, `copy=True`", "Pgx tic-tac-toe", "ratio"])
    for name in TABLES:
        ours, theirs = measure(effort, random_play(name), peer, trials=15)
        table.add(f"`{name}`", ours.median, theirs.median, ours.times(theirs))
    return table


def against_draw(effort: Effort) -> Table:
    table = Table(["table", "decisions/s, `copy=True`", "`draw-2`", "ratio"])
    for name in ALL_TABLES:
        if name in TABLES:
            continue
        ours, draw = measure(effort, random_play(name), random_play("draw-2"), trials=15)
        table.add(f"`{name}`", ours.median, draw.median, ours.times(draw))
    return table
