"""The deals that a searcher samples, and their weights."""

import numpy as np
import pytest
import torch

from dominoes_agents import load_agent
from dominoes_agents.networks.move_predictor import PREDICTOR
from dominoes_agents.search import learned_belief
from dominoes_agents.search.beliefs import Belief, WeighedBelief
from dominoes_agents.search.learned_belief import LearnedBelief
from dominoes_agents.search.player_model import PlayerModel, ReplayBelief
from dominoes_env import ALL_TABLES, Game, VectorEnv, sample_games
from dominoes_env.match.sampler import Dealer, sample_records
from helpers import play_randomly
from search_helpers import after_self_play, sample, tiles_placed_rightly

EXPRESS, PAIRS = ALL_TABLES["express-2"], ALL_TABLES["express-pairs"]


@pytest.mark.parametrize("table", ["draw-2", "fives-3", "cuban-pairs"])
def test_a_deals_likelihood_is_that_of_the_trained_networks_answers_along_the_round(table):
    rules = ALL_TABLES[table]
    network = "dominoes_agents.learning.reader:Reader"
    predictor, checked = load_agent(PREDICTOR, rules, network=network).network, 0
    for seed in range(6):
        game = play_randomly(Game(rules, seed), moves=9)
        view = game.view(game.current_player)
        twin, deal = sample_games(view, 1, seed)[0], sample_records(view.as_batch(), 1, seed)[0]
        dealt, expected = twin.rounds[-1], 1.0
        again = Game(
            rules,
            hands=dealt.hands,
            boneyard=dealt.boneyard,
            leader=None if view.forced_opening else view.leader,
            scores=np.subtract(view.scores, view.earned).tolist(),
        )
        for move in (event.move for event in view.events if event.move):
            if again.current_player != view.seat:
                seen, mask = map(
                    torch.tensor, again.view(again.current_player).as_batch().observe()
                )
                scores = predictor(seen.float(), mask > 0).detach() / learned_belief._TEMPERATURE
                chance = scores.masked_fill(mask == 0, -1e9).softmax(1)[0, rules.action_of(move)]
                surprise = learned_belief._SURPRISE
                expected *= float((1 - surprise) * chance + surprise / mask.sum())
            again.play(move)
        views = view.as_batch()
        found = LearnedBelief(rules).likelihoods(views, [Dealer(views, 0, 0, 1)])([0], deal[None])
        assert found[0, 0] == pytest.approx(expected, rel=1e-3)
        checked += expected < 0.9
    assert checked > 2


@pytest.mark.parametrize("table", ["draw-2", "express-pairs"])
def test_the_belief_puts_more_tiles_in_the_right_hands_than_chance(table):
    envs, _ = after_self_play(ALL_TABLES[table], 150)
    learned = tiles_placed_rightly(LearnedBelief(envs.rules), envs, 64)
    assert learned > tiles_placed_rightly(Belief(), envs, 64) + 0.1


def test_deals_weighed_by_a_guide_lie_nearer_the_truth():
    envs, policy = VectorEnv(PAIRS, 48, 0), load_agent("ppo", PAIRS)
    envs.reset()
    for _ in range(11):
        envs.step(policy.act(envs.views()))
    weighed = tiles_placed_rightly(ReplayBelief(PlayerModel(policy)), envs)
    assert weighed > tiles_placed_rightly(WeighedBelief(), envs) + 0.3


def test_a_sample_holds_no_deal_twice_and_stands_for_all_that_fit():
    game = play_randomly(Game(EXPRESS.replace(hand_size=2), 0, leader=0), moves=1)
    view = game.view(game.current_player)
    belief = WeighedBelief()
    belief.merges = True
    deals, _, weights, _ = sample(belief, view.as_batch(), 6000)
    assert len(np.unique(deals["hands"], axis=0)) == len(deals) <= 25
    assert weights / weights.sum() == pytest.approx(1 / len(deals), rel=0.3)


def merged_sample(rules, count):
    game = play_randomly(Game(rules, 0, leader=0), moves=1)
    belief = WeighedBelief()
    belief.merges = True
    return sample(belief, game.view(game.current_player).as_batch(), count)


def test_a_deal_that_was_drawn_many_times_is_only_as_noisy_as_those_draws():
    deals = merged_sample(EXPRESS.replace(hand_size=2), 6000)
    assert deals.weights.min() > 100
    assert deals.noises == pytest.approx(deals.weights)


def test_deals_with_the_same_hands_stay_apart_if_other_tiles_will_be_drawn():
    games = merged_sample(ALL_TABLES["draw-2"].replace(hand_size=2), 1000).games
    assert len(np.unique(games["hands"], axis=0)) < 500
    assert len(games) > 900
