"""The observation's memory layout and its table in the docs."""

import re
from pathlib import Path

import numpy as np
import pytest

from dominoes_env import ALL_TABLES, TABLES, Layout, Rules, VectorEnv
from dominoes_env.engine.observation import observe_history, observe_seat, observe_views
from dominoes_env.engine.state import TABLE, new_games
from dominoes_env.match.observation import PARTS
from helpers import dealt, house_rules, play, positions

MANUAL = Path(__file__).parents[3] / "docs/reference/observation.md"
GUARD, UNWRITTEN = 80, -77
SEATINGS = [(2, False), (3, False), (4, False), (4, True)]


def table_after(heading):
    section = MANUAL.read_text(encoding="utf-8").split(f"{heading}\n")[1]
    lines = re.search(r"(^\|.*\n)+", section, re.MULTILINE)[0].splitlines()[2:]
    return [[cell.strip(" `") for cell in line.strip("|").split("|")] for line in lines]


def test_documented_parts_are_those_of_the_code():
    assert table_after("## Observation") == [
        [part.name, " × ".join(map(str, part.dimensions)), str(part.highest), part.meaning]
        for part in PARTS
    ]


def test_documented_shapes_are_those_of_the_code():
    layouts = {name: (Layout(rules), Layout(rules, True)) for name, rules in ALL_TABLES.items()}
    assert table_after("### Sizes") == [
        [name, str(plain.size), str(long.size), str(plain.state_size)]
        for name, (plain, long) in layouts.items()
    ]


@pytest.mark.parametrize("max_pip", range(1, 10))
@pytest.mark.parametrize("history", [False, True])
@pytest.mark.parametrize("count_ends", [False, True])
def test_wide_stores_write_every_byte_of_a_row_and_none_outside(max_pip, history, count_ends):
    for seed, (players, teams) in enumerate(SEATINGS[:2] if max_pip == 1 else SEATINGS):
        rules = house_rules(seed, max_pip=max_pip, players=players, teams=teams, max_rounds=1)
        rules = rules.replace(count_ends=count_ends)
        layout = Layout(rules, history)
        for number, game in enumerate(positions(rules, seed)):
            sizes, view = (layout.size, rules.num_actions), game.view(number % players)
            buffers = [np.full((1, size + 2 * GUARD), UNWRITTEN, np.int8) for size in sizes * 2]
            rows = [buffer[:, GUARD:-GUARD] for buffer in buffers]
            observe_views(1, 1, view.records, layout.offsets, *rows[:2])
            observe_seat(game.records, view.seat, rows[2][0], rows[3][0])
            observe_history(game.records, view.seat, layout.offsets, rows[2][0])
            assert [row.tolist() for row in rows[:2]] == [row.tolist() for row in rows[2:]]
            for buffer, row in zip(buffers, rows, strict=True):
                assert row.min() >= 0
                assert np.count_nonzero(buffer == UNWRITTEN) == 2 * GUARD


@pytest.mark.parametrize("max_pip", [1, 2, 3, 6, 9])
@pytest.mark.parametrize("drawing", [False, True])
def test_no_round_has_more_events_than_the_history_holds(max_pip, drawing):
    for seed in range(8):
        rules = house_rules(seed, max_pip=max_pip, drawing=drawing)
        rows = Layout(rules, history=True).shapes["history"][0]
        envs = VectorEnv(rules, 200, seed, threads=1)
        envs.reset()
        for _ in range(rules.num_tiles):
            envs.step(envs.sample_actions())
            table = envs.games["table"]
            # What one more move can add: itself, the whole boneyard, and a pass by every seat.
            events = table["log_size"] + table["opening_draws"]
            still_possible = 1 + table["boneyard_size"] * drawing + rules.players
            assert (events + still_possible).max() <= min(rows, TABLE["log"].shape[0])


def test_history_only_appends_to_the_observation():
    for game in positions(TABLES["draw-3"].replace(max_rounds=1)):
        plain, long = (game.view(1).observe(history)["observation"] for history in (False, True))
        assert np.array_equal(plain, long[: len(plain)])


@pytest.mark.parametrize("seed", range(9))
def test_the_full_history_adds_just_the_tiles_that_the_seat_drew(seed):
    rules = house_rules(seed, drawing=True, hand_size=3, max_pip=5 + seed % 5)
    envs = VectorEnv(rules, 16, seed, history="full")
    batch, drawn = envs.reset(), 0
    for _ in range(20):
        for view, observation in zip(envs.views(), batch.observation, strict=True):
            expected = view.observe(history=True)["observation"]
            for row, event in zip(
                envs.layout.split(expected)["history"], view.events, strict=False
            ):
                if event.kind == "draw" and event.seat == view.seat:
                    row[2:], drawn = event.tile, drawn + 1
            assert observation.tolist() == view.observe("full")["observation"].tolist()
            assert observation.tolist() == expected.tolist()
        batch = envs.step(envs.sample_actions())
    assert drawn


def test_a_void_in_draw_is_put_in_doubt_by_later_draws():
    game = dealt("draw", "6-6 6-2 5-5", "3-0 4-0 4-3", boneyard="6-1 5-0 2-0", spinner=False)
    assert play(game, "6-6 6-1").view(0).voids[1] == {6}
    play(game, "6-2 2-0")
    parts = Layout(game.rules).split(game.view(0).observe()["observation"])
    assert parts["voids"][1].nonzero()[0].tolist() == [1, 2]
    assert parts["suit_caps"][1].tolist() == [0, 0, 0, 0, 0, 0, 1]


def test_split_gives_named_views_of_a_batch():
    envs = VectorEnv(Rules.preset("express", 4, teams=True), 5, seed=0)
    observations = envs.reset().observation
    parts = envs.layout.split(observations)
    assert (parts["laid"].shape, parts["scores"].shape) == ((5, 4, 28), (5, 2))
    assert np.shares_memory(parts["laid"], observations)


@pytest.mark.parametrize("target", [1, 3, 7, 150, 9973, 9999, 10_000])
def test_a_scores_percentage_is_exact_without_a_division(target):
    scale = int(new_games(Rules.preset(target=target), 1)["table"]["rules"]["percent_a_point"][0])
    scores = np.arange(target + 1)
    assert np.array_equal(scores * scale >> 32, 100 * scores // target)
