"""A run folder of each format still opens: its config, its policy and its checkpoint."""

import shutil
from pathlib import Path

import pytest

from dominoes_agents import load_agent
from dominoes_agents.learning import train
from dominoes_agents.learning.config import Config
from dominoes_agents.networks.pytorch.weights import read_checkpoint
from dominoes_env import ALL_TABLES, DominoesError, Game, Rules
from training_helpers import config_in

RUNS = [
    ("run-1", "draw-pairs", {"6-3": 0.33804, "1-0": 0.33162, "3-6": 0.33034}),
    (
        "run-2",
        "fives-2",
        {"1-3": 0.60384, "1-5@1-1": 0.13623, "1-5": 0.13475}
        | {"1-2@1-1": 0.06442, "1-3@1-1": 0.03078, "1-2": 0.02998},
    ),
    ("run-3-playouts", "express-2", {"4-5": 0.34384, "5-2": 0.32822, "5-4": 0.32794}),
    (
        "run-4",
        "fives-2",
        {"1-5": 0.16867, "1-3": 0.16863, "1-2@1-1": 0.1671}
        | {"1-2": 0.16596, "1-5@1-1": 0.16565, "1-3@1-1": 0.16399},
    ),
]
HERE = Path(__file__).parent


@pytest.mark.parametrize(("name", "table", "expected"), RUNS)
def test_the_policy_still_thinks_the_same(name, table, expected):
    """This fails if the meaning of any input has changed."""
    rules = ALL_TABLES[table]
    game = Game(rules, seed=2)
    for _ in range(9):
        game.play(game.legal_moves()[0])
    while len(game.legal_moves()) < 3:
        game.play(game.legal_moves()[0])
    values = load_agent(HERE / name, rules).move_values(game.view(game.current_player))
    assert {str(move): value for move, value in values.items()} == pytest.approx(expected, abs=2e-5)


@pytest.mark.parametrize(
    ("name", "table", "inputs", "options"),
    [
        ("run-1", "draw-pairs", "whole", {}),
        ("run-2", "fives-2", "suits", {"share": 0.5}),
        ("run-3-playouts", "express-2", "suits", {}),
        ("run-4", "express-2", "summary", {}),
    ],
)
def test_the_run_still_resumes(name, table, inputs, options, tmp_path):
    run = shutil.copytree(HERE / name, tmp_path / "run")
    config, rules = config_in(run / "config.toml")
    assert (config.inputs, config.hidden, config.algorithm_options) == (inputs, (4,), options)
    assert Rules.preset(**rules) == ALL_TABLES[table]
    steps = read_checkpoint(run / "checkpoint.safetensors")[0].steps
    longer = Config(**vars(config) | {"steps": steps + 1, "threads": None})
    learner = train(ALL_TABLES[table], longer, run, resume=True)
    assert learner.steps > steps
    assert [point["steps"] for point in learner.curve] == [0, steps, learner.steps]


def test_a_checkpoint_of_format_4_knows_the_tables_of_its_mix_without_its_folder(tmp_path):
    alone = shutil.copy(HERE / "run-4" / "policy.safetensors", tmp_path)
    with pytest.raises(DominoesError, match="mix of express-2, fives-2, not for draw-pairs"):
        load_agent(alone, "draw-pairs")
