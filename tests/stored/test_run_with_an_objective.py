"""A run folder of format 3 still opens: an objective, partners, and a mix with a later rule."""

import shutil
from pathlib import Path

import pytest

from dominoes_agents import load_agent
from dominoes_agents.learning import train
from dominoes_agents.learning.config import Config
from dominoes_env import ALL_TABLES, DominoesError, Game, Rules
from training_helpers import config_in

RUN = Path(__file__).parent / "run-3"
OPINIONS = {
    "difference": {"6-5": 0.25241, "5-5": 0.25229, "5-6": 0.24964, "5-0": 0.24566},
    "pips": {"6-5": 0.25266, "5-5": 0.25223, "5-6": 0.24952, "5-0": 0.2456},
}


@pytest.mark.parametrize("block_points", OPINIONS)
def test_the_policy_still_thinks_the_same(block_points):
    game = Game(ALL_TABLES["express-pairs"].replace(block_points=block_points), seed=2)
    for _ in range(9):
        game.play(game.legal_moves()[0])
    while len(game.legal_moves()) < 3:
        game.play(game.legal_moves()[0])
    values = load_agent(RUN, game.rules).move_values(game.view(game.current_player))
    opinion = {str(move): value for move, value in values.items()}
    assert opinion == pytest.approx(OPINIONS[block_points], abs=2e-5)


def test_the_run_still_resumes(tmp_path):
    run = shutil.copytree(RUN, tmp_path / "run")
    config, settings = config_in(run / "config.toml")
    rules = Rules.preset(**settings)
    assert (config.episode, config.reward, config.partners) == ("round", "points", ("self", "tips"))
    learner = train(rules, Config(**vars(config) | {"steps": 5465}), run, resume=True)
    assert [point["steps"] for point in learner.curve] == [0, 5464, learner.steps]
    assert learner.optimiser.state()["adam.policy.scorer.0.bias.step"] > config.minibatches


def test_its_config_says_which_tables_its_mix_has_played():
    with pytest.raises(DominoesError, match="mix of express-pairs, not for fives-2"):
        load_agent(RUN, ALL_TABLES["fives-2"])
