"""The engine against the plain reference, move by move."""

import random
from collections import Counter

import numpy as np
import pytest

from dominoes_env import Game, Layout, Rules
from helpers import house_rules, on_every_table
from reference import ReferenceMatch
from reference_observation import expected_parts

HOUSE_RULES_A_SET = 40


def assert_same_round(actual, expected):
    events = [(event.seat, event.kind, event.move or event.tile) for event in actual.events]
    assert events == [event[:3] for event in expected.events]
    assert [list(hand) for hand in actual.hands_left] == list(map(sorted, expected.hands))
    for name in ("leader", "end", "winner", "points"):
        assert getattr(actual, name) == getattr(expected, name), name
    assert list(actual.awards) == expected.awards


def assert_same_observation(game, match, seat, layout):
    seen = game.view(seat).observe(history=True)
    parts = {name: part.tolist() for name, part in layout.split(seen["observation"]).items()}
    expected = expected_parts(match, seat)
    expected["history"] += [[0] * 4] * (len(parts["history"]) - len(expected["history"]))
    assert parts == expected
    moves = match.round.legal_moves() if seat == match.round.turn else []
    suits = game.rules.max_pip + 1
    actions = {touching * suits + left_open for touching, left_open in moves}
    assert seen["action_mask"].tolist() == [action in actions for action in range(suits**2)]
    return seen


def assert_inferences_are_true(view, played):
    parts = Layout(view.rules).split(view.observe()["observation"])
    for steps in range(view.rules.players):
        hand = played.hands[(view.seat + steps) % view.rules.players]
        held = np.array([sum(suit in tile for tile in hand) for suit in range(len(parts["ends"]))])
        bounded = (parts["voids"][steps] | parts["suit_caps"][steps]) > 0
        assert (held <= parts["suit_caps"][steps])[bounded].all()


def compare_match(rules, seed):
    """Play one random match in both, checking a random seat's observation at each move."""
    game, match, rng = Game(rules, seed), ReferenceMatch(rules), random.Random(seed)
    layout = Layout(rules, history=True)
    space = layout.observation_space()
    while not match.is_over:
        deal = game.round
        assert sorted(sum(deal.hands, deal.boneyard)) == list(rules.tiles)
        match.deal(deal.hands, deal.boneyard, lot=deal.leader)
        while not match.round.end:
            assert_same_round(game.round, match.round)
            assert (game.current_player, game.is_over) == (match.round.turn, False)
            assert game.legal_moves() == match.round.legal_moves()
            seat = rng.randrange(rules.players)
            assert space.contains(assert_same_observation(game, match, seat, layout))
            assert_inferences_are_true(game.view(seat), match.round)
            move = rng.choice(match.round.legal_moves())
            match.play(move)
            assert game.play(f"{move[0]}-{move[1]}") == bool(match.round.end)
        assert_same_round(game.rounds[len(match.rounds) - 1], match.round)
        ended = game.rounds[len(match.rounds) - 1]
        assert (ended.ends_match, ended.match_winner) == (match.is_over, match.winner)
        assert (game.scores, game.winner) == (match.scores, match.winner)
    assert game.is_over
    for seat in range(rules.players):
        assert space.contains(assert_same_observation(game, match, seat, layout))
    return match


@on_every_table
def test_engine_agrees_with_the_reference_on_the_tables(rules):
    for seed in range(2):
        assert compare_match(rules, seed).winner is not None


@pytest.mark.parametrize("max_pip", range(1, 10))
def test_engine_agrees_with_the_reference_under_house_rules(max_pip):
    ends = Counter()
    for seed in range(max_pip * HOUSE_RULES_A_SET, (max_pip + 1) * HOUSE_RULES_A_SET):
        match = compare_match(house_rules(seed, max_pip=max_pip), seed)
        ends.update(played.end for played in match.rounds)
    assert ends.keys() == {"out", "blocked"} or max_pip <= 2  # these sets seldom block


def test_generated_house_rules_vary_every_field():
    generated = [house_rules(seed).to_dict() for seed in range(50)]
    for field in Rules.preset().to_dict():
        assert len({rules[field] for rules in generated}) > 1, field
