"""Dominoes for reinforcement learning: the rules, a single game, and environments."""

from typing import get_args

import pettingzoo

from dominoes_env.engine.batch import Batch
from dominoes_env.envs.aec import DominoesEnv, env, raw_env
from dominoes_env.envs.parallel import DominoesParallelEnv, parallel_env
from dominoes_env.envs.vector import VectorEnv
from dominoes_env.errors import DominoesError, IllegalMoveError
from dominoes_env.house_rules import random_rules
from dominoes_env.jit import Array
from dominoes_env.match.datasets import Decisions, decisions
from dominoes_env.match.game import Game
from dominoes_env.match.observation import ENV_VERSION, Layout
from dominoes_env.match.position_input import build_view
from dominoes_env.match.records import read_records, write_records
from dominoes_env.match.rounds import Award, Round
from dominoes_env.match.sampler import holder_chances, sample_games
from dominoes_env.match.view import View, Views
from dominoes_env.render.notebook import register_drawers
from dominoes_env.rules import ALL_TABLES, SOLVED_TABLES, TABLES, Rules, Variant, find_table
from dominoes_env.tiles import Event, Move, MoveOnDouble, Tile

__all__ = [
    "ALL_TABLES",
    "ENV_VERSION",
    "SOLVED_TABLES",
    "TABLES",
    "Array",
    "Award",
    "Batch",
    "Decisions",
    "DominoesEnv",
    "DominoesError",
    "DominoesParallelEnv",
    "Event",
    "Game",
    "IllegalMoveError",
    "Layout",
    "Move",
    "MoveOnDouble",
    "Round",
    "Rules",
    "Tile",
    "VectorEnv",
    "View",
    "Views",
    "build_view",
    "decisions",
    "env",
    "find_table",
    "holder_chances",
    "parallel_env",
    "random_rules",
    "raw_env",
    "read_records",
    "sample_games",
    "write_records",
]

register_drawers()

for _variant in get_args(Variant):
    _id, _keywords = f"dominoes/{_variant}-v{ENV_VERSION}", {"variant": _variant}
    pettingzoo.register("aec", _id, entry_point="dominoes_env:env", kwargs=_keywords)
    pettingzoo.register("parallel", _id, entry_point="dominoes_env:parallel_env", kwargs=_keywords)
