"""How playouts and a guide are blended, and which moves get more deals."""

import numpy as np
import pytest

from dominoes_agents import load_agent
from dominoes_agents.search.beliefs import Belief, Deals
from dominoes_agents.search.evaluators import Evaluator
from dominoes_agents.search.learned_belief import LearnedBelief
from dominoes_agents.search.race import Blend, Race
from dominoes_agents.search.searcher import Budget, Searcher
from dominoes_env import ALL_TABLES, VectorEnv
from search_helpers import after_self_play

EXPRESS = ALL_TABLES["express-2"]


class Known(Evaluator):
    def __init__(self, by_action_and_deal):
        self.table = np.array(by_action_and_deal)

    def chances(self, deals, chosen, actions):
        return self.table[actions, chosen]


def raced(logits, chances, weights, blend):
    race, weights = (
        Race(np.array([logits]), np.ones((1, len(logits)), bool), blend),
        np.array(weights),
    )
    deals = Deals(None, np.array([0, len(weights)]), weights, weights**2)
    race.run(deals, Known(chances))
    return race


def test_a_blend_counts_guide_and_playouts_by_their_precision():
    race = raced([-2.0, 0.0], [[0.9, 0.5], [0.5, 0.5]], [1.0, 3.0], Blend(0.1, 0.5))
    assert race.mean_chances()[0] == pytest.approx([0.6, 0.5])
    # The gains 0.4 and 0 have the mean 0.1, with a variance of 0.01125, and the spread 0.2.
    # The guide foretells -0.04, with a variance of 0.01.
    gain = (0.1 / 0.01125 - 0.04 / 0.01) / (1 / 0.01125 + 1 / 0.01)
    assert race.blended_values()[0] == pytest.approx([0.5 + gain, 0.5])


def test_moves_that_always_end_alike_tie_whatever_the_guide_says():
    for weights in np.random.default_rng(0).random((20, 9)):
        race = raced([-5.0, -1.0, 0.0], [[0.7] * 9] * 2 + [[0.4] * 9], weights, Blend(0.1, 0.01))
        first, second, _ = race.blended_values()[0]
        assert first == second


def test_a_race_drops_a_move_that_is_surely_behind_and_keeps_a_close_one():
    chances = [[0.5] * 4, [0.8, 0.2, 0.7, 0.28], [0.1, 0.11, 0.1, 0.11]]
    race = raced([0.0, -1.0, -1.0], chances, [1.0] * 4, Blend(0, np.inf))
    race.drop(price=0.01)
    assert race.running.tolist() == [[True, True, False]]
    race.drop(price=0.1)
    assert not race.running.any()


def test_playouts_go_to_close_races_and_grow_with_samples(monkeypatch):
    envs, _ = after_self_play(EXPRESS, 40)
    laps, sampler = [], LearnedBelief.sampler

    def noting(*given):
        draw = sampler(*given)
        return lambda rows, count: laps.extend((row, count) for row in rows) or draw(rows, count)

    monkeypatch.setattr(LearnedBelief, "sampler", noting)

    def deals_by_view(samples):
        laps.clear()
        champion = load_agent(f"champion@{samples}", EXPRESS, 0)
        champion.act(envs.views()[:32])
        return np.bincount(*np.transpose(laps))

    few, many = deals_by_view(24), deals_by_view(120)
    assert many.min() == 120 / 5
    assert many.max() > 2 * 120
    assert 3 < many.sum() / few.sum() < 10


def test_two_deals_that_agree_do_not_overrule_a_sure_guide():
    logits, chances, weights = [-5.0, 0.0], [[0.6, 0.6], [0.5, 0.5]], [1.0, 1.0]
    credulous = raced(logits, chances, weights, Blend(0.1, 0.5))
    assert credulous.blended_values()[0] == pytest.approx([0.6, 0.5])
    # Three unseen deals give the gain of 0.1 a variance of 0.0075. The guide foretells -0.05,
    # with a variance of 0.0025.
    wary = raced(logits, chances, weights, Blend(0.1, 0.5, unseen_deals=3))
    assert wary.blended_values()[0] == pytest.approx([0.5 + 0.25 * 0.1 - 0.75 * 0.05, 0.5])


class Noise(Evaluator):
    """Values every move at random, within `spread` of an even chance, and counts its playouts."""

    def __init__(self, spread):
        self.spread, self.random, self.playouts = spread, np.random.default_rng(0), 0

    def chances(self, deals, chosen, actions):
        self.playouts += len(chosen)
        return 0.5 + self.spread * self.random.uniform(-1, 1, len(chosen))


def test_a_long_match_in_which_each_move_matters_less_is_searched_as_hard():
    def playouts(target):
        envs, evaluator = VectorEnv(EXPRESS.replace(target=target), 32, 0), Noise(10 / target)
        envs.reset()
        envs.step(envs.sample_actions())
        budget = Budget(50, 32, 1000, laps=(0.2, 1, 4))
        Searcher("mine", envs.rules, 0, Belief(), evaluator, budget).act(envs.views())
        return evaluator.playouts

    assert playouts(1000) == pytest.approx(playouts(100), rel=0.02)
