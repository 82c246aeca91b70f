"""Scenes, their words, and the environment's render modes."""

import copy
import pickle
import subprocess
import sys

import numpy as np
import pygame
import pytest
from pettingzoo.test import render_test

import dominoes_env
from dominoes_env import TABLES, Game, sample_games
from dominoes_env.render import Renderer, window
from dominoes_env.render.faces import PIP_SPOTS
from dominoes_env.render.narration import caption
from dominoes_env.render.scene import current_scene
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


@pytest.mark.parametrize("seed", range(12))
def test_a_scene_agrees_with_the_seats_view(seed):
    rules = house_rules(seed)
    seat = seed % rules.players
    for game in positions(rules, seed):
        scene, view = current_scene(game, seat), game.view(seat)
        assert scene.hands[seat] == view.hand
        assert tuple(map(len, scene.hands)) == view.hand_sizes
        assert (scene.events, scene.scores) == (view.events, view.scores)
        assert scene.ends == view.ends
        assert (scene.turn, scene.boneyard_size) == (view.current_player, view.boneyard_size)
    ending = current_scene(game, seat)
    assert ending.result.ends_match
    pips = [ending.result.pips_left[scorer] for scorer in ending.result.counted_seats]
    assert sum(pips) == game.round.points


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
        (["6-6 3-0", "2-0 1-0"], {}, "Blocked and tied: A came first from the leader"),
        (["6-6 3-0", "2-0 1-0"], {"tie": "nobody"}, "with a tie for fewest pips: nobody scored."),
        (["6-6", "2-0", "1-0", "3-0"], {"teams": True}, "A and C scored 2 + 1 + 3 = 6 points."),
        (["6-6", "2-0"], {"target": 2}, "scored 2 points. A won the match."),
        (["6-6", "1-0"], {}, "scored 1 point. The match stopped after 1 round."),
    ],
)
def test_a_rounds_end_is_explained(hands, house, words):
    game = play(dealt("express", *hands, max_rounds=1, **house), "6-6")
    assert words in caption(current_scene(game), "ABCD"[: len(hands)])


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
