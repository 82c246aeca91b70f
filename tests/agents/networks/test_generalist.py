"""The shipped network that plays any rules."""

from pathlib import Path

import numpy as np
import pytest

from dominoes_agents import load_agent
from dominoes_agents.arena import run_arena
from dominoes_agents.learning import train
from dominoes_agents.networks.checkpoints import open_checkpoint
from dominoes_agents.networks.shipped import GENERALIST
from dominoes_env import ALL_TABLES, Game, VectorEnv, random_rules
from helpers import house_rules, play_randomly
from training_helpers import small

pytestmark = pytest.mark.usefixtures("folder")
EXPRESS = ALL_TABLES["express-2"]


@pytest.mark.parametrize(
    "rules",
    ["express-2", "fives-3", "latin-pairs", "british-2", "dominican-pairs", random_rules(1)],
    ids=str,
)
def test_it_beats_counter(rules):
    standings = run_arena(["generalist", "counter"], rules, 1200)
    assert (standings.results[0].verdict, standings.trained_for) == ("stronger", {})


@pytest.mark.parametrize("name", ["Generalist,greedy=false", "champion@4,greedy=false"])
def test_it_values_every_legal_move_under_any_rules(name):
    for seed in range(12):
        game = Game(house_rules(seed), seed=seed)
        view = game.view(game.current_player)
        values = load_agent(name, game.rules, seed).move_values(view)
        assert set(values) == set(view.legal_moves())
        assert np.isfinite(list(values.values())).all()


def test_it_starts_a_run_at_any_table():
    rules = ALL_TABLES["fives-2"].replace(max_pip=8)
    train(rules, small(start_from="generalist", steps=1, learning_rate=1e-9), "run")
    envs = VectorEnv(rules, 16, seed=0)
    envs.reset()
    tuned, shipped = (load_agent(name, rules) for name in ("run", "generalist"))
    np.testing.assert_allclose(
        tuned.network_scores(envs.views()), shipped.network_scores(envs.views()), atol=1e-3
    )


def test_a_folder_of_that_name_is_given_as_a_path():
    train(EXPRESS, small(steps=1), "generalist")
    assert load_agent("generalist", EXPRESS).files == (GENERALIST,)
    for path in ("./generalist", Path("generalist")):
        assert load_agent(path, EXPRESS).files == (Path("generalist/policy.safetensors"),)


@pytest.mark.parametrize("name", ["generalist", "generalist,greedy=false"])
@pytest.mark.parametrize("table", ["fives-2", "fives-3", "fives-pairs"])
def test_it_never_passes_up_a_count_that_wins_the_match(name, table):
    rules, chances = ALL_TABLES[table], 0
    agent, scores = load_agent(name, rules, 0), [rules.target - 5] * rules.num_sides
    for seed in range(300):
        game = play_randomly(Game(rules, seed, scores=scores), moves=seed % 3)
        view = game.view(game.current_player)
        points = view.move_points()
        if any(points.values()) and not all(points.values()):
            assert points[agent.choose(view)]
            chances += 1
    assert chances > 50


def test_it_knows_how_a_block_is_paid():
    scores = []
    for block_points in ("pips", "difference"):
        envs = VectorEnv(EXPRESS.replace(block_points=block_points), 16, seed=0)
        envs.reset()
        scores.append(load_agent("generalist", envs.rules).network_scores(envs.views()))
    assert np.abs(scores[0] - scores[1]).max() > 0.01


def test_it_is_small():
    assert GENERALIST.stat().st_size < 3_000_000


@pytest.mark.parametrize(("reward", "is_taken"), [(None, True), ("points", False)])
def test_a_run_starts_from_its_critic_if_that_values_the_same(reward, is_taken):
    shape = {"mix": ("all", "draw-2,block_points=difference"), "critic_hidden": (128, 128)}
    config = small(start_from="generalist", steps=1, learning_rate=1e-9, reward=reward, **shape)
    own = train(EXPRESS, config, "run").critic[0].weight.detach()
    shipped = open_checkpoint(GENERALIST).arrays("critic")["0.weight"]
    assert np.allclose(own, shipped, atol=1e-5) == is_taken


@pytest.mark.parametrize("table", ["draw-2", "fives-pairs", "cuban-pairs"])
def test_its_move_is_the_one_with_the_highest_score(table):
    envs = VectorEnv(ALL_TABLES[table], 2500, seed=0)  # more than one part, on several threads
    envs.reset()
    for _ in range(9):
        envs.step(envs.sample_actions())
    agent, views = load_agent("generalist", envs.rules), envs.views()
    assert (agent.act(views) == agent.network_scores(views).argmax(axis=1)).all()
