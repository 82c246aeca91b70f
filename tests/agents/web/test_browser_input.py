"""The page of `dominoes-rl play` makes no move that the person did not mean, and hides nothing."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Page, expect

from browsing import (
    COVERED_TILES,
    PLAYABLE,
    deal,
    delaying,
    off_screen,
    own_lobby,
    play_first_tile,
    press_until,
    resize,
    serving,
    wait_for_choice,
)

OPTIONS = "--seed=5", "--opponents=heavy", "--hints=heavy"


@pytest.fixture
def address(browser):
    with own_lobby("heavy", hints="heavy") as address:
        yield address


def watch_moves(page: Page) -> list[str]:
    """A list that the moves which the page sends from here on are added to."""
    moves = []

    def note(request):
        if request.url.endswith("/moves"):
            moves.append(request.post_data_json["move"])

    page.on("request", note)
    return moves


def hint_for(page: Page, move: str) -> None:
    """Press H, and have the adviser name `move`."""

    def answer(route):
        opinion = route.fetch().json()
        opinion["moves"].sort(key=lambda one: one["move"] != move)
        route.fulfill(json=opinion)

    page.route("**/hint?*", answer, times=1)
    page.keyboard.press("h")
    expect(page.locator("#advice")).to_contain_text(f"would play {move}")


def test_the_score_sheet_keeps_its_focus_and_a_click_while_the_others_move(page, address):
    deal(page, address, "cuban", "pairs", target=10_000)
    press_until(page, "Next round")
    page.keyboard.press("Enter")
    wait_for_choice(page)
    button = page.locator("#scoresheet button")
    with delaying(page, "**/moves"):
        play_first_tile(page)
        button.hover()
        page.mouse.down()
    page.wait_for_selector(PLAYABLE)
    expect(button).to_be_focused()
    page.mouse.up()
    assert wait_for_choice(page) == "Back to the game"


def test_a_second_enter_plays_no_tile_and_no_end(page, address):
    deal(page, address, "express", "2", target=10_000)
    tile = press_until(page, "On the")[-1]
    page.keyboard.press("Escape")
    moves = watch_moves(page)
    page.keyboard.press("Enter")
    page.keyboard.press("Enter")
    assert (wait_for_choice(page), moves) == (tile, [])
    press_until(page, "Next round")
    page.keyboard.press("Enter")
    page.wait_for_selector(PLAYABLE)
    moves.clear()
    for key in ("Enter", "Space"):
        page.keyboard.press(key)
    wait_for_choice(page)
    assert moves == []


def test_after_a_hint_enter_takes_the_advised_end_of_a_tile_that_is_held(page, address):
    deal(page, address, "express", "2", target=10_000)
    tile = press_until(page, "On the")[-1]
    end = page.locator("#ends button").last.inner_text()[-1]
    advised, moves = tile if tile[0] == end else tile[::-1], watch_moves(page)
    hint_for(page, advised)
    with page.expect_response("**/moves"):
        page.keyboard.press("Enter")
    assert moves == [advised]


def test_a_hint_for_another_tile_than_the_held_one_is_marked_and_followed(page, address):
    deal(page, address, "express", "2", target=10_000)
    others = page.locator(f"{PLAYABLE}:not([aria-pressed])")
    while (held := press_until(page, "On the")[-1]) and not others.count():
        page.keyboard.press("Enter")
    tile, ends = others.first.get_attribute("value"), page.locator("#ends").inner_text()
    advised, moves = tile if tile[0] in ends else tile[::-1], watch_moves(page)
    hint_for(page, advised)
    expect(page.locator(".target.advised")).to_have_count(1)
    assert wait_for_choice(page) == tile
    page.click(f"#own-hand [value='{held}']")
    expect(page.locator("#own-hand .advised")).to_have_attribute("value", tile)
    hint_for(page, advised)
    with page.expect_response("**/moves"):
        page.keyboard.press("Enter")
    assert moves == [advised]


def test_the_buttons_for_the_ends_are_in_the_order_of_the_table(page, address):
    deal(page, address, "express", "2", target=10_000)
    orders = set()
    while len(orders) < 2:  # until the lower number has been on either side
        press_until(page, "On the")
        # An outline's first figure is the number that touches the end.
        outlines = page.locator(".target").evaluate_all(
            """all => all.map(one => one.querySelector(".figure")).map(near => {
                const { e: x, f: y } = near.transform.baseVal[0].matrix;
                return [x, y, `On the ${near.textContent}`];
            })"""
        )
        buttons = page.locator("#ends button").all_inner_texts()
        assert buttons == [end for _, _, end in sorted(outlines)]
        orders.add(buttons == sorted(buttons))
        page.keyboard.press("Enter")


def test_a_points_tag_covers_no_tile_even_on_an_arm_that_runs_down(page, address):
    deal(page, address, "fives", "2", target=10_000)
    page.select_option("#agent", "greedy")
    page.focus("#status")
    runs_down = False
    while not runs_down:
        if wait_for_choice(page)[0].isdigit() and page.locator("#own-hand .gain").count():
            page.keyboard.press("h")
            expect(page.locator(".points")).to_have_count(1)
            assert page.evaluate(COVERED_TILES) == 0
            near, far = page.locator(".target .figure").evaluate_all(
                "all => all.map(half => half.transform.baseVal[0].matrix.f)"
            )
            runs_down = far > near
        page.keyboard.press("Enter")


def test_the_others_wait_while_the_dialog_is_open(page, address):
    deal(page, address, "cuban", "pairs")
    with page.expect_response("**/moves"), delaying(page, "**/moves"):
        play_first_tile(page)
        page.keyboard.press("n")
    expect(page.locator(".thinking")).to_have_count(1)
    log = page.inner_text("#log")
    page.wait_for_timeout(300)
    assert page.inner_text("#log") == log
    page.keyboard.press("Escape")
    wait_for_choice(page)


def test_an_error_covers_no_seat_and_a_reload_says_that_it_is_loading(page, address):
    deal(page, address, "cuban", "pairs")
    page.route("**/hint?*", lambda route: route.abort())
    page.keyboard.press("h")
    expect(page.locator("#error")).to_be_visible()
    for size in ((1280, 720), (360, 700), (740, 360)):
        resize(page, *size)
        error, felt = (page.locator(part).bounding_box() for part in ("#error", "#felt"))
        assert error["y"] + error["height"] <= felt["y"]
        assert off_screen(page, "#error, .plate, #own-hand") == []
    with delaying(page, "**/matches/*"):
        with page.expect_request("**/matches/*"):
            page.reload()
        assert page.inner_text("#bar").strip() == "Loading the match…"


def test_opponents_are_listed_by_strength_and_the_plate_shows_the_level(page, address):
    page.goto(address)
    options = page.locator("[name=north] option")
    expect(options.first).to_have_text("random: any tile that fits")
    expect(options.last).to_have_text("champion: a network that searches")
    page.select_option("[name=level]", "easy")
    expect(page.locator("#about-level")).to_contain_text("every move as a beginner would")
    expect(page.locator("[name=north]")).to_be_disabled()
    page.click("#deal")
    expect(page.locator(".north small")).to_have_text("easy")


def test_the_dialog_has_the_house_rules_of_a_restarted_server(page):
    with serving("play", *OPTIONS, "--rule=hand_size=5") as address:
        deal(page, address, "draw", "2")
    with serving("play", *OPTIONS, "--rule=hand_size=6", port=urlsplit(address).port):
        page.keyboard.press("n")
        expect(page.locator("#house-rules")).to_contain_text("hand_size=6")
