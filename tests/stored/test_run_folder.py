"""A run folder in format 1 still opens: its config, its policy and its checkpoint."""

import shutil
from pathlib import Path

import pytest

from dominoes_agents import load_agent
from dominoes_agents.learning import train
from dominoes_agents.learning.checkpoints import read_checkpoint
from dominoes_agents.learning.config import make_config, read_config
from dominoes_env import TABLES, Game, Rules

RUN = Path(__file__).parent / "run-1"
RULES = TABLES["draw-pairs"]


def test_the_policy_still_thinks_the_same():
    """It takes every input, so this fails if the meaning of any has changed."""
    game = Game(RULES, seed=2)
    for _ in range(9):
        game.play(game.legal_moves()[0])
    while len(game.legal_moves()) < 3:
        game.play(game.legal_moves()[0])
    values = load_agent(RUN, RULES).move_values(game.view(game.current_player))
    expected = {"6-3": 0.33804, "1-0": 0.33162, "3-6": 0.33034}
    assert {str(move): value for move, value in values.items()} == pytest.approx(expected, abs=2e-5)


def test_the_run_still_resumes(tmp_path):
    run = shutil.copytree(RUN, tmp_path / "run")
    config, rules = read_config(run / "config.toml")
    assert (config.inputs, config.hidden, Rules.preset(**rules)) == ("whole", (4,), RULES)
    steps = read_checkpoint(run / "checkpoint.safetensors")[0].steps
    longer = make_config(**vars(config) | {"steps": steps + 1, "threads": None})
    learner = train(RULES, longer, run, resume=True)
    assert learner.steps > steps
    assert [point["steps"] for point in learner.curve] == [0, steps, learner.steps]
