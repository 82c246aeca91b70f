"""The example makes a Minari dataset of a collected one."""

import runpy
from pathlib import Path

import minari
import numpy as np
import pytest

from dominoes_agents import collect

EXAMPLE = str(Path(__file__).parents[2] / "examples" / "minari_dataset.py")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_each_seats_decisions_become_an_episode_of_minaris(folder, monkeypatch):
    data = collect("heavy", "fives-3", 400, reward="points", history=True, progress=False)
    data.save("data.npz")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(folder / "minari"))
    monkeypatch.setattr("sys.argv", [EXAMPLE, "data.npz", "dominoes/heavy-v0"])
    runpy.run_path(EXAMPLE, run_name="__main__")

    dataset = minari.load_dataset("dominoes/heavy-v0")
    assert dataset.total_steps == len(data.actions)
    for number, episode in enumerate(dataset):
        rows = (data.episodes == number // 3) & (data.seats == number % 3)
        assert np.array_equal(episode.actions, data.actions[rows])
        assert np.array_equal(episode.rewards, data.rewards[rows])
        assert np.array_equal(episode.terminations, data.done[rows])
        assert np.array_equal(episode.observations["action_mask"][:-1], data.masks[rows])
        assert np.array_equal(episode.observations["observation"][1:], data.next_observations[rows])
