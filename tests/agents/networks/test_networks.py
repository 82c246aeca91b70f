"""The networks' inputs, and the shipped agents."""

import re
import typing
from pathlib import Path

import numpy as np
import pytest

import dominoes_env
from dominoes_agents import load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.learning.config import Inputs
from dominoes_agents.learning.config_file import find_config
from dominoes_agents.networks import critic
from dominoes_agents.networks.pytorch.move_encoder import MoveEncoder
from dominoes_agents.networks.pytorch.weights import read_checkpoint
from dominoes_agents.networks.shipped import WEIGHTS
from dominoes_env import ALL_TABLES, TABLES, DominoesError, Game, Rules, VectorEnv, sample_games
from helpers import dealt, house_rules, on_every_table, play, play_randomly
from training_helpers import config_in

MAIN_TABLES = ["draw-2", "express-2", "express-pairs"]


def mid_game(rules, steps=5):
    envs = VectorEnv(rules, 16, 0)
    batch = envs.reset()
    for _ in range(steps):
        batch = envs.step(envs.sample_actions())
    return envs, batch


@pytest.mark.parametrize("rules", [*ALL_TABLES.values(), *map(house_rules, range(9))], ids=str)
def test_every_feature_is_written_and_none_past_its_row(rules, monkeypatch):
    envs, batch = mid_game(rules)
    buffers = []

    def guarded(shape, dtype):
        buffers.append(np.full((shape[0] + 1, shape[1]), np.nan, dtype))
        return buffers[-1][:-1]

    monkeypatch.setattr(np, "empty", guarded)
    for inputs in typing.get_args(Inputs):
        MoveEncoder(rules, inputs)(batch.observation, batch.action_mask)
    for sight in ("seat", "hands"):
        critic.CriticEncoder(rules, sight)(envs.games, np.arange(16))
    assert len(buffers) == 5
    for rows in buffers:
        assert np.isfinite(rows[:-1]).all()
        assert np.isnan(rows[-1]).all()


def test_swapping_two_suits_changes_only_the_features_about_pips():
    def rows(*texts):
        game = play(dealt("express", *texts[:2], leader=0), texts[2])
        seen = game.view(0).observe()
        make = MoveEncoder(game.rules, "whole")
        return make(seen["observation"][None], seen["action_mask"][None])

    [before] = rows("6-6 5-1 5-5 5-0", "6-1 2-2 3-3 4-4", "6-6 6-1")
    [after] = rows("5-5 6-1 6-6 6-0", "5-1 2-2 3-3 4-4", "5-5 5-1")
    # The two suits' own pips, and the pips shed, kept, in the lead, and in the lead if blocked.
    assert (before != after).sum() == 6


def test_columns_hold_what_their_names_say():
    game = play(dealt("fives", "5-5 4-1 4-4 3-0", "5-4 5-0 6-6 6-1", leader=0), "5-5 5-4")
    view, encoder = game.view(0), MoveEncoder(game.rules, "whole")
    [plain_four, double_four] = encoder(*view.as_batch().observe()).tolist()
    assert list(map(str, view.legal_moves())) == ["4-1", "4-4"]
    expected = {
        "points": 0,
        "count": 18 / 8 - 1,
        "count_remainder[3]": 1,
        "double_ends[0]": 0.5,
        "is_double": 1,
        "tiles_kept": 2 / 3 - 1,
        "we_lead": 1,
        "hand_size[1]": 0,
        "leads[1]": 0,
        "score[0]": 4 / 50 - 1,
        "suit_pips[0]": 4 / 3 - 1,
        "suit_pips[1]": 5 / 3 - 1,
        "ends[1]": 1.5,
        "laid[0, 1]": 0.5,
        "left_open[1, 0]": 1,
        "spinner[1]": 1,
        "double_laid[1, 0]": 1,
        "tile_laid[1][0, 1]": 1,
        "tile_laid[0][0, 1]": 0,
    }
    named = dict(zip(encoder.columns, double_four, strict=True))
    assert {name: named[name] for name in expected} == pytest.approx(expected)
    assert dict(zip(encoder.columns, plain_four, strict=True))["count"] == 11 / 8 - 1


def test_the_docs_explain_every_column():
    page = (Path(__file__).parents[3] / "docs/reference/encoder.md").read_text(encoding="utf-8")
    documented = re.findall(r"`(\w+)(?:\[[^`]*)?`", "".join(re.findall(r"^\|[^|]*", page, re.M)))
    columns = MoveEncoder(ALL_TABLES["fives-pairs"], "whole").columns
    assert len(set(columns)) == len(columns)
    assert documented == list(dict.fromkeys(name.split("[")[0] for name in columns))


def test_the_seat_critic_sees_no_hidden_tile_and_the_other_does():
    game = play_randomly(Game(TABLES["draw-3"], 0), moves=4)
    [twin] = sample_games(game.view(game.current_player), seed=0)
    for sight, same in (("seat", True), ("hands", False)):
        rows = [
            critic.CriticEncoder(one.rules, sight)(one.records, np.arange(1))
            for one in (game, twin)
        ]
        assert np.array_equal(*rows) == same


@on_every_table
def test_shipped_ppo_beats_counter(rules):
    assert run_arena(["ppo", "counter"], rules, 1200).results[0].verdict == "stronger"


@pytest.mark.parametrize("table", MAIN_TABLES)
def test_shipped_dmc_beats_counter(table):
    assert run_arena(["dmc", "counter"], TABLES[table], 800).results[0].verdict == "stronger"


def test_shipped_weights_are_small_and_come_with_their_configs():
    paths = list(WEIGHTS.glob("*.safetensors"))
    assert len(paths) == len(ALL_TABLES) + len(MAIN_TABLES) + 3
    assert sum(path.stat().st_size for path in paths) < 10_000_000
    for path in paths:
        config, rules = config_in(find_config(path.stem))
        header = read_checkpoint(path)[0]
        assert Rules.preset(**rules).to_dict() == header.rules
        assert (config.algorithm, config.hidden) == (header.algorithm, header.hidden)
        processes = 2 if path.stem == "generalist" else 1
        assert 0 <= header.steps - config.steps < processes * config.num_envs * config.rollout_steps


@pytest.mark.parametrize("history", [False, True])
def test_a_policy_plays_a_plain_pettingzoo_loop_as_it_does_from_views(history):
    env = dominoes_env.raw_env("express", 4, True, episode="round", history=history)
    policy = load_agent("ppo", env.rules)
    env.reset(seed=0)
    for _ in env.agent_iter():
        seen, _, terminated, _, _ = env.last()
        action = None if terminated else policy(seen["observation"], seen["action_mask"])
        if action is not None:
            assert env.rules.move_of(action) == policy.choose(
                env.game.view(env.game.current_player)
            )
        env.step(action)
    assert env.game.is_over


def test_a_policy_refuses_another_tables_observation():
    _, batch = mid_game(TABLES["draw-3"])
    with pytest.raises(DominoesError, match="draw-2 has observations of size 158"):
        load_agent("ppo", TABLES["draw-2"])(batch.observation, batch.action_mask)
