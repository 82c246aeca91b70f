"""`noise=` makes any agent easier."""

from pathlib import Path

import numpy as np
import pytest

from agent_helpers import some_views
from dominoes_agents import load_agent
from dominoes_agents.arena import provenance_of
from dominoes_env import ALL_TABLES, DominoesError

EXPRESS = ALL_TABLES["express-2"]


@pytest.mark.parametrize("name", ["ppo", "heavy", "random", "ppo,greedy=false", "search@2"])
def test_noise_makes_its_share_of_the_choices_at_random(name):
    views, noisy = some_views(4), load_agent(f"{name},noise=0.3", EXPRESS, 0)
    repeated, masks = views[np.repeat(np.arange(4), 3000)], views.observe()[1]
    plain, made = (
        np.eye(49)[agent.act(repeated)].reshape(4, -1, 49).mean(axis=1)
        for agent in (load_agent(name, EXPRESS, 1), noisy)
    )
    expected = 0.7 * plain + 0.3 * masks / masks.sum(axis=1, keepdims=True)
    assert made == pytest.approx(expected, abs=0.04)
    assert noisy.is_searcher or noisy.probabilities(views) == pytest.approx(expected, abs=0.04)
    assert noisy.name == f"{name},noise=0.3"


def test_results_record_the_noise_beside_the_weights():
    plain, noisy = (provenance_of(load_agent("ppo", EXPRESS, noise=one)) for one in (0, 0.5))
    assert (plain.options, noisy.options) == ({"greedy": True}, {"greedy": True, "noise": 0.5})
    assert plain.weights == noisy.weights


@pytest.mark.parametrize("noise", ["1.5", "-0.1", "nan", "true", "20%", "[1]"])
def test_noise_is_a_share(noise):
    with pytest.raises(DominoesError, match="noise must be a number from 0 to 1"):
        load_agent(f"heavy,noise={noise}", EXPRESS)


def test_a_users_own_noise_stays_its_own(folder):
    Path("own.py").write_text(
        "class Plain:\n"
        "    def choose(self, view): return view.legal_moves()[0]\n"
        "class Own(Plain):\n"
        "    def __init__(self, noise=0): self.noise = noise\n"
    )
    assert load_agent("own:Own,noise=7", EXPRESS).chooser.noise == 7
    guide = provenance_of(load_agent("champion=own:Own,noise=7", EXPRESS)).options["policy"]
    assert guide["options"] == {"noise": 7}
    views = some_views()
    assert (
        load_agent("own:Plain,noise=1", EXPRESS).act(views) != views.observe()[1].argmax(axis=1)
    ).any()
