"""The loader of trained networks."""

import pytest

from dominoes_agents import load_agent
from dominoes_agents.loading.networks import load_network
from dominoes_env import ALL_TABLES, DominoesError, VectorEnv

EXPRESS = ALL_TABLES["express-2"]


def test_a_network_loaded_for_training_is_the_one_that_plays():
    envs = VectorEnv(EXPRESS, 16, seed=0)
    envs.reset()
    network, agent = load_network("ppo", EXPRESS), load_agent("ppo", EXPRESS)
    assert network.files == agent.files
    assert (network.network_scores(envs.views()) == agent.network_scores(envs.views())).all()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("heavy", "heavy is no trained network"),
        ("generalist,greedy=false", "takes no options here: give generalist alone"),
    ],
)
def test_another_kind_of_agent_and_an_option_that_would_be_ignored_are_refused(name, cause):
    with pytest.raises(DominoesError, match=cause):
        load_network(name, EXPRESS)
