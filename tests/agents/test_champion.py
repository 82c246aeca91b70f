"""`champion` as `generalist` guides it, part by part."""

import numpy as np
import pytest
import torch

from dominoes_agents import load_agent
from dominoes_agents.learning import train
from dominoes_agents.policies.shipped import GENERALIST
from dominoes_agents.search import foresight, reading
from dominoes_agents.search.beliefs import likely_deals
from dominoes_agents.search.champion import Champion
from dominoes_agents.search.guide import Imagination
from dominoes_agents.search.learned_belief import Belief
from dominoes_agents.search.lockstep import play_out_with
from dominoes_agents.search.racing import RacingChampion
from dominoes_agents.win_chances import win_chances
from dominoes_env import ALL_TABLES, Game, VectorEnv, sample_games
from dominoes_env.engine.api import take_records
from dominoes_env.sampler import sample_records
from helpers import house_rules, play_randomly
from training_helpers import small

EXPRESS, PAIRS = ALL_TABLES["express-2"], ALL_TABLES["express-pairs"]


def after_self_play(rules, count, moves=25):
    """Games in which the seat on turn has a choice, and the generalist that played them."""
    envs, agent = VectorEnv(rules, count, seed=0, skip_forced=True), load_agent("generalist", rules)
    envs.reset()
    for _ in range(moves):
        envs.step(agent.act(envs.views()))
    return envs, agent


@pytest.mark.usefixtures("folder")
def test_the_shipped_generalist_guides_it_whatever_folders_there_are():
    assert type(load_agent("champion=generalist", EXPRESS)) is RacingChampion
    train(EXPRESS, small(steps=1), "generalist")
    plain = load_agent("champion", EXPRESS)
    assert (type(plain), plain.guide.files) == (RacingChampion, (GENERALIST,))
    for name in ("champion=generalist", "champion=ppo", "champion,greedy=false"):
        assert type(load_agent(name, EXPRESS)) is Champion


def test_where_it_overrules_its_guide_the_guides_whole_playouts_bear_it_out():
    envs, guide = after_self_play(EXPRESS, 600)
    views = envs.views()
    own, guides = load_agent("champion", EXPRESS, 0).act(views), guide.act(views)
    rows = np.flatnonzero(own != guides)
    imagination, places = Imagination(guide), np.arange(len(rows))
    deals, weights = likely_deals(views[rows], imagination, 300, np.random.default_rng(0))
    ends = [play_out_with(imagination, deals, places, moves[rows]) for moves in (own, guides)]
    gains = ((ends[0] - ends[1]) * weights).sum(axis=1)
    assert len(rows) > 20
    assert gains.mean() > 0  # other moves than the guide's lose, on the whole


@pytest.mark.parametrize("seed", range(10))
def test_it_plays_and_values_moves_under_any_rules(seed):
    game = Game(house_rules(seed).replace(max_rounds=1), seed)
    champion = load_agent("champion@4", game.rules, seed, weigh_deals=seed > 1)
    while not game.is_over:
        view = game.view(game.current_player)
        values = champion.move_values(view)
        assert set(values) == set(view.legal_moves())
        assert np.isfinite(list(values.values())).all()
        game.play(champion.choose(view))


def test_its_values_stay_chances_in_order_when_the_match_is_all_but_lost():
    game = Game(ALL_TABLES["fives-2"], 11, scores=[245, 0], leader=1)
    values = list(load_agent("champion", game.rules, 0).move_values(game.view(1)).values())
    assert 0 <= values[-1] < values[0] < 0.05
    assert len(set(values)) == len(values)


def test_loading_it_leaves_torchs_random_numbers_alone():
    before = torch.get_rng_state()
    load_agent("champion", EXPRESS)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_callers_autocast_changes_none_of_its_values():
    views = after_self_play(EXPRESS, 4)[0].views()
    with torch.autocast("cpu"):
        inside = load_agent("champion", EXPRESS, 0).score(views)
    assert np.array_equal(inside, load_agent("champion", EXPRESS, 0).score(views))


@pytest.mark.parametrize("table", ["draw-2", "fives-3", "cuban-pairs"])
def test_a_deals_likelihood_is_that_of_the_readers_own_answers_along_the_round(table):
    rules = ALL_TABLES[table]
    reader, checked = reading.load_reader(rules), 0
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
                scores = reader(seen.float(), mask > 0).detach() / reading._TEMPERATURE
                chance = scores.masked_fill(mask == 0, -1e9).softmax(1)[0, rules.action_of(move)]
                expected *= float((1 - reading._SURPRISE) * chance + reading._SURPRISE / mask.sum())
            again.play(move)
        found = reading.Reading(reader, rules, deal).likelihoods(0, deal)
        assert found[0] == pytest.approx(expected, rel=1e-3)
        checked += expected < 0.9
    assert checked > 2


@pytest.mark.parametrize("table", ["draw-2", "express-pairs"])
def test_the_belief_puts_more_tiles_in_the_right_hands_than_chance(table):
    envs, _ = after_self_play(ALL_TABLES[table], 150)

    def rightly_placed(reader):
        belief, total = Belief(envs.views(), reader, np.random.default_rng(0)), 0.0
        for row, hands in enumerate(envs.games["hands"]):
            deals, weights, _ = belief.sample(row, 64)
            shared = np.unpackbits((deals["hands"] & hands).view(np.uint8), axis=1).sum(axis=1)
            total += np.average(shared, weights=weights)
        return total / len(envs.games)

    assert rightly_placed(reading.load_reader(envs.rules)) > rightly_placed(None) + 0.1


def test_a_sample_holds_no_deal_twice_and_stands_for_all_that_fit():
    game = play_randomly(Game(EXPRESS.replace(hand_size=2), 0, leader=0), moves=1)
    view = game.view(game.current_player)
    belief = Belief(view.as_batch(), None, np.random.default_rng(0))
    deals, weights, _ = belief.sample(0, 2000)
    assert len(np.unique(deals["hands"], axis=0)) == len(deals) <= 25
    assert weights / weights.sum() == pytest.approx(1 / len(deals), rel=0.3)


def test_the_critic_knows_more_of_a_playouts_end_than_the_scores_do(monkeypatch):
    envs, agent = after_self_play(PAIRS, 3000)
    actions, seats = agent.act(envs.views()), envs.games["table"]["turn"]
    ends = {}
    for choices in (2, 99):
        monkeypatch.setattr(foresight, "_CHOICES_PLAYED", choices)
        games = take_records(envs.games, slice(None))
        ends[choices] = foresight.Foresight(PAIRS).chances(games, actions)
    by_scores = win_chances(PAIRS, envs.games)[np.arange(len(seats)), seats]
    assert np.mean((ends[2] - ends[99]) ** 2) < 0.75 * np.mean((by_scores - ends[99]) ** 2)


def test_playouts_go_to_close_races_and_grow_with_samples(monkeypatch):
    envs, _ = after_self_play(EXPRESS, 40)
    laps, sample = [], Belief.sample
    monkeypatch.setattr(Belief, "sample", lambda *given: laps.append(given[1:]) or sample(*given))

    def deals_by_view(samples):
        laps.clear()
        champion = load_agent(f"champion@{samples}", EXPRESS, 0)
        champion.act(envs.views()[:32])
        return np.bincount(*np.transpose(laps))

    few, many = deals_by_view(24), deals_by_view(120)
    assert many.min() == 120 / 6
    assert many.max() > 2 * 120
    assert 3 < many.sum() / few.sum() < 10
