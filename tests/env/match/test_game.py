"""`Game` and `View`: deals, text input, and what a seat is shown."""

import numpy as np
import pytest

from dominoes_env import TABLES, DominoesError, Event, Game, Move, Tile, build_view
from dominoes_env.match.notation import read_hand, write_event
from helpers import dealt, house_rules, on_every_table, play, play_randomly, positions


def deals(game):
    return [(played.hands, played.boneyard) for played in game.rounds]


@on_every_table
def test_deals_do_not_depend_on_earlier_play(rules):
    rules = rules.replace(target=10_000, max_rounds=4)
    first, second = (play_randomly(Game(rules, 5, match=3), seed=seed) for seed in (0, 1))
    assert first.to_record() != second.to_record()
    assert deals(first) == deals(second)
    assert deals(Game(rules, 5, match=3, round_number=2)) == deals(first)[2:3]


def test_seed_match_and_round_each_change_the_deal():
    numbers = [(seed, *rest) for seed in (0, 1, 2, 2**64 - 1) for rest in np.ndindex(3, 3)]
    games = [Game(TABLES["draw-2"], seed, match=m, round_number=r) for seed, m, r in numbers]
    assert len({game.round.hands for game in games}) == len(numbers)


def test_without_a_seed_every_game_is_new():
    assert deals(Game(TABLES["draw-2"])) != deals(Game(TABLES["draw-2"]))


def test_a_boneyard_left_out_is_the_other_tiles_shuffled_by_the_seed():
    rules = TABLES["draw-2"]
    hands = Game(rules, 0).round.hands
    first, again, other = (Game(rules, seed, hands=hands).round for seed in (1, 1, 2))
    assert first == again
    assert first.boneyard != other.boneyard
    assert sorted(sum(first.hands, first.boneyard)) == list(rules.tiles)


@pytest.mark.parametrize(
    "move",
    [
        *("6-3", "3-6", "6|3", "6:3", "[6|3]", " [3 | 6] ", "3/6", "63", "6,3", "6 3", "[3, 6]"),
        *(Move(6, 3), Tile(6, 3), (3, 6), [6, 3], np.array([6, 3]), 45, np.int8(45)),
    ],
)
def test_a_move_may_be_written_in_many_ways(move):
    game = play(dealt("express", "6-6 6-5", "6-3 2-1"), "6-6")
    game.play(move)
    assert game.round.events[1] == Event(1, "play", Move(6, 3), Tile(6, 3))


def test_a_deal_may_be_written_in_the_same_ways():
    rules = TABLES["draw-2"].replace(hand_size=3)
    plain = Game(rules, 0, hands=[["4-1", "6-3", "5-5"], ["4-3", "2-0", "1-0"]]).round
    assert Game(rules, 0, hands=[["4/1", "63", "5 5"], [[3, 4], (2, 0), "0,1"]]).round == plain
    assert Game(rules, 0, hands=np.array(plain.hands)).round == plain


@pytest.mark.parametrize(
    "tile", [63, "6", "630", "10-3", "6.3", (6, 3, 1), (6.5, 3), (True, 1), (-6, 3)]
)
def test_what_could_be_anything_else_is_no_tile(tile):
    with pytest.raises(DominoesError, match="is not a tile"):
        Tile.parse(tile)


@pytest.mark.parametrize(("move", "ends"), [("6-3", (3, 3)), ("3-6", (6, 6))])
def test_where_both_halves_fit_the_first_one_touches(move, ends):
    game = play(dealt("express", "6-1 6-3 0-0", "3-1 6-2 3-2", leader=0), "6-1 1-3")
    assert play(game, move).view(0).ends == ends


def test_a_view_shows_its_own_draws_and_only_the_number_of_the_others():
    game = play(dealt("draw", "6-6 5-5", "1-0 2-0", boneyard="3-0 6-1"), "6-6")
    assert [event.tile for event in game.view(1).events[1:]] == [Tile(3, 0), Tile(6, 1)]
    view = game.view(0)
    assert view.events[1:] == (Event(1, "draw"),) * 2
    assert (view.hand, view.hand_sizes, view.boneyard_size) == ((Tile(5, 5),), (1, 4), 22)
    assert (len(view.unseen), view.legal_moves()) == (26, [])


def test_a_view_is_a_snapshot():
    game = Game(TABLES["express-2"], 0)
    view = game.view(0)
    play_randomly(game, 3)
    assert view == Game(TABLES["express-2"], 0).view(0) != game.view(0)


@pytest.mark.parametrize("seed", range(18))
def test_a_view_can_be_built_from_a_hand_and_public_events(seed):
    rules = house_rules(seed)
    for number, game in enumerate(positions(rules, seed)):
        view = game.view(number % rules.players)
        names = "leader", "forced_opening", "round_number"
        start = {name: getattr(view, name) for name in names}
        start["scores"] = game.round.scores_after(0)
        built = build_view(rules, view.seat, game.round.hands[view.seat], view.events, **start)
        assert built == view
        assert np.array_equal(
            built.observe("full")["observation"], view.observe("full")["observation"]
        )


@pytest.mark.parametrize("seed", range(18))
def test_a_view_can_be_built_from_events_as_a_record_or_advise_writes_them(seed):
    rules = house_rules(seed, target=10_000, max_rounds=1)
    for game in list(map(Game.copy, positions(rules, seed)))[::3]:
        view, written = game.view(game.current_player), game.to_record()["rounds"][0]
        hand, words = written["hands"][view.seat], list(map(write_event, view.events))
        start = {"leader": view.leader, "forced_opening": view.forced_opening}
        for events in (written["events"], words, " ".join(words)):
            assert build_view(rules, view.seat, hand, events, **start) == view
        assert build_view(rules, view.seat, " ".join(hand), words, **start) == view


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        (["6-6", "knock"], "event 2: 'knock' is none of a move"),
        ([[0, "play", "6-6"], 7], "7 is not a play, a draw or a pass"),
        ([[0, "play"]], "is not a play"),
        (["6-6", "6-1", "draw"], "name the tile that you drew"),
        (None, "events must be text or a list"),
    ],
)
def test_events_that_cannot_be_read_are_named(events, cause):
    with pytest.raises(DominoesError, match=cause):
        build_view(TABLES["draw-2"].replace(hand_size=2), 0, ["6-6", "5-5"], events)


def test_a_tile_may_be_in_angle_brackets():
    assert (Tile.parse("<3:6>"), Move.parse("<3:6>")) == (Tile(6, 3), Move(3, 6))
    assert read_hand("<6:3> <5:5>,<1|0>") == [Tile(6, 3), Tile(5, 5), Tile(1, 0)]


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (Event(1, "play", Move(6, 5)), "6-5 is in your hand"),
        (Event(0, "play", Move(5, 4)), "it is seat 1's turn"),
        (Event(1, "play", Move(6, 6)), "6-6 is on the table already"),
        (Event(0, "pass"), "it is seat 1's turn"),
    ],
    ids=["our tile", "out of turn", "laid already", "another's pass"],
)
def test_events_that_cannot_follow_one_another_build_no_view(event, reason):
    rules, opening = TABLES["express-2"].replace(hand_size=2), Event(0, "play", Move(6, 6))
    with pytest.raises(DominoesError, match=f"event 2 .*{reason}"):
        build_view(rules, 0, ["6-6", "6-5"], [opening, event])


def test_a_move_outside_the_set_is_not_taken_for_the_one_with_its_action_id():
    game = Game("draw-2", 0, leader=0)
    touching, left_open = next(move for move in game.legal_moves() if move.touching)
    with pytest.raises(DominoesError, match="it does not hold that tile"):
        game.play(Move(touching - 1, left_open + 7))


@on_every_table
def test_a_game_has_the_legal_moves_of_the_view_on_turn(rules):
    for game in positions(rules.replace(max_rounds=2), seed=0):
        moves = game.legal_moves()
        assert moves == game.view(game.current_player).legal_moves()
        assert bool(moves) != game.is_over
