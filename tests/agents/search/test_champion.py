"""The searchers, part by part."""

import itertools
import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch

from dominoes_agents import load_agent
from dominoes_agents.arena import provenance_of
from dominoes_agents.core.win_chances import win_chances
from dominoes_agents.learning import train
from dominoes_agents.networks.move_predictor import PREDICTOR
from dominoes_agents.networks.shipped import GENERALIST
from dominoes_agents.search import learned_belief, short_playouts
from dominoes_agents.search.beliefs import Belief, Deals, WeighedBelief
from dominoes_agents.search.evaluators import CounterPlayouts, Evaluator, ModelPlayouts
from dominoes_agents.search.learned_belief import LearnedBelief
from dominoes_agents.search.player_model import PlayerModel, ReplayBelief
from dominoes_agents.search.race import Blend, Race
from dominoes_agents.search.searcher import Budget, Searcher
from dominoes_agents.search.short_playouts import ShortPlayouts
from dominoes_env import ALL_TABLES, DominoesError, Game, VectorEnv, sample_games
from dominoes_env.match.sampler import Dealer, sample_records
from helpers import house_rules, play_randomly
from search_helpers import sample, tiles_placed_rightly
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
    train(EXPRESS, small(steps=1), "generalist")
    assert load_agent("champion", EXPRESS).guide.files == (GENERALIST,)
    assert load_agent("champion=./generalist", EXPRESS).guide.files != (GENERALIST,)


@pytest.mark.parametrize(
    ("name", "races"),
    [
        ("champion", True),
        ("champion=generalist", True),
        ("champion=copy.safetensors", True),
        ("champion=ppo,race=true", True),
        ("champion=counter,race=yes", True),
        ("champion,race=false", False),
        ("champion,greedy=false", False),
        ("champion=ppo", False),
        ("champion=counter", False),
    ],
)
def test_the_kind_of_guide_or_an_option_chooses_the_race_and_results_say_so(name, races, folder):
    shutil.copy(GENERALIST, "copy.safetensors")
    champion = load_agent(name, EXPRESS)
    assert provenance_of(champion).options["race"] is races
    assert isinstance(champion.evaluator, ShortPlayouts) is races


def test_race_takes_only_a_truth_value():
    with pytest.raises(DominoesError, match="race must be"):
        load_agent("champion,race=fast", EXPRESS)


def test_it_loads_and_plays_with_torch_blocked():
    code = """
import sys
sys.modules["torch"] = None
from dominoes_agents.arena import run_arena
from dominoes_env import ALL_TABLES
agents = ["champion@4", "champion@4=ppo", "search@4"]
print(len(run_arena(agents, ALL_TABLES["express-2"], 2, episode="round").results))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "3\n"


@pytest.mark.parametrize("name", ["search@40", "champion@40", "champion@40=ppo"])
def test_no_value_depends_on_the_threads(name):
    views = after_self_play(PAIRS, 16)[0].views()
    one, two = (load_agent(name, PAIRS, 0, threads=threads).score(views) for threads in (1, 2))
    assert np.array_equal(one, two)


def test_any_belief_evaluator_and_budget_make_a_searcher_that_finds_good_moves():
    envs, guide = after_self_play(EXPRESS, 48)
    views, model = envs.views(), PlayerModel(guide)
    truth = load_agent("champion@200", EXPRESS, 0).score(views)
    legal = np.isfinite(truth)
    losses = np.where(legal, truth.max(axis=1, keepdims=True) - truth, 0)
    at_random = (losses.sum(axis=1) / legal.sum(axis=1)).mean()
    for *parts, (own_guide, blend) in itertools.product(
        (Belief(), ReplayBelief(model), LearnedBelief(EXPRESS)),
        (CounterPlayouts(EXPRESS), ModelPlayouts(model), ShortPlayouts(EXPRESS)),
        (Budget(40, 20, 25), Budget(40, 48, 100, laps=(0.5, 2))),
        ((None, Blend(0, np.inf)), (guide, Blend(0.015, 0.2))),
    ):
        actions = Searcher("mine", EXPRESS, 0, *parts, own_guide, blend).act(views)
        assert legal[np.arange(48), actions].all()
        assert losses[np.arange(48), actions].mean() < at_random / 2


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


def test_where_it_overrules_its_guide_the_guides_whole_playouts_bear_it_out():
    envs, guide = after_self_play(EXPRESS, 600)
    views = envs.views()
    own, guides = load_agent("champion", EXPRESS, 0).act(views), guide.act(views)
    rows = np.flatnonzero(own != guides)
    model = PlayerModel(guide)
    deals = sample(ReplayBelief(model), views[rows], 300)
    playouts = deals.games, np.arange(len(deals.games))
    ends = [
        ModelPlayouts(model).chances(*playouts, moves[rows].repeat(300)) for moves in (own, guides)
    ]
    gains, weights = (one.reshape(-1, 300) for one in (ends[0] - ends[1], deals.weights))
    assert len(rows) > 20
    assert np.average(gains, 1, weights).mean() > 0  # other moves than the guide's lose, mostly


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


def test_it_never_passes_up_a_count_that_wins_the_match():
    rules, chances = ALL_TABLES["fives-2"], 0
    champion = load_agent("champion@4", rules, 0)
    for seed in range(300):
        game = play_randomly(Game(rules, seed, scores=[245, 245]), moves=seed % 3)
        view = game.view(game.current_player)
        points = view.move_points()
        if any(points.values()) and not all(points.values()):
            best, value = next(iter(champion.move_values(view).items()))
            assert points[champion.choose(view)]
            assert (points[best] > 0, value) == (True, 1)
            chances += 1
    assert chances > 80


def test_its_values_stay_chances_in_order_when_the_match_is_all_but_lost():
    game = Game(ALL_TABLES["fives-2"], 11, scores=[245, 0], leader=1)
    values = list(load_agent("champion", game.rules, 0).move_values(game.view(1)).values())
    assert 0 <= values[-1] < values[0] < 0.05
    assert len(set(values)) == len(values)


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


def test_the_critic_knows_more_of_a_playouts_end_than_the_scores_do(monkeypatch):
    envs, agent = after_self_play(PAIRS, 3000)
    actions, seats = agent.act(envs.views()), envs.games["table"]["turn"]
    ends = {}
    for choices in (2, 99):
        monkeypatch.setattr(short_playouts, "_CHOICES_PLAYED", choices)
        ends[choices] = ShortPlayouts(PAIRS).chances(envs.games, np.arange(3000), actions)
    by_scores = win_chances(PAIRS, envs.games)[np.arange(len(seats)), seats]
    assert np.mean((ends[2] - ends[99]) ** 2) < 0.75 * np.mean((by_scores - ends[99]) ** 2)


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
