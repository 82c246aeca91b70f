"""`champion` as a whole, and searchers that are put together from its parts."""

import itertools
import shutil
import subprocess
import sys

import numpy as np
import pytest

from dominoes_agents import load_agent
from dominoes_agents.arena import provenance_of, run_arena
from dominoes_agents.learning import train
from dominoes_agents.networks.shipped import GENERALIST
from dominoes_agents.search.beliefs import Belief
from dominoes_agents.search.evaluators import CounterPlayouts, ModelPlayouts
from dominoes_agents.search.learned_belief import LearnedBelief
from dominoes_agents.search.player_model import PlayerModel, ReplayBelief
from dominoes_agents.search.race import Blend
from dominoes_agents.search.searcher import Budget, Searcher
from dominoes_agents.search.short_playouts import ShortPlayouts
from dominoes_env import ALL_TABLES, DominoesError, Game
from helpers import house_rules, play_randomly
from search_helpers import after_self_play, sample
from training_helpers import small

EXPRESS, PAIRS = ALL_TABLES["express-2"], ALL_TABLES["express-pairs"]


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


@pytest.mark.parametrize("table", ["draw-pairs", "express-3"])
def test_champion_plays_whole_matches(table):
    assert run_arena(["champion@4", "random"], ALL_TABLES[table], 6).results[0].points_per_round > 0
