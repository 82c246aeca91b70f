"""Worked examples of `fives`, `latin` and `cuban`, and of the house rules that make them up."""

import pytest

from dominoes_env import ALL_TABLES, TABLES, Game, Move, MoveOnDouble, Rules
from helpers import dealt, play


def awards(game):
    return [tuple(award) for award in game.rounds[0].awards]


def result(game):
    first = game.rounds[0]
    return first.end, first.winner, first.points


@pytest.mark.parametrize(
    ("table", "hand", "undealt", "target", "actions"),
    [
        ("fives-2", 9, 10, 250, 98),
        ("fives-3", 7, 7, 200, 98),
        ("fives-4", 5, 8, 200, 98),
        ("fives-pairs", 5, 8, 200, 98),
        ("latin-pairs", 7, 0, 100, 49),
        ("cuban-pairs", 10, 15, 100, 100),
    ],
)
def test_the_tables(table, hand, undealt, target, actions):
    rules = ALL_TABLES[table]
    deal = Game(rules, 0).round
    assert ({len(tiles) for tiles in deal.hands}, len(deal.boneyard)) == ({hand}, undealt)
    assert (rules.target, rules.num_actions) == (target, actions)
    assert (len(TABLES), len(ALL_TABLES), table in TABLES) == (8, 17, False)


@pytest.mark.parametrize(
    ("variant", "draws", "blocked", "first_leader", "next_leader"),
    [
        ("fives", True, "lightest", "random", "winner"),
        ("latin", False, "lightest", "highest_double", "next_seat"),
        ("cuban", False, "lightest_seat", "random", "winner"),
    ],
)
def test_the_presets(variant, draws, blocked, first_leader, next_leader):
    rules = Rules.preset(variant)
    assert (rules.drawing, rules.spinner, rules.count_ends, rules.clockwise) == (draws,) * 4
    assert (rules.blocked, rules.tie, rules.partner_pips) == (blocked, "nobody", False)
    assert (rules.first_leader, rules.next_leader) == (first_leader, next_leader)
    assert (rules.round_to, rules.capicua, rules.all_pass) == (5 if draws else 1, 0, 0)


@pytest.mark.parametrize("variant", ["latin", "cuban"])
def test_the_partnership_games_seat_pairs_unless_told_otherwise(variant):
    assert Rules.preset(variant) == Rules.preset(variant, 4) == ALL_TABLES[f"{variant}-pairs"]
    assert Rules.preset(variant, players=2).table_name == f"{variant}-2"
    assert Rules.preset(variant, teams=False).table_name == f"{variant}-4"


@pytest.mark.parametrize(
    ("spinner", "hands", "moves", "counts"),
    [
        (
            True,
            ("4-1 4-4 2-1 5-5 3-1 6-6", "1-1 4-3 5-1 5-0 6-3 6-2"),
            "4-1 1-1 4-4 4-3@4-4 1-2@1-1 1-5@1-1 5-5 5-0@5-5 1-3@1-1",
            [5, 6, 10, 5, 5, 10, 15, 5, 8],
        ),
        (False, ("5-5 0-0 6-6", "5-0 5-1 6-2"), "5-5 5-0@5-5 0-0", [10, 10, 10]),
        (False, ("4-2 2-1", "4-4 6-6"), "4-2 4-4", [6, 10]),
        (True, ("0-0 2-0", "5-0 6-6"), "0-0 0-5@0-0", [0, 5]),
    ],
)
def test_worked_counts(spinner, hands, moves, counts):
    game, seen = dealt("fives", *hands, leader=0, spinner=spinner), []
    for move in moves.split():
        offered = game.view(game.current_player).move_points()[Move.parse(move)]
        seen.append((play(game, move).view(0).count, offered))
    assert seen == [(count, 0 if count % 5 else count) for count in counts]
    scoring = [(index, count) for index, count in enumerate(counts) if count and count % 5 == 0]
    assert awards(game) == [(index % 2, count, "count", index) for index, count in scoring]
    assert game.view(0).earned == tuple(game.scores)


def test_a_plain_end_and_a_double_of_the_same_number_are_two_moves():
    game = play(dealt("fives", "6-6 2-1 6-3 0-0", "6-1 6-2 4-4 5-5", leader=0), "6-6 6-1 1-2 2-6")
    assert list(map(str, game.legal_moves())) == ["6-3", "6-3@6-6"]
    assert list(map(game.rules.action_of, game.legal_moves())) == [45, 45 + 49]
    assert game.view(0).move_points() == {Move(6, 3): 15, MoveOnDouble(6, 3): 0}
    assert [
        play(game.copy(), move).rounds[0].events[4].move.on_double for move in ("6-3", "6-3@6-6")
    ] == [False, True]


@pytest.mark.parametrize("text", ["6-3", "3-6", "6-3@6-6", "3-6@6-6", "[6|3] @ [6|6]"])
def test_text_need_not_name_the_double_where_only_that_fits(text):
    game = play(dealt("fives", "6-6 6-5", "6-3 2-1", leader=0), "6-6")
    game.play(text)
    assert game.round.events[1].move == MoveOnDouble(6, 3) != Move(6, 3)


@pytest.mark.parametrize(
    ("round_to", "others", "points"),
    [
        (5, ["2-1"], 5),
        (5, ["1-1"], 0),
        (5, ["1-1", "2-0"], 5),  # added up first: each alone would round to 0
        (5, ["2-1", "3-0"], 5),
        (10, ["3-2"], 10),
        (10, ["3-1"], 0),
        (2, ["2-1"], 4),
        (1, ["2-1"], 3),
    ],
)
def test_the_pips_won_are_added_up_and_rounded_with_a_half_upwards(round_to, others, points):
    game = play(dealt("fives", "6-6", *others, leader=0, round_to=round_to), "6-6")
    assert (result(game), awards(game)) == (("out", 0, points), [(0, points, "out", 0)])


@pytest.mark.parametrize("variant", ["fives", "latin", "cuban"])
def test_a_pair_scores_only_the_other_pairs_pips(variant):
    game = play(dealt(variant, "6-6", "3-1", "5-4", "1-0", teams=True, leader=0), "6-6")
    assert result(game) == ("out", 0, 5)


def block(*left, leader=0, **house):
    """Pairs left with these hands after the leader's 9-9. Return the result and the next leader."""
    hands = [f"{tiles} 9-9" if seat == leader else tiles for seat, tiles in enumerate(left)]
    game = play(dealt("cuban", *hands, leader=leader, **house), "9-9")
    assert result(game)[0] == "blocked"
    return *result(game)[1:], game.current_player


def test_the_lightest_seat_wins_a_block_for_a_heavier_pair_and_leads():
    hands = "8-8", "2-0 3-0", "1-0 0-0", "4-0 1-1"
    assert block(*hands) == (0, 11, 2)
    assert block(*hands, blocked="lightest") == (1, 17, 1)


@pytest.mark.parametrize(
    ("house", "winner", "points"),
    [
        ({"blocked": "lightest"}, 1, 17 - 11),
        ({"blocked": "lightest", "partner_pips": True}, 1, 17 - 11),
        ({"blocked": "lightest", "round_to": 5}, 1, 5),
        ({"blocked": "lightest_seat"}, 0, 0),
    ],
)
def test_a_block_can_pay_the_difference_which_is_never_below_0(house, winner, points):
    hands = "8-8", "2-0 3-0", "1-0 0-0", "4-0 1-1"
    assert block(*hands, block_points="difference", **house)[:2] == (winner, points)


def test_the_difference_is_taken_before_rounding_and_only_in_a_block():
    house = {"drawing": False, "leader": 0, "block_points": "difference"}
    game = play(dealt("fives", "0-0 6-6 6-4 1-1", "5-5 6-5 6-3 2-1", **house), "0-0")
    assert (game.rounds[0].pips_left, result(game)) == ((24, 33), ("blocked", 0, 10))
    assert (game.rounds[0].counted_seats, game.rounds[0].deducted_seats) == ((1,), (0,))
    game = dealt("express", "6-6", "3-1", "5-4", "1-0", teams=True, **house)
    assert (result(play(game, "6-6")), game.rounds[0].deducted_seats) == (("out", 0, 14), ())


def test_level_partners_are_no_tie_and_the_first_from_the_leader_leads():
    assert block("3-0 0-0", "4-4 5-5", "2-0 1-0", "8-8", leader=3) == (0, 34, 0)
    assert block("3-0 0-0", "8-8", "2-0 1-0", "4-4 5-5", leader=1) == (0, 34, 2)


def test_level_seats_of_two_sides_are_a_tie():
    hands = "8-8", "3-0 0-0", "2-0 1-0", "4-4 5-5"
    assert block(*hands) == (None, 0, 1)
    assert block(*hands, tie="leader") == (0, 21, 2)


@pytest.mark.parametrize(
    ("blocker", "outcome"), [("2-2", (0, 18, 0)), ("3-2", (0, 18, 0)), ("3-3", (1, 7, 1))]
)
def test_the_blocker_is_weighed_against_the_next_seat_alone_and_wins_a_tie(blocker, outcome):
    assert block(blocker, "2-0 3-0", "1-0 0-0", "4-4 5-0", blocked="blocker") == outcome


@pytest.mark.parametrize(
    ("hands", "moves", "bonus"),
    [
        (("6-1 6-2", "2-1 4-3"), "6-1 1-2 6-2", 22),
        (("6-1 6-2", "2-1 4-3"), "6-1 1-2 2-6", 22),
        (("6-1 6-3", "2-1 4-3"), "6-1 1-2 6-3", 0),
        (("6-1 3-2 6-6", "2-1 6-3 4-3"), "6-1 1-2 2-3 3-6 6-6", 0),
        (("6-1 3-2 6-5", "2-1 6-3 4-3"), "6-1 1-2 2-3 3-6 6-5", 0),
    ],
    ids=["both ends", "the other way", "one end", "a double", "equal ends"],
)
def test_capicua_is_added_after_rounding(hands, moves, bonus):
    game = play(dealt("latin", *hands, leader=0, capicua=22, round_to=5), moves)
    paid = [award[1:3] for award in awards(game)]
    assert paid == [(5, "out")] + [(bonus, "capicua")] * (bonus > 0)
    assert (result(game), game.scores) == (("out", 0, 5 + bonus), [5 + bonus, 0])


def test_capicua_is_only_for_going_out():
    game = play(dealt("latin", "6-1 2-1 6-5", "4-1 6-2 0-0", leader=0, capicua=22), "6-1 6-2 2-1")
    assert (awards(game), game.current_player) == ([], 1)


def test_all_pass_pays_at_the_last_pass_when_the_mover_can_go_on():
    game = play(dealt("latin", "6-6 6-5", "1-0 2-0", "3-0 4-0", "2-1 3-1", all_pass=25), "6-6")
    assert (awards(game), game.scores, game.current_player) == (
        [(0, 25, "all_pass", 3)],
        [25, 0],
        0,
    )


def test_all_pass_needs_the_partner_to_pass_too():
    game = play(dealt("latin", "6-6 6-5", "1-0 2-0", "6-1 4-0", "2-1 3-1", all_pass=25), "6-6")
    assert (awards(game), game.current_player) == ([], 2)


def test_a_block_pays_no_all_pass():
    game = play(dealt("latin", "6-6 0-0", "1-0 2-0", all_pass=25), "6-6")
    assert awards(game) == [(0, 3, "blocked", 2)]


def test_a_count_that_reaches_the_target_wins_before_anyone_draws():
    hands = {"leader": 0, "boneyard": "3-0 5-1"}
    short = play(dealt("fives", "5-5 6-6", "1-0 2-0", scores=[239, 249], **hands), "5-5")
    assert (short.is_over, len(short.round.events)) == (False, 3)
    game = play(dealt("fives", "5-5 6-6", "1-0 2-0", scores=[240, 249], **hands), "5-5")
    assert (result(game), game.scores, game.winner) == (("target", 0, 0), [250, 249], 0)
    assert (awards(game), len(game.round.events)) == ([(0, 10, "count", 0)], 1)


def test_a_count_that_reaches_the_target_wins_before_a_block_that_would_lose():
    game = dealt("fives", "5-5 6-6", "1-0 2-0", leader=0, scores=[240, 249], drawing=False)
    assert (result(play(game, "5-5")), game.winner) == (("target", 0, 0), 0)


def test_a_play_that_empties_the_hand_is_paid_its_count_and_then_the_pips():
    game = play(dealt("fives", "5-5", "6-2", leader=0, scores=[245, 0]), "5-5")
    assert awards(game) == [(0, 10, "count", 0), (0, 10, "out", 0)]
    assert (result(game), game.scores, game.winner) == (("out", 0, 10), [265, 0], 0)


def test_an_all_pass_that_reaches_the_target_wins_at_once():
    game = play(dealt("latin", "6-6 6-5", "1-0 2-0", all_pass=25, scores=[75, 99]), "6-6")
    assert (result(game), game.scores, game.winner) == (("target", 0, 0), [100, 99], 0)
