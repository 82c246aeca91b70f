"""Bad input names its cause, changes nothing, and never reaches a kernel."""

import dataclasses
import tracemalloc

import numpy as np
import pytest

from dominoes_env import (
    TABLES,
    DominoesError,
    Game,
    IllegalMoveError,
    Move,
    Rules,
    VectorEnv,
    raw_env,
)
from dominoes_env.envs.game_batch import MOST_ENVS
from helpers import dealt, play, play_randomly

TINY = Rules.preset("draw", max_pip=2, hand_size=2)
HANDS = [["0-0", "1-0"], ["1-1", "2-0"]]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"players": 3, "teams": True}, "pairs need 4 players, not 3"),
        ({"hand_size": 15}, "2 hands of 15 need 30 tiles, but a double-6 set has 28"),
        ({"max_pip": 3}, "a double-3 set has 10"),
        ({"variant": "mexican"}, "variant must be one of 'draw', 'express', 'fives'"),
        ({"capicua": 25}, "capicua needs a line with two ends, so it cannot go with a spinner"),
        ({"variant": "fives", "capicua": 1}, "cannot go with a spinner"),
        ({"variant": "latin", "capicua": 1001}, "capicua: .* 1000"),
        ({"variant": "latin", "capicua": True}, "capicua: .*not true or false"),
        ({"variant": "latin", "players": 3, "teams": True}, "pairs need 4 players, not 3"),
        ({"variant": "cuban", "max_pip": 6}, "4 hands of 10 need 40 tiles"),
        ({"all_pass": -1}, "all_pass: .* 0"),
        ({"all_pass": 1001}, "all_pass: .* 1000"),
        ({"round_to": 0}, "round_to: .* 1"),
        ({"round_to": 11}, "round_to: .* 10"),
        ({"count_ends": 5}, "count_ends"),
        ({"players": 5}, "players must be a whole number from 2 to 4"),
        ({"max_pip": 12}, "max_pip: .* 9"),
        ({"hand_size": 0}, "hand_size"),
        ({"target": 0}, "target"),
        ({"target": 40_000}, "target"),
        ({"target": 99.5}, "target"),
        ({"max_rounds": 0}, "max_rounds"),
        ({"blocked": "heaviest"}, "blocked: .*'blocker' or 'blocker_or_leader'"),
        ({"taget": 100}, "unknown key 'taget'"),
    ],
)
def test_impossible_rules_are_refused(settings, cause):
    with pytest.raises(DominoesError, match=cause):
        Rules.preset(**settings)
    with pytest.raises(DominoesError, match=cause):
        raw_env(**settings)


def test_rules_are_frozen_and_changes_are_checked():
    with pytest.raises(dataclasses.FrozenInstanceError):
        TINY.hand_size = 40
    with pytest.raises(DominoesError, match="2 hands of 40"):
        TINY.replace(hand_size=40)


@pytest.mark.parametrize("rules", [None, "draw", {"variant": "draw"}])
def test_games_and_batches_need_real_rules(rules):
    with pytest.raises(DominoesError, match=r"must be a table's name or|table must be one of"):
        Game(rules)
    with pytest.raises(DominoesError, match=r"must be a table's name or|table must be one of"):
        VectorEnv(rules, 4)


BAD_STARTS = [
    ({"hands": [["0-0", "1-0"], ["0-1", "2-0"]]}, "1-0 dealt twice"),
    ({"hands": HANDS, "boneyard": ["2-1"]}, "2-2 missing"),
    ({"hands": HANDS, "boneyard": ["2-1", "2-2", "0-0"]}, "0-0 dealt twice"),
    ({"hands": [["0-0", "9-9"], HANDS[1]]}, "9-9 not in a double-2 set"),
    ({"hands": [["0-0"], ["1-0", "1-1", "2-0"]]}, "hand 0 has 1 tiles, not 2"),
    ({"hands": HANDS[:1]}, "a list of 2 hands"),
    ({"hands": ["0-0 1-0", "1-1 2-0"]}, "hand 0 must be a list of tiles"),
    ({"hands": [["0-0", "ten"], HANDS[1]]}, "'ten' is not a tile"),
    ({"boneyard": ["2-1", "2-2"]}, "a boneyard needs hands"),
    ({"leader": 2}, "leader must be a whole number from 0 to 1"),
    ({"leader": -1}, "leader must be"),
    ({"scores": [1, 2, 3]}, "scores must be 2 numbers"),
    ({"scores": [150, 0]}, "a score must be a whole number from 0 to 149"),
    ({"scores": [-1, 0]}, "a score must be"),
]


@pytest.mark.parametrize(("start", "cause"), BAD_STARTS)
def test_an_impossible_start_is_refused_and_leaves_the_environment_as_it_was(start, cause):
    with pytest.raises(DominoesError, match=cause):
        Game(TINY, 0, **start)
    env = raw_env(TINY)
    env.reset(seed=1)
    before = env.state()
    with pytest.raises(DominoesError, match=cause):
        env.reset(seed=2, options=start)
    assert np.array_equal(env.state(), before)
    env.reset()
    assert env.game.round == Game(TINY, 1, match=1).round


@pytest.mark.parametrize("seed", [-1, 2**64, 1.5, "7"])
def test_a_bad_seed_is_refused(seed):
    with pytest.raises(DominoesError, match="seed must be a whole number"):
        Game(TINY, seed)


@pytest.mark.parametrize("seat", [-1, 2, 1000, None])
def test_a_view_needs_a_real_seat(seat):
    with pytest.raises(DominoesError, match="seat must be"):
        Game(TINY, 0).view(seat)


@pytest.mark.parametrize(
    ("move", "cause"),
    [
        ("6-5", "does not hold that tile; legal moves: 6-3"),
        ("2-1", "the open ends are 6"),
        (Move(3, 6), "the open ends are 6"),
        (3 * 7 + 6, r"3-6 \(action 27\)"),
        ("9-9", "does not hold"),
        (Move(-1, 200), "does not hold"),
        ("pass", "not a tile"),
        *((action, "from 0 to 48") for action in (-1, 49, 255, 256 + 45, 2**70, 45.0, True, None)),
    ],
)
def test_an_illegal_move_is_refused_and_changes_nothing(move, cause):
    game = play(dealt("express", "6-6 6-5", "6-3 2-1"), "6-6")
    before = game.records.tobytes()
    with pytest.raises(IllegalMoveError, match=cause):
        game.play(move)
    assert (game.records.tobytes(), game.current_player) == (before, 1)


@pytest.mark.parametrize(
    ("house", "move", "cause"),
    [
        ({"count_ends": False}, "4-3@4-4", "names a double only under count_ends"),
        ({"count_ends": False}, 49 + 31, "from 0 to 48"),
        ({}, "4-3@4-1", "must name a double that the tile fits"),
        ({}, "4-3@6-6", "must name a double that the tile fits"),
        ({}, "1-1@1-1", "must name a double that the tile fits"),
        ({}, "4-3@", "is not a tile"),
        ({}, "4-3@4-4@4-4", "is not a tile"),
        ({}, "4-3@3-3", "the open ends are 1 and 4"),
        ({}, "1-2@1-1", "1 is open but not on its double; legal moves: 1-2, 4-3@4-4"),
        ({}, 31, r"4-3 \(action 31\): 4 is open only on its double"),
        ({}, 98, "from 0 to 97"),
    ],
)
def test_a_move_that_misnames_a_double_is_refused_and_changes_nothing(house, move, cause):
    game = play(dealt("fives", "4-1 4-3 2-1", "4-4 6-5 6-6", leader=0, **house), "4-1 4-4")
    before = game.records.tobytes()
    with pytest.raises(IllegalMoveError, match=cause):
        game.play(move)
    assert game.records.tobytes() == before


def test_no_move_follows_the_end_of_the_match():
    game = play_randomly(Game(TINY.replace(target=1), 0))
    for action in range(TINY.num_actions):
        with pytest.raises(IllegalMoveError, match="the match is over"):
            game.play(action)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("fault", ["masked", "alias", -1, 49, 2**40, -(2**63)])
def test_one_illegal_action_in_a_batch_names_its_game_and_changes_none(threads, fault):
    envs = VectorEnv(TABLES["express-2"], 600, seed=0, threads=threads, copy=False)
    batch = envs.reset()
    actions = envs.sample_actions()
    named = {"masked": batch.action_mask[577].argmin(), "alias": actions[577] + 256}
    actions[577] = named.get(fault, fault)
    games, shown = envs.games.tobytes(), batch.copy()
    with pytest.raises(IllegalMoveError, match=r"game 577: .*(cannot play|from 0 to 48)"):
        envs.step(actions)
    assert envs.games.tobytes() == games
    assert all(map(np.array_equal, batch, shown))


@pytest.mark.parametrize("actions", [[0] * 3, [0] * 5, [[0]] * 4, [0.0] * 4, [True] * 4, 0, None])
def test_a_batch_needs_one_whole_number_a_game(actions):
    envs = VectorEnv(TINY, 4, seed=0)
    envs.reset()
    with pytest.raises(IllegalMoveError, match="actions must be 4 whole numbers"):
        envs.step(actions)


def test_views_of_a_batch_check_their_rows():
    envs = VectorEnv(TINY, 4, seed=0)
    envs.reset()
    with pytest.raises(IndexError):
        envs.views([4])


def test_nothing_runs_before_reset():
    envs, env = VectorEnv(TINY, 1), raw_env()
    batch_calls = [lambda: envs.step([0]), envs.sample_actions, envs.views, envs.state]
    single_calls = [lambda: env.step(0), lambda: env.observe("player_0"), env.state, env.last]
    for call in (*batch_calls, *single_calls, env.agent_iter):
        with pytest.raises(DominoesError, match=r"call reset\(\) first"):
            call()


@pytest.mark.parametrize("size", [0, -1, MOST_ENVS + 1, 10**12, 2.5])
def test_a_batch_past_the_size_limit_is_refused_before_any_allocation(size):
    tracemalloc.start()
    try:
        with pytest.raises(DominoesError, match=r"num_envs .* from 1 to 4,000,000"):
            VectorEnv(TINY, size)
        assert tracemalloc.get_traced_memory()[1] < 1_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("option", ["episode", "reward", "on_illegal", "render_mode"])
def test_an_unknown_choice_is_refused(option):
    with pytest.raises(DominoesError, match=f"{option} must be one of"):
        raw_env(**{option: "other"})


def test_a_variant_that_contradicts_the_given_rules_is_refused():
    with pytest.raises(DominoesError, match="has variant='draw', not 'express'"):
        raw_env("express", rules=TINY)


def test_a_bad_thread_count_is_refused():
    with pytest.raises(DominoesError, match="threads must be"):
        VectorEnv(TINY, 4, threads=0)
