"""The steps that all playouts share."""

import numpy as np
import pytest

from dominoes_agents.networks.playouts import best_actions, playout_values
from dominoes_env import ALL_TABLES
from dominoes_env.engine import RUNNING
from dominoes_env.jit import take_records
from search_helpers import after_self_play

PAIRS = ALL_TABLES["express-pairs"]


@pytest.mark.parametrize("merge_repeats", [False, True])
def test_the_best_actions_are_those_that_the_agent_takes_from_its_views(merge_repeats):
    envs, agent = after_self_play(PAIRS, 1500)
    rows = np.random.default_rng(0).integers(1500, size=4000)
    found = best_actions(agent.policy, envs.games, rows, merge_repeats=merge_repeats)
    assert np.array_equal(found, agent.act(envs.views())[rows])


def test_a_playout_is_worth_what_its_mover_earned_and_if_cut_what_the_critic_adds():
    envs, agent = after_self_play(PAIRS, 200)
    games, movers = take_records(envs.games, np.arange(200)), envs.games["table"]["turn"]
    values = playout_values(
        games,
        agent.act(envs.views()),
        choose=lambda games, rows, _: best_actions(agent.policy, games, rows),
        earned=lambda games: np.tile(np.arange(4.0), (len(games), 1)),
        critic=lambda games, rows: np.full(len(rows), 10.0),
        choices=2,
    )
    is_cut = games["table"]["end"] == RUNNING
    assert 0 < is_cut.sum() < 200
    assert np.array_equal(values, movers + 10 * is_cut)
    assert np.array_equal(games["table"]["turn"][is_cut] % 2, movers[is_cut] % 2)
