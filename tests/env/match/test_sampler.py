"""The hidden-tile sampler against enumeration, and on real positions of any rules."""

import itertools
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from dominoes_env import TABLES, DominoesError, Game, Rules, Tile, holder_chances, sample_games
from dominoes_env.match.sampler import sample_records
from helpers import dealt, house_rules, on_every_table_and_mix, play, play_randomly, positions
from reference import ReferenceRound, plain

SAMPLES_A_DEAL = 30


def splits(tiles, sizes):
    """Every way to fill hands of these sizes, each with the tiles left over."""
    if not sizes:
        yield (), tiles
        return
    for hand in itertools.combinations(tiles, sizes[0]):
        for others, left in splits([tile for tile in tiles if tile not in hand], sizes[1:]):
            yield (hand, *others), left


def shows(view, hands, boneyard):
    """Whether the reference, given this deal and the view's moves, shows the seat its view."""
    leader = None if view.forced_opening else view.leader
    played = ReferenceRound(view.rules, hands, boneyard, leader)
    for move in (plain(event.move) for event in view.events if event.move):
        if move not in played.legal_moves():
            return False
        played.play(move)
    visible = [
        (seat, kind, None if kind == "draw" and seat != view.seat else piece)
        for seat, kind, piece, _ in played.events
    ]
    seen = [(event.seat, event.kind, plain(event.move or event.tile)) for event in view.events]
    return visible == seen and (played.leader, played.turn) == (view.leader, view.current_player)


def fitting_deals(game, seat):
    """By brute force: the hands as dealt, with the tiles drawn so far in their order."""
    view, rules, own = game.view(seat), game.rules, tuple(sorted(game.round.hands[seat]))
    draws = sum(event.kind == "draw" for event in view.events)
    others = [tile for tile in rules.tiles if tile not in own]
    deals = set()
    for hands, undealt in splits(others, [rules.hand_size] * (rules.players - 1)):
        hands = (*hands[:seat], own, *hands[seat:])
        for drawn in itertools.permutations(undealt, draws):
            if shows(view, hands, [*drawn, *(tile for tile in undealt if tile not in drawn)]):
                deals.add(tuple(tile.id for tile in sum(hands, ()) + drawn))
    return deals


def assert_sampler_matches_enumeration(game, seat):
    rules, deals = game.rules, fitting_deals(game, seat)
    count, dealt_tiles = SAMPLES_A_DEAL * len(deals), rules.players * rules.hand_size
    decks = sample_records(game.view(seat).as_batch(), count, seed=0)[0]["deck"]
    hands = np.sort(decks[:, :dealt_tiles].reshape(count, rules.players, -1)).reshape(count, -1)
    drawn = decks[:, dealt_tiles : len(next(iter(deals)))]
    counts = Counter(map(tuple, np.hstack([hands, drawn]).tolist()))
    assert counts.keys() == deals
    if len(deals) > 1:
        assert stats.chisquare(list(counts.values())).pvalue > 1e-4
    return len(deals)


@pytest.mark.parametrize(
    ("variant", "players", "hand_size"),
    [
        ("express", 2, 4),
        ("express", 3, 3),
        ("express", 4, 2),
        ("draw", 2, 4),
        ("draw", 3, 3),
        ("fives", 2, 4),
    ],
)
@pytest.mark.parametrize("first_leader", ["highest_double", "seat_zero"])
def test_just_the_possible_deals_come_up_and_equally_often(
    variant, players, hand_size, first_leader
):
    rules = Rules.preset(
        variant, players, max_pip=3, hand_size=hand_size, first_leader=first_leader, max_rounds=1
    )
    uncertain, kinds = 0, set()
    for seed in range(2, 4 if players == 4 else 10):
        for number, game in enumerate(positions(rules, seed)):
            uncertain += assert_sampler_matches_enumeration(game, (seed + number) % players) > 1
            kinds |= {event.kind for event in game.round.events}
    assert uncertain >= 5
    assert ("draw" if rules.drawing else "pass") in kinds


SMALL = {"max_pip": 3, "spinner": False}
POSITIONS = {
    "a double must open": (dealt("express", "1-0 2-0", "2-2 3-0", "0-0 3-1", **SMALL), ""),
    "a double has opened": (dealt("express", "1-0 2-0", "2-2 3-0", "0-0 3-1", **SMALL), "2-2"),
    "no double": (dealt("express", "1-0 2-0", "3-1 3-0", **SMALL), ""),
    "no double has opened": (dealt("express", "1-0 2-0", "3-1 3-0", **SMALL), "3-1"),
    "one lap": (dealt("draw", "1-0 2-0", "3-1 3-0", boneyard="1-1 2-1", **SMALL), ""),
    "two laps": (dealt("draw", "1-0", "3-1", boneyard="2-1 2-0 0-0 2-2", **SMALL), ""),
    "two laps, opened": (dealt("draw", "1-0", "3-1", boneyard="2-1 2-0 0-0 2-2", **SMALL), "2-2"),
    "just drawn": (dealt("draw", "3-3 3-2", "1-0 0-0", boneyard="2-0 1-1 3-0", **SMALL), "3-3"),
    "a void, then draws": (
        dealt("draw", "3-3 3-2 2-2", "0-0 1-1 1-0", boneyard="3-1 3-0 2-0", **SMALL),
        "3-3 3-1 3-2 1-1 2-2",
    ),
}


@pytest.mark.parametrize(("game", "moves"), POSITIONS.values(), ids=POSITIONS)
def test_openings_and_draws_are_read_exactly_from_every_seat(game, moves):
    game = play(game.copy(), moves)
    deals = [assert_sampler_matches_enumeration(game, seat) for seat in range(game.rules.players)]
    assert max(deals) > 1


def test_the_order_of_the_undrawn_boneyard_is_uniform():
    view = dealt("draw", "3-3 3-2 3-1", "0-0 1-0 1-1", max_pip=3).view(0)
    decks = sample_records(view.as_batch(), 8400, seed=0)[0]["deck"]
    counts = Counter(map(tuple, decks[:, 6:10].tolist()))
    assert len(counts) > 7 * 6 * 5 * 4 - 3
    assert stats.chisquare(list(counts.values())).pvalue > 1e-4


def assert_samples_show_the_view(rules, seed):
    for number, game in enumerate(positions(rules, seed)):
        view = game.view(number % rules.players)
        (sample,) = sample_games(view, seed=number)
        assert sample.view(view.seat) == view
        assert sample.current_player == game.current_player
        assert (sample.scores, sample.round.awards) == (game.scores, game.round.awards)


@on_every_table_and_mix
def test_sampling_never_fails_on_the_tables(rules):
    assert_samples_show_the_view(rules.replace(max_rounds=3), seed=0)


@pytest.mark.parametrize("max_pip", range(1, 10))
def test_sampling_never_fails_under_house_rules(max_pip):
    for seed in range(12 * max_pip, 12 * (max_pip + 1)):
        assert_samples_show_the_view(house_rules(seed, max_pip=max_pip), seed)


def test_samples_repeat_with_a_seed_and_can_be_played_on():
    view = play_randomly(Game(TABLES["draw-pairs"], 0), 30).view(2)
    first, again, other = (
        [play_randomly(game).to_record() for game in sample_games(view, 2, seed)]
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert first[0] != first[1]


def test_a_sample_pays_no_count_twice():
    game = play(dealt("fives", "4-1 4-4 6-6", "1-1 4-3 6-5", leader=0, scores=[235, 7]), "4-1 1-1")
    for sample in sample_games(game.view(0), 5, seed=0):
        assert (sample.scores, sample.is_over) == ([240, 7], False)
        assert Game.from_record(sample.to_record()).scores == [240, 7]
        assert (play(sample, "4-4").scores, sample.winner) == ([250, 7], 0)


def test_holder_chances_follow_a_pass():
    game = play(dealt("express", "6-6 0-0", "1-0 2-0", "6-5 3-0"), "6-6")
    chances = holder_chances(game.view(0), seed=0)
    assert chances.sum(axis=1) == pytest.approx([1, 2, 2])
    assert chances[1, Tile(6, 5).id] == 0
    assert chances[1, Tile(5, 4).id] == pytest.approx(2 / 20, abs=0.02)


def test_a_finished_match_or_a_bad_count_is_refused():
    game = Game(TABLES["express-2"], 0)
    with pytest.raises(DominoesError, match="the number of samples must be"):
        sample_games(game.view(0), 0)
    with pytest.raises(DominoesError, match="the match is over"):
        sample_games(play_randomly(game).view(0))
