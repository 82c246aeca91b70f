"""Agents under an exact finish, and under rules that some have not learnt."""

import pytest

from dominoes_agents import load_agent
from dominoes_agents.core.win_chances import strengths_for
from dominoes_agents.networks.any_rules import added_traits
from dominoes_agents.networks.shipped import shipped_weights
from dominoes_env import ALL_TABLES, DominoesError, Rules
from helpers import dealt, play

BOTS = ["heavy", "tips", "greedy", "counter"]


@pytest.mark.parametrize("name", [*BOTS, "search", "generalist", "champion"])
def test_an_agent_takes_the_exact_finish_over_more_points(name):
    game = dealt("british", "6-6 4-1 5-5", "6-3 2-2 0-0", leader=0, scores=[60, 59])
    assert str(load_agent(name, game.rules, 0).choose(game.view(0))) == "4-1"


@pytest.mark.parametrize("name", BOTS)
def test_a_bot_that_needs_only_the_point_for_going_out_scores_no_count(name):
    game = play(dealt("british", "4-0 4-3", "3-0 6-6", leader=0, scores=[60, 0]), "4-0 0-3")
    chances = load_agent(name, game.rules).move_values(game.view(0))
    best, other = chances
    assert (str(best), str(other)) == ("3-4", "4-3")  # counts of 8 and of 6
    assert chances[best] > chances[other]


def test_needing_one_is_worse_than_needing_two_only_under_an_exact_finish():
    rules = ALL_TABLES["british-2"]
    exact, reach = strengths_for(rules), strengths_for(rules.replace(finish="reach"))
    assert exact[59] > exact[60] > exact[58] > exact[50] > exact[0]
    assert reach[60] > reach[59]


@pytest.mark.parametrize("score_pips", [True, False])
@pytest.mark.parametrize("variant", ["draw", "fives", "british"])
def test_every_score_has_some_strength_even_if_no_award_can_finish_from_it(variant, score_pips):
    rules = Rules.preset(variant, finish="exact", target=101, score_pips=score_pips, win_bonus=0)
    assert ((strengths_for(rules) > 0) & (strengths_for(rules) <= 1)).all()


@pytest.mark.parametrize("name", ["generalist", "champion", "champion=ppo,race=true"])
def test_the_generalist_is_refused_where_it_has_not_learnt_the_scoring(name):
    with pytest.raises(DominoesError, match=r"generalist has not learnt .* win_bonus=5. Take sea"):
        load_agent(name, Rules.preset("british", win_bonus=5))


def test_a_mix_can_tell_a_presets_own_scoring_from_that_of_all_fives():
    assert "count_points=fives_and_threes" in added_traits([ALL_TABLES["british-2"]])


def test_weights_for_fives_and_threes_do_not_stand_in_for_another_count():
    assert shipped_weights("ppo", Rules.preset("express", count_ends=True)) is None
