"""The page in headless Chromium, against the real commands."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest
from playwright.sync_api import Page, expect, sync_playwright

from dominoes_env import Game, Rules, read_records, write_records
from helpers import play_randomly

PATIENCE = 120_000  # in milliseconds; a first request may have kernels to compile
PLAYABLE = "#own-hand button:enabled"
MARKUP_NAME = "<img src=x>"
QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@contextlib.contextmanager
def serving(*arguments: str, folder: Path | None = None) -> Iterator[str]:
    command = [sys.executable, "-m", "dominoes_agents", *arguments, "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_FLAGS)


@pytest.fixture(scope="module")
def address(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("agents")
    (folder / "named.py").write_text(
        "from dominoes_agents.bots import Bot\n"
        "class Named(Bot):\n"
        "    def __init__(self, rules):\n"
        "        super().__init__('heavy', rules, 0)\n"
        f"        self.name = {MARKUP_NAME!r}\n"
    )
    with serving("play", "--seed", "5", "--opponents", "named:Named", folder=folder) as address:
        yield address


@pytest.fixture
def page(browser):
    context = browser.new_context(reduced_motion="reduce")
    context.set_default_timeout(PATIENCE)
    expect.set_options(timeout=PATIENCE)
    context.add_init_script("if (location.host) localStorage.setItem('dominoes-pace', '0')")
    errors, hosts = [], set()
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("request", lambda request: hosts.add(re.split("[/:]+", request.url)[1]))
    yield context.new_page()
    context.close()
    assert (errors, hosts) == ([], {"127.0.0.1"})


def deal(page: Page, address: str, variant: str, seating: str, target: int = 100) -> None:
    page.goto(address)
    page.check(f"[value={variant}]")
    page.select_option("[name=seating]", seating)
    page.fill("[name=target]", str(target))
    page.keyboard.press("Enter")
    wait_for_choice(page)


def wait_for_choice(page: Page) -> str:
    """The text of what has the focus, once the page waits for the person."""
    choice = f"{PLAYABLE}:focus, #ends :focus, #continue:not([hidden]):focus"
    return page.wait_for_function(
        "choice => (e => e && (e.value || e.textContent))(document.querySelector(choice))",
        arg=choice,
    ).json_value()


def press_until(page: Page, wanted: str) -> list[str]:
    pressed = []
    while not (choice := wait_for_choice(page)).startswith(wanted):
        assert choice != "Play again", f"the match ended with no {wanted!r}"
        pressed.append(choice)
        page.keyboard.press("Enter")
    return pressed


def play_first_tile(page: Page) -> None:
    page.locator(PLAYABLE).first.click()
    if page.locator("#ends button").count():
        page.locator("#ends button").first.click()


def test_a_whole_match_by_keyboard_ends_with_its_record(page, address):
    deal(page, address, "express", "pairs", target=70)
    pressed = press_until(page, "Play again")
    with page.expect_download() as download:
        page.click("#download")
    (game,) = read_records(download.value.path())
    own_tiles = [
        str(event.tile)
        for played in game.rounds
        for event in played.events
        if event.move and event.seat == 0
    ]
    assert (game.rules.table_name, game.is_over) == ("express-pairs", True)
    assert [choice for choice in pressed if choice[0].isdigit()] == own_tiles
    assert pressed.count("Next round") == len(game.rounds) - 1
    winners = ["You and North", "East and West"][game.winner]
    expect(page.locator("#status")).to_contain_text(f"points. {winners} won the match.")
    expect(page.locator("#scoresheet tfoot td")).to_have_text(list(map(str, game.scores)))
    expect(page.locator("#train .tile")).to_have_count(sum(bool(e.move) for e in game.round.events))


def test_choosing_an_end_on_a_phone(page, address):
    page.set_viewport_size({"width": 360, "height": 700})
    deal(page, address, "draw", "4", target=1000)
    tile = press_until(page, "On the")[-1]
    page.keyboard.press("Escape")
    expect(page.locator(".target")).to_have_count(0)
    page.keyboard.press("h")
    expect(page.locator("#opinion")).to_contain_text(tile[::-1])
    page.click(f"#own-hand [value='{tile}']")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator("#board").bounding_box()["width"] > 320
    boxes = page.locator(".tile").evaluate_all("all => all.map(t => t.getBoundingClientRect())")
    assert all(0 <= box["left"] < box["right"] <= 360 for box in boxes)
    with page.expect_request("**/moves") as sent:
        page.locator(".target").last.click()
    assert sent.value.post_data_json["move"] == tile


@pytest.fixture
def fresh_address():
    """A server's deals depend on how many matches it has started."""
    with serving("play", "--seed", "5", "--opponents", "heavy") as address:
        yield address


def sheet_sums(page: Page) -> list[int]:
    cells = [int(cell or 0) for cell in page.locator("#scoresheet tbody td").all_inner_texts()]
    return [sum(cells[0::2]), sum(cells[1::2])]


def test_all_fives_shows_the_count_the_placements_points_and_the_awards(page, fresh_address):
    page.set_viewport_size({"width": 360, "height": 700})
    deal(page, fresh_address, "fives", "2", target=150)
    shown = []
    while (choice := wait_for_choice(page)) != "Play again":
        totals = list(map(int, page.locator("#scoresheet tfoot td").all_inner_texts()))
        assert sheet_sums(page) == totals
        if choice[0].isdigit():
            parts = ("#count b", "#own-hand :focus .gain", ".north .gain")
            shown.append([choice, totals, *(page.locator(p).all_inner_texts() for p in parts)])
        elif choice != "Next round":
            parts = ("#ends button", "#targets text")
            shown[-1] += [page.locator(part).all_text_contents() for part in parts]
            assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.keyboard.press("Enter")
    with page.expect_download() as download:
        page.click("#download")
    (game,) = read_records(download.value.path())
    views = (each.view(0) for each in Game.replay(game.to_record()))
    expected = []
    for view in (view for view in views if view.legal_moves()):
        tile, plays = shown[len(expected)][0], [event for event in view.events if event.move]
        moves = {move: gain for move, gain in view.move_points().items() if str(move.tile) == tile}
        most = max(moves.values())
        north_scored = bool(view.count and view.count % 5 == 0 and plays[-1].seat == 1)
        gains = [f"+{most}"] * (most > 0), [f"+{view.count}"] * north_scored
        expected.append([tile, list(view.scores), [str(view.count)], *gains])
        if len(moves) > 1:
            buttons = [
                f"On the {str(move)[4:] or move.touching} (+{moves[move]})" for move in moves
            ]
            expected[-1] += [buttons, [f"+{gain}" for gain in moves.values()]]
    assert shown == expected
    assert any(turn[3] and turn[5:] for turn in shown)
    assert any(turn[4] for turn in shown)
    assert sheet_sums(page) == game.scores


def test_the_dialog_offers_each_games_own_seatings_targets_and_agents(page):
    with serving("play", "--variant", "latin", "--players", "2", "--opponents", "tips") as address:
        page.goto(address)
        seatings, greedy = page.locator("[name=seating] :enabled"), "#opponents [value=greedy]"
        expect(seatings).to_have_text(["two players", "two pairs"])
        page.check("[value=fives]")
        expect(page.locator("[name=target]")).to_have_value("250")
        expect(page.locator(greedy)).to_have_count(1)
        page.select_option("[name=seating]", "3")
        expect(page.locator("[name=target]")).to_have_value("200")
        page.check("[value=cuban]")
        expect(seatings).to_have_text(["two pairs"])
        expect(page.locator(greedy)).to_have_count(0)
        page.click("#deal")
        expect(page.locator("#title")).to_have_text("Cuban in pairs to 100, round 1")
        expect(page.locator("#count")).to_be_hidden()


def test_a_reload_keeps_the_match_even_between_rounds(page, address):
    deal(page, address, "express", "2", target=1000)
    for stop in ("", "Next round"):
        press_until(page, stop)
        before = [page.inner_html(part) for part in ("#train", "#seats", "#status")]
        page.reload()
        wait_for_choice(page)
        assert [page.inner_html(part) for part in ("#train", "#seats", "#status")] == before


def test_a_tab_that_has_fallen_behind_catches_up(page, address):
    deal(page, address, "express", "2")
    other = page.context.new_page()
    other.goto(page.url)
    play_first_tile(other)
    expect(other.locator("#log")).to_contain_text("You played")
    wait_for_choice(other)
    play_first_tile(page)
    expect(page.locator("#error")).to_contain_text("The match has moved on")
    expect(page.locator("#log li")).to_have_text(other.locator("#log li").all_inner_texts())


def test_names_stay_text_and_a_lost_match_offers_a_new_one(page, address):
    deal(page, address, "draw", "2")
    expect(page.locator(".north small")).to_have_text(MARKUP_NAME)
    page.goto(f"{address}#forgotten")
    expect(page.locator("#error")).to_contain_text("no longer holds this match")
    expect(page.locator("#setup")).to_be_visible()


def test_a_replay_steps_through_rounds_with_opinions(page, tmp_path):
    game = play_randomly(Game(Rules.preset("express", 3, max_rounds=2), 0))
    write_records(tmp_path / "match.jsonl", [game])
    with serving("replay", str(tmp_path / "match.jsonl"), "--agent", "counter") as address:
        page.goto(address)
        expect(page.locator("#status")).to_have_text("The tiles are dealt.")
        page.keyboard.press("End")
        expect(page.locator("#status")).to_contain_text(f"{game.rounds[0].points} points")
        page.keyboard.press("ArrowRight")
        expect(page.locator("#title")).to_contain_text("round 2")
        page.click("#forward")
        opening = str(game.rounds[1].events[0].move)
        expect(page.locator("#opinion tr", has_text="played")).to_contain_text(opening)
        expect(page.locator("#opinion tr")).to_have_count(7)
        page.reload()
        expect(page.locator("#status")).to_contain_text(f"played {opening}")
        page.fill("#position", str(len(game.round.events) - 3))
        page.click("#autoplay")
        expect(page.locator("#status")).to_contain_text("The match stopped after 2 rounds.")
