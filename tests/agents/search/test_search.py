"""`search`, in which `counter` plays every move out."""

import numpy as np

from dominoes_agents import load_agent
from dominoes_agents.arena import run_arena
from dominoes_env import TABLES, Game, VectorEnv
from helpers import play_randomly


def test_search_values_are_what_counter_makes_of_a_known_deal():
    rules = TABLES["express-2"].replace(hand_size=14, target=1)  # nothing is hidden
    search, counter = load_agent("search@2", rules, 0), load_agent("counter", rules, 0)
    outcomes = []
    for game in (play_randomly(Game(rules, seed), moves=18) for seed in range(8)):
        seat = game.current_player
        for move, value in () if game.is_over else search.move_values(game.view(seat)).items():
            ending = game.copy()
            ending.play(move)
            while not ending.is_over:
                ending.play(counter.choose(ending.view(ending.current_player)))
            outcomes.append(ending.winner == seat)
            assert value == outcomes[-1]
    assert set(outcomes) == {False, True}


def test_search_beats_counter():
    result = run_arena(["search@60", "counter"], TABLES["express-2"], 300).results[0]
    assert result.points_per_round_ci[0] > 0


def test_search_scores_do_not_depend_on_threads():
    envs = VectorEnv(TABLES["draw-3"], 9, 0)
    envs.reset()
    envs.step(envs.sample_actions())
    one, two = (load_agent("search@10", envs.rules, 1, threads=count) for count in (1, 2))
    assert np.array_equal(one.score(envs.views()), two.score(envs.views()))
