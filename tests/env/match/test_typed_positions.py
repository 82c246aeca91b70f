"""Positions that a person types, as `dominoes-rl advise` reads them."""

import random

import numpy as np
import pytest

from display_helpers import SHORT_MATCHES
from dominoes_env import ALL_TABLES, TABLES, DominoesError, Game, Rules, View, sample_games
from dominoes_env.match.notation import write_event
from dominoes_env.match.position_input import read_typed_position
from helpers import dealt, house_rules, play, play_randomly, positions

HAND = "6-3 5-5 4-1 2-0 3-3 6-1 1-0"


def retype(game: Game, hand, **options) -> View:
    view = game.view(game.current_player)
    if not view.events and not any(view.scores):  # nothing else tells a later round from the first
        options["leader"] = view.leader
    return read_typed_position(
        game.rules,
        " ".join(map(str, hand)),
        " ".join(map(write_event, view.events)),
        seat=view.seat,
        scores=view.scores,
        first_round=view.round_number == 0,
        **options,
    )


@pytest.mark.parametrize(
    "rules",
    [*SHORT_MATCHES, *map(house_rules, range(20))],
    ids=str,
)
def test_a_real_position_typed_in_gives_the_engines_view(rules):
    for game in positions(rules.replace(max_rounds=2), seed=5):
        view = game.view(game.current_player)
        as_now = retype(game, view.hand)
        as_dealt = retype(game, game.round.hands[view.seat], leader=view.leader)
        assert as_now == as_dealt == view
        assert np.array_equal(
            as_now.observe(True)["observation"], view.observe(True)["observation"]
        )


def test_draws_for_the_opening_double_can_be_typed():
    game = play(dealt("draw", "6-5 4-3", "2-1 3-0", boneyard="1-0 2-0 4-0 3-3"), "3-3")
    view = game.view(0)
    assert [event.kind for event in view.events] == ["draw"] * 4 + ["play"]
    assert retype(game, view.hand) == view


@pytest.mark.parametrize("table", ["draw-2", "draw-4", "express-3", "fives-2"])
def test_a_mistyped_round_is_refused_or_could_really_have_happened(table):
    rules, rng, outcomes = ALL_TABLES[table], random.Random(0), set()
    for seed in range(120):
        game = play_randomly(Game(rules, seed), 7, seed)
        view = game.view(game.current_player)
        words = list(map(write_event, view.events))
        words[rng.choice([-1, -1, rng.randrange(len(words))])] = rng.choice(
            ["pass", "draw", *map(str, rng.sample(rules.tiles, 8))]
        )
        hand = " ".join(map(str, view.hand))
        try:
            typed = read_typed_position(
                rules, hand, " ".join(words), seat=view.seat, first_round=True
            )
        except DominoesError:
            outcomes.add("refused")
            continue
        if typed.legal_moves():
            outcomes.add("accepted")
            assert sample_games(typed, seed=0)[0].view(typed.seat) == typed
    assert outcomes == {"refused", "accepted"}


def test_tiles_may_be_written_in_any_usual_way():
    rules = TABLES["express-2"]
    plain = read_typed_position(rules, HAND, "6-6 6-3 3-4 4-1 pass")
    odd_hand = "[3|6], 5:5; [4 | 1][2|0] 3–3\n6-1 0-1"
    assert read_typed_position(rules, odd_hand, "[6|6], 3-6, 4:3, 1|4, PASS") == plain
    for hand in (
        "63 55 41 20 33 61 10",
        "6,3 5,5 4 1 2/0 (3, 3) 6x1,1-0",
        str(list(map(list, plain.hand))),
    ):
        assert read_typed_position(rules, hand, "66 6 3 [3, 4] 4/1 pass") == plain


@pytest.mark.parametrize(
    ("table", "events", "options", "words"),
    [
        ("express-2", "6-3", {}, r"event 1 \(6-3 by seat 1\): 6-3 is in your hand"),
        ("express-2", "6-6 6-2 2-2", {}, r"event 2 \(6-2 by you\): you do not hold 6-2"),
        ("express-2", "6-6 6-3 5-4", {}, "5-4 fits none of the open ends, 3 and 6"),
        ("express-2", "6-6 6-3 6-6", {}, "6-6 is on the table already: seat 1 played it"),
        ("express-2", "6-6 pass 6-5", {}, "you hold 6-1, which fits the open 6, so you must play"),
        ("express-2", "6-3 pass 3-3 3-2", {}, "earlier pass or draw showed that it holds no 3"),
        ("express-2", "6-3 draw", {"leader": 0}, "nobody draws in this game"),
        ("express-2", "pass", {}, "the leader can always open"),
        ("express-2", "6-3", {"leader": 0}, "seat 1 is on turn, not you"),
        ("express-2", "4-4", {"first_round": True}, "you hold 5-5, which would have opened"),
        ("express-2", "6-6 6-5", {"leader": 0}, "you do not hold 6-6"),
        ("express-2", "5-5 5-6 6-3 3-4 4-1 1-5 pass pass", {}, "every seat has passed"),
        ("express-3", "5-5 5-6 6-6", {"first_round": True}, "event 3 .* cannot hold 6-6"),
        ("express-4", "6-3 pass pass pass", {}, r"event 3 \(pass by seat 2\): too few unseen"),
        ("express-2", "7-7", {}, "7-7 is not in a double-6 set"),
        ("express-2", "6-6 knock", {}, "event 2: 'knock' is none of"),
        ("express-2", "", {"scores": [1]}, "scores must be 2 numbers"),
        ("express-2", "", {"scores": [100, 0]}, "a score must be a whole number from 0 to 99"),
        ("express-2", "", {"leader": 2}, "leader must be"),
        ("express-2", "pass " * 3000, {}, "more than any round needs"),
        ("draw-2", "6-3 pass", {}, "must draw, not pass"),
        ("draw-2", "6-5", {"first_round": True}, "must open with a double"),
        ("draw-2", "draw:4-4 draw 6-6", {"first_round": True}, "you hold a double"),
        ("draw-2", "6-3 draw:6-5 6-5", {}, "cannot have seen another seat's tile"),
        ("draw-2", "5-5 5-5", {}, "on the table already: you played it"),
        ("draw-2", "6-3" + " draw" * 15, {"leader": 0}, "event 16 .*the boneyard is empty"),
        ("draw-2", "6-6 6-3@6-6 3-2", {}, "names a double only under count_ends"),
        ("fives-3", "6-5 6-2@6-6", {}, r"event 2 \(6-2@6-6 by .*no end is open on 6-6"),
        ("fives-3", "6-5@6-6", {}, "no end is open on 6-6"),
        ("fives-3", "6-6 6-5@5-4", {}, "event 2: '6-5@5-4' must name a double that the tile fits"),
        ("fives-3", "6-4", {"scores": [0, 0, 5]}, "seat 2's side has earned 10 .* cannot be 5"),
        ("fives-3", "6-4", {"scores": [0, 0, 200]}, "the match is over at 200"),
        ("draw-3", "", {}, "you were dealt 7 tiles, but draw-3 deals 5"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_an_impossible_position_is_named(table, events, options, words):
    with pytest.raises(DominoesError, match=words):
        read_typed_position(ALL_TABLES[table], HAND, events, **options)


@pytest.mark.parametrize(
    ("hand", "events", "words"),
    [
        ("1-0 1-0", "", "your hand has 1-0 twice"),
        ("1-0 six", "", "your hand: 'six' is not a tile"),
        ("1-0 2-0", "6-6 draw", "name the tile that you drew"),
        ("1-0 2-0", "6-6 draw:6-6", "6-6 is on the table already"),
        ("1-0 2-0", "draw:3-3", "every seat takes a tile"),
        ("1-0 2-0", "", "the tile that must open is not in your hand"),
        ("1-0 6-5", "6-6 6-5 5-5", "seat 1 went out"),
    ],
)
def test_mistakes_about_ones_own_tiles_are_named(hand, events, words):
    with pytest.raises(DominoesError, match=words):
        read_typed_position(Rules.preset(hand_size=2), hand, events, first_round=True)


def test_a_double_need_be_named_only_where_a_plain_end_fits_too():
    def last_move(events: str) -> str:
        return str(read_typed_position(ALL_TABLES["fives-3"], HAND, events).events[-1].move)

    assert last_move("6-6 6-5") == last_move("6-6 5-6") == "6-5@6-6"
    both_fit = "6-6 6-3 3-4 4-2 2-0"
    assert last_move(f"{both_fit} 0-6 6-5") == "6-5"
    for written in ("6-5@6-6", "5-6@6-6", "[6|5] @ [6|6]"):
        assert last_move(f"{both_fit} 0-6 {written}") == "6-5@6-6"


def test_scores_are_those_of_now_and_default_to_this_rounds_earnings():
    rules = ALL_TABLES["fives-3"]
    assert read_typed_position(rules, HAND, "6-4").scores == (0, 0, 10)
    view = read_typed_position(rules, HAND, "6-4", scores=[5, 0, 195])
    assert (view.scores, view.earned, view.is_over) == ((5, 0, 195), (0, 0, 10), False)


@pytest.mark.parametrize("events", ["6-4", "6-4 4-2"])
def test_a_position_past_the_target_is_refused(events):
    with pytest.raises(DominoesError, match=r"the match is over: .* the target of 10"):
        read_typed_position(Rules.preset("fives", 3, target=10), HAND, events)


def test_passes_all_round_pay_a_bonus_only_if_a_move_follows():
    rules = Rules.preset("latin", 2, hand_size=2, all_pass=25)
    assert read_typed_position(rules, "6-6 6-1", "6-6 pass").scores == (25, 0)
    with pytest.raises(DominoesError, match="no seat can play, so it is blocked"):
        read_typed_position(rules, "6-6 2-1", "6-6 pass")
