"""One game at a time: the PettingZoo loop, and bare playouts."""

import random

import pettingzoo

import dominoes_env
from benchmarks.jobs import agent_iter_loop
from benchmarks.playouts import bare_playouts
from benchmarks.table import Table
from benchmarks.timing import Effort, Work, measure


def against_tic_tac_toe(effort: Effort) -> Table:
    table = Table(["table", "sampler", "decisions/s", "tic-tac-toe `env()`", "ratio"])
    for name in ("draw-2", "express-2"):
        for same_sampler in (False, True):
            envs = (
                dominoes_env.env(dominoes_env.TABLES[name]),
                pettingzoo.make("aec", "classic/tictactoe-v3"),
            )
            loops = (agent_iter_loop(env, same_sampler) for env in envs)
            ours, theirs = measure(effort, *loops, trials=21)
            sampler = "the same cheap one" if same_sampler else "`action_space.sample(mask)`"
            figures = ours.median, theirs.median, ours.times(theirs)
            table.add(f"`{name}`", sampler, *figures)
    return table


def _dominoes_playouts() -> Work:
    import dominoes

    rng = random.Random(0)

    def play_round() -> int:
        game, moves = dominoes.Game.new(), 0
        game.skinny_board()  # its faster board, which keeps only the ends
        while game.result is None:
            game.make_move(*rng.choice(game.valid_moves))
            moves += 1
        return moves

    return play_round


def playouts_against_dominoes(effort: Effort) -> Table:
    ours, theirs = measure(
        effort, bare_playouts(dominoes_env.TABLES["express-pairs"]), _dominoes_playouts()
    )
    table = Table(["table", "moves/s", "`dominoes` 6.1", "ratio"])
    table.add("`express-pairs`", ours.median, theirs.median, ours.times(theirs))
    return table
