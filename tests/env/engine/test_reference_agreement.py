"""The engine against the plain reference, move by move."""

import random
from dataclasses import asdict

import numpy as np
import pytest

from dominoes_env import ALL_TABLES, Game, Layout, Rules, raw_env
from helpers import MIXES, house_rules, on_every_table_and_mix, scoring_rules
from reference import ON_DOUBLE, ReferenceMatch, plain, text_of
from reference_observation import expected_parts

HOUSE_RULES = 360


def assert_same_round(actual, expected):
    events = [(event.seat, event.kind, plain(event.move or event.tile)) for event in actual.events]
    assert events == [event[:3] for event in expected.events]
    assert [list(hand) for hand in actual.hands_left] == list(map(sorted, expected.hands))
    for name in ("leader", "end", "winner", "points", "tied"):
        assert getattr(actual, name) == getattr(expected, name), name
    assert list(actual.awards) == expected.awards
    assert list(actual.lost_awards) == expected.lost_awards
    assert list(actual.scores) == expected.scores


def assert_same_counts(view, played):
    assert list(view.earned) == played.earned()
    assert view.move_points() == {
        move: played.points_in_sight(plain(move)) for move in view.legal_moves()
    }
    if view.rules.count_ends:
        on_doubles = [end.pip for end in played.layout.all_ends() if end.kind != "plain"]
        assert (view.count, list(view.double_ends)) == (played.layout.count(), sorted(on_doubles))


def assert_same_observation(game, match, seat, layout):
    seen = game.view(seat).observe(history=True)
    parts = {name: part.tolist() for name, part in layout.split(seen["observation"]).items()}
    expected = expected_parts(match, seat)
    expected["history"] += [[0] * 4] * (len(parts["history"]) - len(expected["history"]))
    assert parts == expected
    moves = match.round.legal_moves() if seat == match.round.turn else []
    suits = game.rules.max_pip + 1
    actions = {move[0] * suits + move[1] + suits**2 * (ON_DOUBLE in move) for move in moves}
    size = suits**2 * (2 if game.rules.count_ends else 1)
    assert seen["action_mask"].tolist() == [action in actions for action in range(size)]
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
            assert list(map(plain, game.legal_moves())) == match.round.legal_moves()
            assert_same_counts(game.view(match.round.turn), match.round)
            seat = rng.randrange(rules.players)
            assert space.contains(assert_same_observation(game, match, seat, layout))
            assert_inferences_are_true(game.view(seat), match.round)
            move = rng.choice(match.round.legal_moves())
            match.play(move)
            assert game.play(text_of(move)) == bool(match.round.end)
        assert_same_round(game.rounds[len(match.rounds) - 1], match.round)
        ended = game.rounds[len(match.rounds) - 1]
        assert (ended.ends_match, ended.match_winner) == (match.is_over, match.winner)
        assert (game.scores, game.winner) == (match.scores, match.winner)
    assert game.is_over
    for seat in range(rules.players):
        assert space.contains(assert_same_observation(game, match, seat, layout))
    return match


@on_every_table_and_mix
def test_engine_agrees_with_the_reference_on_the_tables(rules):
    for seed in range(2):
        assert compare_match(rules, seed).winner is not None


def things_met(match):
    """The ends, the reasons for awards, the rules that settled a block, and moves on doubles."""
    met = set()
    for played in match.rounds:
        met |= {f"end {played.end}", *(f"award {award[2]}" for award in played.awards)}
        met |= {f"{match.rules.finish} loses {award[2]}" for award in played.lost_awards}
        met |= {"on a double" for event in played.events if ON_DOUBLE in (event.piece or ())}
        if played.end == "blocked":
            met.add(f"block {match.rules.blocked}" + f" tie {match.rules.tie}" * played.tied)
            met.add(f"block pays {match.rules.block_points}" + " of 0" * (played.points == 0))
        if played.end == "target":
            met.add(f"target by {played.awards[-1][2]}")
    return met


def test_engine_agrees_with_the_reference_under_house_rules():
    met = set()
    for seed in range(HOUSE_RULES):
        met |= things_met(compare_match(house_rules(seed), seed))
    assert met >= {
        *(f"end {end}" for end in ("out", "blocked", "target")),
        *(f"award {reason}" for reason in ("count", "all_pass", "out", "blocked", "capicua")),
        *(f"block {rule}" for rule in ("nobody", "lightest", "lightest_seat", "blocker")),
        *("target by count", "target by all_pass", "on a double"),
        *("block pays pips", "block pays difference", "block pays difference of 0"),
    }


def test_engine_agrees_with_the_reference_under_every_way_to_score_and_finish():
    met = set()
    for seed in range(HOUSE_RULES):
        met |= things_met(compare_match(scoring_rules(seed), seed))
    bonuses = ("count", "all_pass", "opening_pass")
    assert met >= {
        *(f"exact loses {reason}" for reason in (*bonuses, "out", "blocked", "capicua")),
        *(f"round_end loses {reason}" for reason in bonuses),
        *("award opening_pass", "target by opening_pass"),
    }


@pytest.mark.parametrize("blocked", ["lightest", "lightest_seat", "blocker", "blocker_or_leader"])
@pytest.mark.parametrize("tie", ["leader", "nobody"])
def test_engine_agrees_with_the_reference_on_close_blocks_between_pairs(blocked, tie):
    rules = Rules.preset("cuban", blocked=blocked, tie=tie, max_pip=7, hand_size=2, max_rounds=4)
    met = set().union(*(things_met(compare_match(rules, seed)) for seed in range(40)))
    assert f"block {blocked}" + f" tie {tie}" * ("blocker" not in blocked) in met


def margins(rules, gains):
    """By seat, when the other sides share each gain as a loss."""
    net = [gain - (sum(gains) - gain) / (len(gains) - 1) for gain in gains]
    return [net[seat % len(gains)] for seat in range(rules.players)]


def winner_of_round(played):
    if not (played.rules.count_ends or played.rules.all_pass or played.rules.opening_pass):
        return played.winner
    earned = played.earned()
    return earned.index(max(earned)) if earned.count(max(earned)) == 1 else None


def compare_rewards(rules, seed, episode, reward):
    """Play one episode in both, checking what each step pays and whether it is the last."""
    env = raw_env(rules, episode=episode, reward=reward)
    env.reset(seed=seed)
    match, rng, over = ReferenceMatch(rules), random.Random(seed), False
    while not over:
        if not match.rounds or match.round.end:
            deal = env.game.round
            match.deal(deal.hands, deal.boneyard, lot=deal.leader)
        before, move = match.scores, rng.choice(match.round.legal_moves())
        match.play(move)
        env.step(text_of(move))
        over = match.is_over if episode == "match" else bool(match.round.end)
        winner = match.winner if episode == "match" else winner_of_round(match.round)
        gains = [
            score - before[side] if reward == "points" else over and side == winner
            for side, score in enumerate(match.scores)
        ]
        assert list(env.rewards.values()) == pytest.approx(margins(rules, gains), abs=1e-3)
        cut_short = over and episode == "match" and match.winner is None
        assert env.last(observe=False)[2:4] == (over and not cut_short, cut_short)


@pytest.mark.parametrize("episode", ["match", "round"])
@pytest.mark.parametrize("reward", ["win", "points"])
def test_every_step_pays_what_the_reference_earned(episode, reward):
    tables = [*ALL_TABLES.values(), *MIXES.values()]
    for seed, rules in enumerate(
        [*tables, *map(house_rules, range(150)), *map(scoring_rules, range(60))]
    ):
        compare_rewards(rules, seed, episode, reward)


def test_generated_house_rules_vary_every_field():
    generated = [asdict(scoring_rules(seed)) for seed in range(200)]
    for field in asdict(Rules.preset()):
        assert len({rules[field] for rules in generated}) > 1, field
    for field, off in {"count_ends": False, "round_to": 1, "capicua": 0, "all_pass": 0}.items():
        assert 70 < sum(rules[field] == off for rules in generated) < 130, field


@pytest.mark.parametrize("fixed", [{"capicua": 5}, {"spinner": True}, {"blocked": "nobody"}])
def test_generated_house_rules_keep_what_is_fixed(fixed):
    for seed in range(20):
        assert asdict(house_rules(seed, **fixed)).items() >= fixed.items()
