"""Playouts that a critic finishes."""

import numpy as np
import pytest

from dominoes_agents.core.win_chances import win_chances
from dominoes_agents.search import short_playouts
from dominoes_agents.search.short_playouts import ShortPlayouts
from dominoes_env import ALL_TABLES, VectorEnv
from search_helpers import after_self_play

PAIRS = ALL_TABLES["express-pairs"]


def test_the_critic_knows_more_of_a_playouts_end_than_the_scores_do(monkeypatch):
    envs, agent = after_self_play(PAIRS, 3000)
    actions, seats = agent.act(envs.views()), envs.games["table"]["turn"]
    ends = {}
    for choices in (2, 99):
        monkeypatch.setattr(short_playouts, "_CHOICES_PLAYED", choices)
        ends[choices] = ShortPlayouts(PAIRS).chances(envs.games, np.arange(3000), actions)
    by_scores = win_chances(PAIRS, envs.games)[np.arange(len(seats)), seats]
    assert np.mean((ends[2] - ends[99]) ** 2) < 0.75 * np.mean((by_scores - ends[99]) ** 2)


def test_the_critic_values_a_round_half_as_much_in_a_match_four_times_as_long(monkeypatch):
    monkeypatch.setattr(short_playouts, "_CHOICES_PLAYED", 0)

    def leads(target):
        envs = VectorEnv(PAIRS.replace(target=target), 200, seed=0)
        envs.reset()
        playouts = envs.games, np.arange(200), envs.sample_actions()
        return ShortPlayouts(envs.rules).chances(*playouts) - 0.5

    longest_trained, longer = leads(252), leads(4 * 252)
    assert np.median(longer / longest_trained) == pytest.approx(0.5)
