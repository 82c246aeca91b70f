"""A dataset that an earlier release wrote. Never regenerate the sample."""

import json
import shutil
from pathlib import Path

import numpy as np

from dominoes_agents import collect
from dominoes_env import Game, Rules

STORED = Path(__file__).with_name("dataset-1.npz")


def test_a_dataset_of_format_1_still_replays():
    with np.load(STORED) as file:
        data, metadata = dict(file), json.loads(file["metadata"].item())
    game = Game(Rules.preset(**metadata["rules"]).replace(max_rounds=1), metadata["deal_seed"])
    first = data["episodes"] == 0
    for observation, action in zip(
        data["observations"][first], data["actions"][first], strict=True
    ):
        assert np.array_equal(game.view(game.current_player).observe()["observation"], observation)
        game.play(action)
    assert (metadata["format"], metadata["episode"], game.is_over) == (1, "round", True)


def test_a_new_dataset_has_every_array_and_key_of_format_1_and_may_replace_it(folder):
    shutil.copy(STORED, "data.npz")
    collect(["ppo", "heavy"], "express-2", 1, episode="round", progress=False).save("data.npz")
    with np.load(STORED) as old, np.load("data.npz") as new:
        for name in set(old) - {"metadata"}:
            assert (new[name].dtype, new[name].shape[1:]) == (old[name].dtype, old[name].shape[1:])
        old_keys, new_keys = (json.loads(one["metadata"].item()) for one in (old, new))
    assert old_keys.keys() <= new_keys.keys()
    assert old_keys["agents"][0].keys() <= new_keys["agents"][0].keys()
