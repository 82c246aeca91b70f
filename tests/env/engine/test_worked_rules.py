"""One small worked example for each rule in docs/reference/rules.md."""

import pytest

from dominoes_env import TABLES, Game, IllegalMoveError, Rules
from helpers import dealt, play, play_randomly


def moves(game):
    return " ".join(map(str, game.legal_moves()))


def events(game):
    return [" ".join(map(str, event)) for event in game.to_record()["rounds"][0]["events"]]


def result(game):
    first = game.rounds[0]
    return first.end, first.winner, first.points


@pytest.mark.parametrize(
    ("table", "hand", "undealt"),
    [
        ("draw-2", 7, 14),
        ("draw-3", 5, 13),
        ("draw-4", 5, 8),
        ("draw-pairs", 5, 8),
        ("express-2", 7, 14),
        ("express-3", 7, 7),
        ("express-4", 7, 0),
        ("express-pairs", 7, 0),
    ],
)
def test_hand_sizes(table, hand, undealt):
    deal = Game(TABLES[table], 0).round
    assert ({len(tiles) for tiles in deal.hands}, len(deal.boneyard)) == ({hand}, undealt)


@pytest.mark.parametrize("variant", ["draw", "express"])
def test_turns_go_by_seat_number_in_either_direction_of_play(variant):
    game = play(dealt(variant, "5-4 0-0", "6-6 4-1", "6-5 2-2"), "6-6 6-5 5-4")
    assert events(game) == ["1 play 6-6", "2 play 6-5", "0 play 5-4"]


@pytest.mark.parametrize("variant", ["draw", "express"])
def test_the_highest_double_leads_and_must_open(variant):
    game = dealt(variant, "6-5 1-1", "2-2 0-0")
    assert (game.current_player, moves(game)) == (1, "2-2")
    with pytest.raises(IllegalMoveError, match="must open with the tile that made it leader"):
        game.play("0-0")


def test_draw_with_no_double_goes_on_in_whole_laps():
    game = dealt("draw", "6-5", "6-4", "6-3", boneyard="1-0 2-0 3-0 1-1 4-4 5-0 6-6")
    assert events(game) == [
        *("0 draw 1-0", "1 draw 2-0", "2 draw 3-0"),
        *("0 draw 1-1", "1 draw 4-4", "2 draw 5-0"),
    ]
    assert (game.current_player, moves(game)) == (1, "4-4")


@pytest.mark.parametrize(
    ("hands", "leader", "opening"),
    [(("6-1 2-0", "5-4 1-0"), 1, "5-4"), (("5-4 2-0", "6-3 1-0"), 1, "6-3")],
)
def test_express_with_no_double_is_led_by_most_pips_then_the_higher_half(hands, leader, opening):
    game = dealt("express", *hands)
    assert (game.current_player, moves(game), events(game)) == (leader, opening, [])


def test_draw_takes_tiles_from_the_front_until_one_fits():
    game = play(dealt("draw", "6-6 5-5", "1-0 2-0", boneyard="3-0 4-0 6-1 6-2"), "6-6")
    assert events(game)[1:] == ["1 draw 3-0", "1 draw 4-0", "1 draw 6-1"]
    assert (game.current_player, moves(game)) == (1, "6-1")


def test_draw_passes_only_once_the_boneyard_is_empty():
    game = play(dealt("draw", "3-3 3-2 3-1 3-0", "2-2 2-1 2-0 1-1", max_pip=3), "3-3")
    assert events(game)[1:] == ["1 draw 0-0", "1 draw 1-0", "1 pass"]
    assert game.current_player == 0


def test_express_passes_and_never_touches_the_undealt_tiles():
    game = play(dealt("express", "6-6 6-5", "1-0 2-0", boneyard="6-1"), "6-6")
    assert events(game) == ["0 play 6-6", "1 pass"]
    assert (game.current_player, game.view(0).boneyard_size) == (0, 24)


@pytest.mark.parametrize(("variant", "legal"), [("draw", "1-0 6-3"), ("express", "1-0")])
def test_only_a_spinner_takes_a_third_tile(variant, legal):
    game = play(dealt(variant, "6-6 6-2 5-5", "6-1 6-3 1-0"), "6-6 6-1 6-2")
    assert moves(game) == legal


def test_the_spinner_takes_no_fifth_tile():
    game = play(dealt("draw", "6-6 6-2 6-4 5-5", "6-1 6-3 6-5 1-0"), "6-6 6-1 6-2 6-3 6-4")
    assert (game.view(1).ends, moves(game)) == ((1, 2, 3, 4), "1-0")


def test_the_first_double_is_the_spinner_even_when_it_does_not_open():
    game = play(dealt("draw", "5-3 5-5 1-0", "3-3 5-2 2-0", leader=0), "5-3 3-3 5-5")
    assert (game.view(0).spinner, game.view(0).ends) == (3, (3, 3, 3, 5))


@pytest.mark.parametrize("variant", ["draw", "express"])
def test_a_single_who_goes_out_scores_all_opponents_pips(variant):
    assert result(play(dealt(variant, "2-1", "6-6", "5-4"), "6-6")) == ("out", 1, 3 + 9)


@pytest.mark.parametrize(("variant", "points"), [("draw", 3 + 1), ("express", 3 + 9 + 1)])
def test_a_pair_that_goes_out_scores_the_partners_pips_only_in_express(variant, points):
    game = play(dealt(variant, "6-6", "2-1", "5-4", "1-0", teams=True), "6-6")
    assert (result(game), game.scores) == (("out", 0, points), [points, 0])


def test_going_out_wins_even_for_no_points():
    assert result(play(dealt("draw", "6-6", "0-0"), "6-6")) == ("out", 0, 0)


def test_a_blocked_draw_round_empties_the_boneyard_and_scores_nothing():
    game = dealt("draw", "4-4 1-0 4-2 3-2 0-0", "4-1 4-0 4-3 2-2 1-1", max_pip=4, spinner=False)
    play(game, "4-4 4-1 1-0 0-4 4-2 2-2 2-3 3-4")
    draws = [f"0 draw {tile}" for tile in ("2-0", "2-1", "3-0", "3-1", "3-3")]
    assert events(game)[8:] == [*draws, "0 pass", "1 pass"]
    assert (result(game), game.scores) == (("blocked", None, 0), [0, 0])


def test_a_blocked_express_round_goes_to_the_lightest_single():
    game = play(dealt("express", "6-6 5-4", "1-0 2-0", "3-2 4-0"), "6-6")
    assert result(game) == ("blocked", 1, 9 + 9)
    assert events(game)[1:] == ["1 pass", "2 pass", "0 pass"]


def test_a_blocked_express_round_goes_to_the_lighter_pair_for_all_four_hands():
    game = play(dealt("express", "6-6 0-0", "1-0 2-0", "5-5 5-4", "3-0 4-0", teams=True), "6-6")
    assert result(game) == ("blocked", 1, 0 + 3 + 19 + 7)


@pytest.mark.parametrize(
    ("hands", "winner", "points"),
    [
        (("1-0 2-0", "6-6 2-1", "5-5 5-4"), 1, 3 + 19),
        (("1-0 2-0", "6-6 5-5", "2-1 0-0"), 2, 3 + 10),
    ],
)
def test_a_tied_block_goes_to_the_leader_or_the_first_tied_seat_after(hands, winner, points):
    assert result(play(dealt("express", *hands), "6-6")) == ("blocked", winner, points)


def test_house_rule_a_tied_block_scores_nothing():
    game = play(dealt("express", "1-0 2-0", "6-6 2-1", tie="nobody"), "6-6")
    assert result(game) == ("blocked", None, 0)


@pytest.mark.parametrize(("variant", "target"), [("draw", 150), ("express", 100)])
def test_the_match_ends_on_reaching_the_target(variant, target):
    short = play(dealt(variant, "6-6", "2-1", scores=[target - 4, 0]), "6-6")
    exact = play(dealt(variant, "6-6", "2-1", scores=[target - 3, 0]), "6-6")
    assert (short.is_over, short.winner) == (False, None)
    assert (exact.is_over, exact.winner, exact.scores) == (True, 0, [target, 0])


def test_the_seat_after_the_last_leader_leads_next_with_any_tile():
    game = play(dealt("express", "1-0 2-0", "3-2 4-0", "6-6 0-0"), "6-6")
    assert result(game)[1] == 2
    assert (game.current_player, len(game.legal_moves())) == (0, 2)


def test_house_rule_the_winner_leads_next():
    game = play(dealt("express", "5-4 5-5", "1-0 2-0", "6-6 4-4", next_leader="winner"), "6-6")
    assert (result(game)[1], game.current_player) == (1, 1)


def test_a_match_stops_at_max_rounds_with_no_winner():
    game = play_randomly(Game(Rules.preset("express", target=10_000, max_rounds=3), 0))
    assert (len(game.rounds), game.winner) == (3, None)


def test_a_hand_in_draw_can_pass_twenty_tiles():
    sixes = " ".join(f"6-{low}" for low in range(7))
    game = play(dealt("draw", sixes, "0-0 1-0 1-1 2-0 2-1 2-2 3-0"), "6-6")
    assert game.view(1).hand_sizes == (6, 21)
