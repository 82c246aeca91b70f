"""A position that does not say how its round opens gets what the rules imply."""

import pytest

from dominoes_env import ALL_TABLES, DominoesError, Game, Rules, View, build_view
from dominoes_env.match.notation import write_event
from dominoes_env.match.position_input import read_typed_position
from helpers import positions

LATIN = ALL_TABLES["latin-pairs"]
HAND = ["3-1", "4-1", "5-0", "5-2", "6-6", "5-5", "5-4"]
NO_DOUBLE_SIX = ["6-1" if tile == "6-6" else tile for tile in HAND]


def from_json(rules, seat, hand, events=(), **keys):
    position = {"rules": rules.to_dict(), "seat": seat, "hand": hand, "events": list(events)}
    return View.from_dict(position | keys)


on_both_readers = pytest.mark.parametrize("read", [from_json, build_view])


def moves(view):
    return list(map(str, view.legal_moves()))


@on_both_readers
@pytest.mark.parametrize("seat", [0, 2])
@pytest.mark.parametrize("keys", [{"round_number": 0}, {"scores": [0, 0]}, {}])
def test_the_double_six_must_open_the_first_round_of_latin(read, seat, keys):
    assert moves(read(LATIN, seat, HAND, **keys)) == ["6-6"]


@on_both_readers
@pytest.mark.parametrize(
    "keys",
    [{"round_number": 1}, {"scores": [0, 12]}, {"round_number": 0, "forced_opening": False}],
)
def test_a_later_round_or_a_lead_that_is_called_free_opens_with_any_tile(read, keys):
    assert len(moves(read(LATIN, 0, HAND, **keys))) == 7


@on_both_readers
@pytest.mark.parametrize("keys", [{"round_number": 3}, {"scores": [0, 12]}])
def test_later_rounds_are_forced_where_the_rules_say_so(read, keys):
    rules = LATIN.replace(first_leader="random", next_leader="highest_double")
    assert moves(read(rules, 0, HAND, **keys)) == ["6-6"]


@on_both_readers
@pytest.mark.parametrize("events", [[], [[1, "play", "6-4"]]])
def test_an_opening_that_cannot_have_been_forced_is_free_unless_the_round_is_named(read, events):
    assert not read(LATIN, 0, NO_DOUBLE_SIX, events).forced_opening
    with pytest.raises(DominoesError, match=r"impossible position.*give forced_opening as false"):
        read(LATIN, 0, NO_DOUBLE_SIX, events, round_number=0)


@on_both_readers
def test_the_leader_is_the_seat_that_the_rules_name(read):
    rules = Rules.preset("express", 3, first_leader="seat_zero")
    leaders = [read(rules, 1, HAND, round_number=number).leader for number in range(4)]
    assert leaders == [0, 1, 2, 0]


@pytest.mark.parametrize("rules", [*ALL_TABLES.values(), Rules.preset(hand_size=2)], ids=str)
def test_real_positions_need_neither_leader_nor_forced_opening(rules):
    for game in positions(rules.replace(max_rounds=2), seed=5):
        view = game.view(game.current_player)
        left_out = {"leader", "forced_opening"}
        if view.round_number == 0:
            left_out.add("round_number")
        position = {key: one for key, one in view.to_dict().items() if key not in left_out}
        assert View.from_dict(position) == view
        if view.ends:
            start = {"scores": game.round.scores_after(0), "round_number": view.round_number}
            dealt = game.round.hands[view.seat]
            assert build_view(view.rules, view.seat, dealt, view.events, **start) == view


def test_a_finished_first_round_keeps_its_forced_opening():
    game = Game(LATIN.replace(max_rounds=1), seed=0)
    while not game.is_over:
        game.play(game.legal_moves()[0])
    played = game.round
    words = list(map(write_event, played.events))
    view = build_view(LATIN, played.leader, played.hands[played.leader], words)
    assert (view.forced_opening, view.leader) == (True, played.leader)


def test_a_typed_lead_that_might_be_forced_must_say_which_round_it_is():
    hand = " ".join(HAND)
    with pytest.raises(DominoesError, match=r"must open the first with 6-6.*--first-round"):
        read_typed_position(LATIN, hand)
    assert moves(read_typed_position(LATIN, hand, first_round=True)) == ["6-6"]
    assert len(moves(read_typed_position(LATIN, hand, scores=[0, 12]))) == 7
    assert len(moves(read_typed_position(LATIN, hand, leader=0))) == 7
    assert len(moves(read_typed_position(LATIN, " ".join(NO_DOUBLE_SIX)))) == 7


def test_typed_draws_for_a_double_show_a_first_round():
    view = read_typed_position(Rules.preset(hand_size=2), "6-1 5-0", "draw:4-4 draw")
    assert (view.round_number, moves(view)) == (0, ["4-4"])
