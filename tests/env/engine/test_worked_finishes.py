"""The worked examples of Fives and Threes and of the Dominican game."""

import pytest

from dominoes_env import ALL_TABLES, Rules, View
from dominoes_env.match.position_faults import ImpossiblePositionError
from dominoes_env.match.position_input import read_typed_position
from dominoes_env.render.narration import describe_result, describe_turns
from dominoes_env.render.scene import current_scene
from dominoes_env.rules import same_round
from helpers import dealt, play

NAMES = ["You", "East", "North", "West"]


def british(*hands, scores=None):
    return dealt("british", *hands, leader=0, scores=scores)


def dominican(*hands, scores=None, **house):
    return dealt("dominican", *hands, leader=0, scores=scores, **house)


def log(game):
    return describe_turns(current_scene(game), NAMES)


def paid(played):
    return [(award.side, award.points, award.reason) for award in played.awards]


def test_a_count_scores_its_threes_and_its_fives():
    points = ALL_TABLES["british-2"].points_by_count[:21]
    scoring = {3: 1, 5: 1, 6: 2, 9: 3, 10: 2, 12: 4, 15: 8, 18: 6, 20: 4}
    assert {count: worth for count, worth in enumerate(points) if worth} == scoring


def test_the_hand_goes_by_the_seating():
    seatings = [(2, False), (3, False), (4, False), (4, True)]
    assert [Rules.preset("british", *seating).hand_size for seating in seatings] == [7, 5, 5, 6]


def test_the_worked_line_scores_as_written_and_says_why():
    game = british("6-6 3-3 4-4 1-0", "6-3 6-4 3-1 2-2")
    play(game, "6-6 6-3@6-6 3-3 6-4@6-6 4-4 3-1@3-3")
    assert [award.points for award in game.round.awards] == [4, 8, 6, 2, 3]
    assert log(game)[1] == "East played 6-3@6-6 (15: five threes and three fives, 8)."


def test_a_count_that_would_pass_61_is_bust_and_its_tile_stays():
    game = british("6-6 1-1", "6-3 2-2", scores=[58, 0])
    assert list(game.view(0).move_points().values()) == [0, 0]
    play(game, "6-6")
    assert (game.scores, game.view(1).ends) == ([58, 0], (6, 6))
    assert log(game) == ["You played 6-6 (12: four threes, 4): bust."]


@pytest.mark.parametrize(("before", "after"), [(58, 61), (59, 59), (60, 60), (50, 53)])
def test_the_last_count_and_the_point_for_going_out_stand_or_fall_together(before, after):
    game = play(british("4-0 2-1", "1-0 6-6", scores=[before, 0]), "4-0 0-1 1-2")
    played = game.rounds[0]
    assert (played.end, played.winner, played.scores[0]) == ("out", 0, after)
    assert game.is_over == (after == 61)
    assert ("bust" in describe_result(game.rules, played, NAMES)) == (before == after)


@pytest.mark.parametrize(("before", "after"), [(174, 199), (175, 175)])
def test_a_pase_corrido_cannot_reach_200(before, after):
    game = dominican("6-6 6-5", "1-1 1-0", "2-2 2-0", "3-3 3-0", scores=[before, 0])
    assert play(game, "6-6").scores == [after, 0]
    assert "Pase corrido" in log(game)[-1]


def test_a_salida_needs_the_seat_after_the_pass_to_have_a_move():
    game = play(dominican("6-6 5-5", "1-1 1-0", "6-2 2-0", "3-3 3-0"), "6-6")
    assert paid(game.round) == [(0, 25, "opening_pass")]
    assert log(game)[-1] == "East passed. Salida: You and North scored 25 points."
    assert play(dominican("6-6 5-5", "1-1 1-0", "2-2 2-0", "6-3 3-0"), "6-6").scores == [0, 0]


def test_a_capicua_with_28_pips_left_scores_53():
    game = play(dominican("5-1 5-3", "2-1 6-6", "4-2 5-5", "4-3 6-0"), "5-1 1-2 2-4 4-3 3-5")
    assert paid(game.rounds[0]) == [(0, 28, "out"), (0, 25, "capicua")]
    assert describe_result(game.rules, game.rounds[0], NAMES).endswith("plus 25 for capicúa.")


@pytest.mark.parametrize(
    ("hands", "moves", "bonus"),
    [
        (("5-1 6-5", "2-1 0-0", "4-2 1-1", "5-4 3-3"), "5-1 1-2 2-4 4-5 5-6", True),
        (("2-1 2-2", "3-1 0-0", "4-3 1-1", "4-2 3-3"), "2-1 1-3 3-4 4-2 2-2", True),
        (("2-1 2-2", "3-1 0-0", "4-3 1-1", "5-4 3-3"), "2-1 1-3 3-4 4-5 2-2", False),
    ],
)
def test_equal_ends_make_a_capicua_only_under_any(hands, moves, bonus):
    for ends, expected in (("any", bonus), ("different", False)):
        played = play(dominican(*hands, capicua_ends=ends), moves).rounds[0]
        assert ((0, 25, "capicua") in paid(played)) == expected


def test_a_race_to_six_pays_one_point_a_round():
    race = {"score_pips": False, "win_bonus": 1, "target": 6, "leader": 0}
    game = play(dealt("latin", "6-6", "5-5", "4-4", "3-3", **race), "6-6")
    assert game.scores == [1, 0]


def test_an_exact_target_changes_a_round_even_without_points_in_play():
    rules = Rules.preset("express", finish="exact")
    assert not same_round(rules, rules.replace(target=10))


def test_a_position_keeps_which_awards_were_lost():
    view = play(british("6-6 1-1", "6-3 2-2", scores=[58, 0]), "6-6").view(1)
    assert View.from_dict(view.to_dict()).earned == view.earned == (0, 0)


def test_a_typed_position_finds_scores_at_the_deal_that_fit():
    rules, hand = ALL_TABLES["british-2"], "3-3 4-4 0-0 1-0 2-0 2-1"
    view = read_typed_position(rules, hand, "6-6 6-3@6-6", scores=[60, 60])
    assert (view.scores, view.earned) == ((60, 60), (4, 8))
    with pytest.raises(ImpossiblePositionError, match="cannot be 3"):
        read_typed_position(rules, hand, "6-6 6-3@6-6", scores=[3, 8])


def test_a_typed_position_is_not_ended_by_awards_that_were_lost():
    rules, hand = Rules.preset("british", target=8), "3-3 4-4 0-0 1-0 2-0 2-1"
    assert read_typed_position(rules, hand, "6-6 6-3@6-6", scores=[4, 1]).earned == (4, 0)


def test_a_typed_score_may_be_less_than_an_award_that_was_bust():
    rules, hand = Rules.preset("british", target=6), "3-3 4-4 0-0 1-0 2-0 2-1"
    view = read_typed_position(rules, hand, "6-6 6-3@6-6", scores=[3, 1])
    assert (view.scores, view.earned) == ((3, 1), (0, 0))


def test_a_seat_that_must_pass_too_sees_no_salida():
    position = {"rules": "dominican-pairs", "seat": 2, "events": [[0, "play", "6-6"], [1, "pass"]]}
    hand = "0-0 1-0 1-1 2-0 2-1 2-2 "
    assert View.from_dict(position | {"hand": hand + "6-3"}).scores == (25, 0)
    assert View.from_dict(position | {"hand": hand + "3-3"}).scores == (0, 0)


@pytest.mark.parametrize(("blocked", "winner"), [("blocker", 1), ("blocker_or_leader", 0)])
def test_a_level_block_goes_to_the_blocker_or_to_the_leader(blocked, winner):
    game = dealt("dominican", "6-0 5-3", "1-0 4-4", leader=0, blocked=blocked)
    assert play(game, "6-0 0-1").rounds[0].winner == winner
