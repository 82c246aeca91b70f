"""The one reader of positions: the engine decides what can happen, and Python words why not."""

import contextlib
import itertools

import pytest

from dominoes_env import (
    ALL_TABLES,
    DominoesError,
    Event,
    Game,
    MoveOnDouble,
    Rules,
    View,
    build_view,
)
from dominoes_env.engine.positions import Fault
from dominoes_env.match import position_faults
from dominoes_env.match.notation import write_entry
from helpers import house_rules, play_randomly

HAND = "6-3 5-5 4-1 2-0 3-3 6-1 1-0"


def test_every_fault_has_its_words():
    assert set(position_faults._REASONS) == set(Fault) - {Fault.NONE}


def real_positions(rules, hand):
    """Every view that seat 0 can have of a running round with this hand, by trying every deal."""
    others = [tile for tile in rules.tiles if str(tile) not in hand]
    found = set()

    def walk(game):
        if not game.is_over:
            found.add(game.view(0))
            for move in game.legal_moves():
                twin = game.copy()
                twin.play(move)
                walk(twin)

    size = rules.hand_size
    for order in itertools.permutations(others):
        walk(Game(rules, 0, hands=[hand, order[:size]], boneyard=order[size:]))
    return found


@pytest.mark.parametrize("hand", [["1-1", "2-0"], ["2-1", "1-0"], ["2-2", "0-0"]])
@pytest.mark.parametrize("variant", ["draw", "express", "fives"])
def test_the_positions_that_are_accepted_are_just_those_that_can_happen(variant, hand):
    rules = Rules.preset(
        variant, max_pip=2, hand_size=2, max_rounds=1, first_leader="highest_double"
    )
    real = real_positions(rules, hand)
    entries = [
        [seat, *rest]
        for seat in range(2)
        for rest in (
            ["pass"],
            ["draw"],
            *(["draw", str(tile)] for tile in rules.tiles),
            *(["play", str(rules.move_of(action))] for action in range(rules.num_actions)),
        )
    ]
    accepted = set()
    start = {"rules": rules.to_dict(), "seat": 0, "forced_opening": True}
    pasts = {view.events[:length] for view in real for length in range(len(view.events) + 1)}
    for past, more, leader in itertools.product(pasts, [None, *entries], range(2)):
        events = [*map(write_entry, past), *filter(None, [more])]
        with contextlib.suppress(DominoesError):
            held = build_view(rules, 0, hand, events, leader=leader, forced_opening=True).hand
            view = View.from_dict(start | {"hand": held, "events": events, "leader": leader})
            if view.current_player != 0 or view.legal_moves():  # advice may be to draw or pass
                accepted.add(view)
    assert accepted == real


@pytest.mark.parametrize(
    "rules",
    [*ALL_TABLES.values(), Rules.preset(hand_size=2), *map(house_rules, range(12))],
    ids=str,
)
def test_a_view_can_be_built_after_any_event_of_a_real_round(rules):
    rules = rules.replace(max_rounds=1)
    for seed in range(3):
        played = play_randomly(Game(rules, seed), seed=seed).round
        seat = seed % rules.players
        for length in range(1, len(played.events) + 1):
            events = played.events[:length]
            view = build_view(rules, seat, played.hands[seat], events, leader=played.leader)
            assert view.events == played.events_seen(seat)[:length]
            assert view.forced_opening == played.forced_opening


@pytest.mark.parametrize(
    ("table", "events", "words"),
    [
        ("express-2", "6-3 6-6 pass", "you hold 3-3, which fits the open 3 and 6"),
        ("express-2", "6-3 pass 3-3 3-2", "holds no 3"),
        ("express-4", "6-3 pass pass", r"event 3 \(pass by seat 2\): too few unseen"),
        ("draw-2", "6-3 pass", "must draw, not pass"),
    ],
)
def test_build_view_refuses_what_the_other_readers_do(table, events, words):
    with pytest.raises(DominoesError, match=words):
        build_view(table, 0, HAND, events)


def test_the_leader_that_cannot_open_is_named():
    position = {"rules": "express-2", "seat": 0, "hand": HAND.replace("5-5", "6-6"), "events": []}
    with pytest.raises(DominoesError, match="not in seat 1's hand, so seat 1 cannot lead"):
        View.from_dict(position | {"leader": 1, "forced_opening": True})


def test_a_missing_pass_is_named_and_the_move_before_it_is_not_blamed():
    rules = {"variant": "express", "hand_size": 3}
    events = [[0, "play", "6-6"], [1, "pass"], [0, "play", "6-1"], [1, "play", "1-2"]]
    position = {"rules": rules, "seat": 0, "hand": ["2-6"], "events": events}
    assert View.from_dict(position).legal_moves()
    position |= {"rules": rules | {"hand_size": 4}, "hand": ["5-5"]}
    with pytest.raises(DominoesError, match=r"position: no deal .* leaves seat 1 on turn"):
        View.from_dict(position | {"events": [*events, [0, "play", "2-6"]]})


@pytest.mark.parametrize("halves", [(6, -1), (16, 6), (7, 6)])
def test_a_move_outside_the_set_never_reaches_the_engine(halves):
    with pytest.raises(DominoesError, match="is not in a double-6 set"):
        build_view("fives-3", 0, HAND, [Event(1, "play", MoveOnDouble(*halves))])
