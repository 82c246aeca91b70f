"""Scenes, their words, and the environment's render modes."""

import copy
import pickle
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pygame
import pytest
from pettingzoo.test import render_test

import dominoes_env
from display_helpers import SHORT_MATCHES
from dominoes_env import TABLES, Game, Rules, sample_games
from dominoes_env.render import Renderer, window
from dominoes_env.render.faces import PIP_SPOTS
from dominoes_env.render.narration import caption, describe_opening, describe_sum
from dominoes_env.render.picture import draw_picture
from dominoes_env.render.rulebook import describe_rules
from dominoes_env.render.scene import current_scene, view_scene
from helpers import dealt, house_rules, on_every_table, play, play_randomly, positions


@pytest.fixture(autouse=True)
def _no_display(monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setattr(window, "_SECONDS_A_FRAME", 0)


def render(game: Game, mode: str, seat: int | None = None):
    return Renderer(game.rules, mode, seat).render(game)


def test_pettingzoos_render_test():
    assert set(dominoes_env.env().metadata["render_modes"]) == {"human", "rgb_array", "ansi"}
    render_test(dominoes_env.env)


@pytest.mark.parametrize(
    ("seed", "rules"), list(enumerate([*map(house_rules, range(12)), *SHORT_MATCHES])), ids=str
)
def test_a_scene_agrees_with_the_seats_view(seed, rules):
    seat = seed % rules.players
    for game in positions(rules, seed):
        scene, view = current_scene(game, seat), game.view(seat)
        assert view_scene(view) == scene
        assert sum(half.pips for end in scene.counting_ends for half in end) == (view.count or 0)
        assert scene.hands[seat] == view.hand
        assert tuple(map(len, scene.hands)) == view.hand_sizes
        assert (scene.events, scene.scores) == (view.events, view.scores)
        assert (scene.ends, scene.count) == (view.ends, view.count)
        assert sum(award.points for award in scene.awards) == sum(view.earned)
        assert (scene.turn, scene.boneyard_size) == (view.current_player, view.boneyard_size)
    ending = current_scene(game, seat)
    assert ending.result.ends_match
    added, taken = (
        sum(ending.result.pips_left[holder] for holder in holders)
        for holders in (ending.result.counted_seats, ending.result.deducted_seats)
    )
    bonus = sum(award.points for award in ending.awards if award.reason == "capicua")
    bonus += rules.win_bonus if ending.result.end != "target" and ending.result.points else 0
    unexplained = abs(game.round.points - bonus - max(added - taken, 0))
    assert unexplained <= rules.round_to / 2, "say how these points arise, in render/narration.py"
    assert ending.scores == tuple(game.scores)


@on_every_table
def test_hidden_tiles_change_the_open_picture_but_not_a_seats(rules):
    game = play_randomly(Game(rules, 2), 4)
    (twin,) = sample_games(game.view(1), seed=0)
    for mode in ("ansi", "rgb_array"):
        assert np.array_equal(render(game, mode, 1), render(twin, mode, 1))
        assert not np.array_equal(render(game, mode), render(twin, mode))


def test_the_text_picture():
    game = play(dealt("draw", "6-6 3-1 2-2", "6-3 5-4 0-0", boneyard="4-2 5-1"), "6-6 6-3 3-1")
    assert render(game, "ansi", 0).splitlines() == [
        "Draw to 150, round 1",
        "┌───┐",
        "│ 6 ├───────┬───────┐",
        "│ · │ 6 · 3 │ 3 * 1 │",
        "│ 6 ├───────┴───────┘",
        "└───┘",
        "Open ends: 1 6 6 6   Boneyard: 20 tiles",
        "  player_0    0  [2-2]",
        "> player_1    0  [###] [###] [###] [###]",
        "player_0 played 3-1. player_1 drew 2 tiles.",
    ]


def test_a_new_deal_tells_how_the_last_round_ended():
    game = play(dealt("express", "6-6", "5-4"), "6-6")
    assert render(game, "ansi").endswith("Round 1: player_0 went out and scored 9 points.")


@pytest.mark.parametrize(
    ("hands", "house", "words"),
    [
        (["6-6 1-0", "5-4 3-2"], {}, "Blocked: A held the fewest pips and scored 14 points."),
        (["6-6 1-0", "2-0 2-1", "5-5 5-4", "3-0 3-1"], {"teams": True}, "20 for A and C, 12 for B"),
        (
            ["6-6 5-5", "2-0 1-0", "3-0 0-0"],
            {},
            "goes to the first after the leader, A, so B scored",
        ),
        (["6-6 1-0", "5-4 3-2"], {"blocked": "nobody"}, "nobody wins a block here. Pips left: 1"),
        (["6-6 3-0", "2-0 1-0"], {}, "a tie goes to the leader's side, so A scored 3 points."),
        (["6-6 3-0", "2-0 1-0"], {"tie": "nobody"}, "with a tie for fewest pips: nobody scored."),
        (["6-6", "2-0", "1-0", "3-0"], {"teams": True}, "A and C scored 2 + 1 + 3 = 6 points."),
        (["6-6", "2-0"], {"target": 2}, "scored 2 points. A won the match."),
        (["6-6", "1-0"], {}, "scored 1 point. A won the round."),
    ],
)
def test_a_rounds_end_is_explained(hands, house, words):
    game = play(dealt("express", *hands, max_rounds=1, **house), "6-6")
    assert words in caption(current_scene(game), "ABCD"[: len(hands)])


@pytest.mark.parametrize(
    ("game", "moves", "words"),
    [
        (("fives", "5-5 1-0", "5-0 2-1", {}), "5-5 5-0", "B played 5-0@5-5 for 10 points."),
        (
            ("fives", "6-4", "6-6", {}),
            "6-4",
            "A played 6-4 for 10 points. A went out and scored 12 pips, rounded to 10 points.",
        ),
        (("fives", "6-6", "1-1", {}), "6-6", "A went out and scored 2 pips, rounded to 0 points."),
        (
            ("fives", "5-5 1-0", "5-0 2-1", {"target": 10}),
            "5-5",
            "A played 5-5 for 10 points. That reached the target of 10 in mid-round, "
            "so no pips were paid. A won the match.",
        ),
        (
            ("latin", "6-5 6-4", "5-4 3-3", {"capicua": 25, "round_to": 5}),
            "6-5 5-4 6-4",
            "A went out and scored 6 pips, rounded to 5 points, plus 25 for capicua.",
        ),
        (
            ("latin", "6-6 6-1", "3-2 2-1", {"all_pass": 25}),
            "6-6",
            "A played 6-6. B passed. All-pass bonus: A scored 25 points.",
        ),
        (
            ("latin", "6-6 6-1", "3-2 2-1", {"all_pass": 100}),
            "6-6",
            "All-pass bonus: A scored 100 points. That reached the target of 100 in mid-round",
        ),
        (
            ("cuban", "6-6 1-0", "2-0 2-1", "9-9 9-8", "3-0 3-1", {}),
            "6-6",
            "Blocked: A held the lightest single hand; A and C scored 5 + 7 = 12 points. "
            "Pips left: 1 for A, 5 for B, 35 for C, 7 for D.",
        ),
        (
            ("cuban", "6-6 3-0", "2-0 1-0", {}),
            "6-6",
            "Blocked, with a tie for the lightest single hand: nobody scored.",
        ),
        (
            ("latin", "6-6 5-4", "2-0 1-0", {"blocked": "blocker"}),
            "6-6",
            "Blocked by A, with 9 pips against 3 for B: B scored 9 points.",
        ),
        (
            ("latin", "6-6 3-0", "2-0 1-0", {"blocked": "blocker"}),
            "6-6",
            "Blocked by A, with 3 pips against 3 for B, and the blocker wins a tie: A scored 3",
        ),
        (
            ("fives", "6-6 3-1", "5-4 3-0", {"drawing": False, "block_points": "difference"}),
            "6-6",
            "Blocked: A held the fewest pips and scored 12 - 4 = 8 pips, rounded to 10 points.",
        ),
        (
            ("cuban", "6-6 1-0", "2-0 2-1", "9-9 9-8", "3-0 3-1", {"block_points": "difference"}),
            "6-6",
            "Blocked: A held the lightest single hand; A and C scored 0 points, "
            "as 5 + 7 - 1 - 35 is less than nothing.",
        ),
    ],
)
def test_each_award_is_explained(game, moves, words):
    variant, *hands, house = game
    game = play(dealt(variant, *hands, leader=0, max_rounds=1, **house), moves)
    assert caption(current_scene(game), "ABCD"[: len(hands)]).startswith(words)


@pytest.mark.parametrize(
    ("hand", "leader", "words"),
    [
        ("6-6 6-1", None, "The highest double had to open."),
        ("6-5 6-1", None, "Nobody held a double, so the highest tile had to open."),
        ("6-6 6-1", 0, ""),
    ],
)
def test_a_forced_opening_is_explained(hand, leader, words):
    game = play(dealt("express", hand, "6-0 2-1", leader=leader), hand[:3])
    assert describe_opening(current_scene(game)) == words


def test_every_rule_that_a_player_meets_changes_the_statement_of_the_rules():
    rules = Rules.preset("latin")
    changes = {"teams": False, "target": 7, "hand_size": 6, "max_pip": 9, "drawing": True}
    changes |= {"spinner": True, "blocked": "blocker", "tie": "leader", "partner_pips": True}
    changes |= {"first_leader": "random", "next_leader": "winner", "count_ends": True}
    changes |= {"round_to": 5, "capicua": 25, "all_pass": 25, "block_points": "difference"}
    changes |= {"score_pips": False, "win_bonus": 1, "finish": "exact", "opening_pass": 25}
    refinements = {"count_points": "fives_and_threes", "capicua_ends": "any"}
    refined = rules.replace(count_ends=True, capicua=25)
    for name, value in refinements.items():
        assert describe_rules(refined.replace(**{name: value})) != describe_rules(refined), name
    unstated = vars(rules).keys() - changes.keys() - refinements.keys()
    unstated -= {"variant", "players", "max_rounds"}
    assert not unstated, "give a new rule a sentence in render/rulebook.py, and a value above"
    for name, value in changes.items():
        assert describe_rules(rules.replace(**{name: value})) != describe_rules(rules), name


def test_the_count_is_told_as_a_sum_and_the_rules_say_when_the_spinner_drops_out():
    game = dealt("fives", "5-5 5-3 6-5 1-0", "5-4 4-4 6-6 2-0", leader=0)
    moves = ["5-5", "5-4", "5-3", "4-4", "5-6"]
    sums = [describe_sum(current_scene(play(game, move))) for move in moves]
    assert sums == ["2×5", "4 + 2×5", "4 + 3", "2×4 + 3", "2×4 + 3 + 6"]
    assert "the spinner stops counting" in " ".join(describe_rules(game.rules))


def test_the_text_has_the_count_and_the_scores_of_mid_round():
    game = play(dealt("fives", "5-5 1-0", "5-0 2-1", leader=0, scores=[20, 5]), "5-5 5-0")
    assert render(game, "ansi").splitlines()[-4:-1] == [
        "Open ends: 0 5 5 5   Count: 10   Boneyard: 24 tiles",
        "> player_0   30  [1-0]",
        "  player_1   15  [2-1]",
    ]


@pytest.mark.parametrize("change", [{"count": 15}, {"awards": ()}, {"counting_ends": ()}], ids=str)
def test_the_picture_shows_the_count_and_the_last_award(change):
    scene = current_scene(play(dealt("fives", "5-5 1-0", "5-0 2-1", leader=0), "5-5"))
    assert draw_picture(scene, "AB", "") != draw_picture(replace(scene, **change), "AB", "")


def test_every_face_has_its_number_of_pips():
    assert [len(set(spots)) for spots in PIP_SPOTS] == list(range(10))


def test_frames_keep_their_shape_and_change_with_each_move_even_with_a_huge_hand():
    sixes = " ".join(f"6-{pips}" for pips in range(7))
    game = dealt("draw", sixes, "0-0 1-0 1-1 2-0 2-1 2-2 3-0")
    before = render(game, "rgb_array")
    after = render(play(game, "6-6"), "rgb_array")
    assert game.view(0).hand_sizes == (6, 21)
    assert (before.shape, before.dtype) == (after.shape, after.dtype) == ((640, 960, 3), np.uint8)
    assert (before != after).any()
    assert max(map(len, render(game, "ansi").splitlines())) <= 80


def test_the_window_shows_the_picture_survives_copying_and_closes():
    env = dominoes_env.env(render_mode="human")
    env.reset(seed=0)
    shown = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    assert np.array_equal(shown, render(env.game, "rgb_array"))
    for twin in (copy.deepcopy(env), pickle.loads(pickle.dumps(env))):
        assert twin.game.view(0) == env.game.view(0)
        assert twin.render() is None
    env.close()
    assert pygame.display.get_surface() is None


def test_a_window_of_the_users_own_is_left_open():
    pygame.display.init()
    pygame.display.set_caption("mine")
    pygame.display.set_mode((64, 64))
    renderer = Renderer(TABLES["draw-2"], "human", None)
    renderer.render(Game(TABLES["draw-2"], 0))
    renderer.close()
    assert pygame.display.get_surface() is not None
    pygame.display.quit()


def test_a_window_that_was_closed_by_hand_stays_closed():
    renderer, game = Renderer(TABLES["draw-2"], "human", None), Game(TABLES["draw-2"], 0)
    renderer.render(game)
    pygame.event.post(pygame.event.Event(pygame.QUIT))
    renderer.render(game)
    renderer.render(game)
    assert pygame.display.get_surface() is None


def test_text_needs_no_picture_library_and_pixels_need_no_display():
    script = """
import sys, dominoes_env
for mode in ("ansi", "rgb_array"):
    env = dominoes_env.env(render_mode=mode)
    env.reset()
    env.render()
    print(sorted({"PIL", "pygame", "torch"} & set(sys.modules)))
"""
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.splitlines() == ["[]", "['PIL']"]
