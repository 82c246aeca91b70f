"""Positions as JSON."""

import json

import numpy as np
import pytest

from dominoes_env import ALL_TABLES, DominoesError, Game, Rules, View, sample_games
from dominoes_env.match.position_input import parse_position
from helpers import house_rules, play_randomly, positions, scoring_rules

EXAMPLE = {
    "format": 1,
    "rules": {"variant": "express", "players": 4, "teams": True},
    "seat": 0,
    "leader": 0,
    "scores": [0, 0],
    "hand": ["5-5", "4-1", "2-0", "3-3", "6-1", "1-0"],
    "events": [[0, "play", "6-3"], [1, "pass"], [2, "play", "3-4"], [3, "play", "4-2"]],
}


@pytest.mark.parametrize(
    "rules",
    [
        *ALL_TABLES.values(),
        Rules.preset(hand_size=2),
        *map(house_rules, range(16)),
        *map(scoring_rules, range(16)),
    ],
    ids=str,
)
def test_every_seats_view_comes_back_from_json(rules):
    for game in positions(rules.replace(max_rounds=2), seed=3):
        for view in map(game.view, range(rules.players)):
            position = json.loads(json.dumps(view.to_dict()))
            again = View.from_dict(position)
            assert again == view
            assert again.to_dict() == position == view.to_dict()
            assert np.array_equal(*(one.observe("full")["observation"] for one in (again, view)))
            assert position["legal_moves"] == list(map(str, view.legal_moves()))
            for key in ("ends", "hand_sizes", "scores"):
                assert tuple(position[key]) == getattr(view, key)
            assert position.get("count") == view.count


def test_a_position_holds_no_hidden_tile():
    game = play_randomly(Game(ALL_TABLES["draw-2"], 1), 12, 1)
    view = game.view(game.current_player)
    assert [1 - view.seat, "draw"] in view.to_dict()["events"]
    assert not [tile for tile in view.unseen if str(tile) in json.dumps(view.to_dict())]
    for other in sample_games(view, 5, seed=0):
        assert other.view(view.seat).to_dict() == view.to_dict()


def test_the_caller_may_change_what_it_is_given():
    view = View.from_dict(EXAMPLE)
    view.to_dict()["events"][0][2] = view.to_dict()["rules"]["target"] = 1
    assert view.to_dict()["events"] == EXAMPLE["events"]
    assert view.to_dict()["rules"]["target"] == 100


def test_whole_numbers_may_have_a_point_and_lists_may_be_tuples():
    pointed = json.dumps(json.loads(json.dumps(EXAMPLE), parse_int=float)).encode()
    assert parse_position(pointed) == View.from_dict(EXAMPLE | {"scores": (0, 0)})


def test_four_keys_are_enough_and_may_be_written_in_any_usual_way():
    least = {
        "Rules": "Express-Pairs",
        "seat": 0,
        "hand": ["[5|5]", "1-4", [2, 0], "33", "6:1", "0-1"],
        "events": [[0, "Play", [6, 3]], [1, "PASS"], [2, "play", "4-3"], [3, "play", "4|2"]],
        "id": "the app's own",
    }
    assert View.from_dict(least) == View.from_dict(EXAMPLE)
    assert View.from_dict(least).to_dict()["legal_moves"] == ["2-0", "6-1"]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"format": 2}, "position format 2 is unknown"),
        ({"rules": None}, "rules, if not an object, must be one of"),
        ({"rules": {"variant": "express", "playerz": 4}}, "unknown key 'playerz'"),
        ({"seat": 4}, "seat must be a whole number from 0 to 3"),
        ({"seat": True}, "seat: input should be a valid integer"),
        ({"leader": 1}, r"event 1 \(6-3 by you\): it is seat 1's turn"),
        ({"leader": 9}, "leader must be"),
        ({"scores": [100, 0]}, "the match is over"),
        ({"scores": [1]}, "scores must be 2 numbers"),
        ({"scores": ..., "score": [50, 0]}, "it has 'score' in place of 'scores'"),
        ({"hand": ...}, "'hand' is missing"),
        ({"hand": None}, "'none' is not a tile"),
        ({"hand": [*EXAMPLE["hand"], "6-3"]}, "your hand has 6-3, which you have played"),
        ({"hand": [*EXAMPLE["hand"][1:], "4-2"]}, "4-2 is in your hand"),
        ({"hand": [*EXAMPLE["hand"][1:], "7-0"]}, "7-0 is not in a double-6 set"),
        ({"hand": EXAMPLE["hand"][1:]}, "you were dealt 6 tiles"),
        ({"forced_opening": True}, "you hold 5-5, which would have opened"),
        ({"round_number": 200}, "round_number must be"),
        ({"events": "6-3"}, "events: input should be a valid list"),
        ({"events": [[0, "play", "6-3"], [1, "knock"]]}, "event 2: .* is not a play"),
        ({"events": [[0, "play", "6-3"], [2, "pass"]]}, "event 2 .* it is seat 1's turn"),
        ({"events": [[0, "play", "6-3"], [10**30, "pass"]]}, "it is seat 1's turn"),
        ({"events": [[0, "play", "6-3"], [1, "play", "5-4"]]}, "fits none of the open ends"),
        ({"events": [[0, "play", "6-3"]] * 5000}, "event 2"),
        (
            {"rules": "draw-2", "events": [[0, "play", "6-3"], [1, "draw", "6-6"]]},
            "cannot have seen another seat's tile",
        ),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_impossible_position_is_refused_with_its_contradiction(changes, words):
    with pytest.raises(DominoesError, match=words):
        View.from_dict({key: one for key, one in (EXAMPLE | changes).items() if one is not ...})


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        (
            {"rules": EXAMPLE["rules"] | {"capicua": 1}},
            {"rules": EXAMPLE["rules"] | {"capicua": True}},
        ),
        ({}, {"rules": EXAMPLE["rules"] | {"target": [100]}}),
        ({}, {"events": [[False, "play", "6-3"], *EXAMPLE["events"][1:]]}),
    ],
)
def test_a_position_that_was_read_lets_no_wrong_one_like_it_through(good, bad):
    View.from_dict(EXAMPLE | good)
    with pytest.raises(DominoesError, match=r"impossible rules|is not a play"):
        View.from_dict(EXAMPLE | bad)
