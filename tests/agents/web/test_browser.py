"""The page of `dominoes-rl play` in a headless browser."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Page, expect

from browsing import (
    COVERED_TILES,
    MARKUP_NAME,
    PHONES,
    PLAYABLE,
    deal,
    delaying,
    hold_key,
    off_screen,
    own_lobby,
    play_first_tile,
    press_until,
    resize,
    serving,
    wait_for_choice,
    watch_requests,
)
from dominoes_env import Game


@pytest.fixture
def address(browser):
    with own_lobby("heavy") as address:
        yield address


def download_record(page: Page) -> Game:
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.failure() is None
    # From its address, since Playwright does not find the file that Firefox saves.
    record = page.evaluate("url => fetch(url).then(answer => answer.json())", download.value.url)
    return Game.from_record(record)


def test_a_whole_match_by_keyboard_ends_with_its_record(page, address):
    deal(page, address, "express", "pairs", target=70)
    pressed = press_until(page, "Play again")
    game = download_record(page)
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
    expect(page.locator("#status")).to_contain_text(
        re.compile(rf"points\..* {winners} won the match")
    )
    expect(page.locator("#scoresheet tfoot td")).to_have_text(list(map(str, game.scores)))
    expect(page.locator("#train .tile")).to_have_count(sum(bool(e.move) for e in game.round.events))


def test_choosing_an_end_on_a_phone(page, address):
    resize(page, 360, 700)
    deal(page, address, "draw", "4", target=1000)
    tile = press_until(page, "On the")[-1]
    page.keyboard.press("Escape")
    expect(page.locator(".target")).to_have_count(0)
    page.keyboard.press("h")
    expect(page.locator("#opinion")).to_contain_text(tile[::-1])
    page.click(f"#own-hand [value='{tile}']")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator("#board").bounding_box()["width"] > 320
    boxes = page.locator(".tile").evaluate_all("all => all.map(t => t.getBoundingClientRect())")
    assert all(0 <= box["left"] < box["right"] <= 360 for box in boxes)
    end = page.locator("#ends button").last.inner_text()[-1]
    page.locator(".target:not(.inert)").last.click()
    move = tile if tile[0] == end else tile[::-1]
    expect(page.locator("#log")).to_contain_text(re.compile(f"You[^.]* played {move}"))


def sheet_sums(page: Page) -> list[int]:
    written = page.locator("#scoresheet tbody td:not(.remark)").all_inner_texts()
    cells = [int(cell or 0) for cell in written]
    return [sum(cells[0::2]), sum(cells[1::2])]


def statuses_of_a_match(page: Page) -> str:
    """Play a match out, checking the score sheet, and return all that the page said."""
    said = []
    while True:
        choice = wait_for_choice(page)
        said += [page.inner_text("#log"), page.inner_text("#status"), page.inner_text("#seats")]
        totals = list(map(int, page.locator("#scoresheet tfoot td").all_inner_texts()))
        assert sheet_sums(page) == totals
        if choice == "Play again":
            return "\n".join(said)
        page.keyboard.press("Enter")


def test_fives_and_threes_explains_counts_and_busts_and_shows_what_is_needed(page, address):
    deal(page, address, "british", "2", target=13)
    score = int(page.inner_text(".south .score b"))
    expect(page.locator(".south .plate")).to_contain_text(f"needs {13 - score}")
    expect(page.locator("#title")).to_have_text("Fives and Threes to exactly 13, round 1")
    said = statuses_of_a_match(page)
    assert re.search(r"\(\d+: \w+ (three|five)s?.*, \d\)", said)
    assert "): bust." in said
    assert max(download_record(page).scores) == 13


def test_the_dominican_game_names_its_bonuses(page, address):
    deal(page, address, "dominican", "pairs", target=200)
    said = statuses_of_a_match(page)
    words = {"all_pass": "Pase corrido", "opening_pass": "Salida", "capicua": "for capicúa"}
    reasons = {award.reason for played in download_record(page).rounds for award in played.awards}
    assert {reason for reason, word in words.items() if word in said} == reasons & words.keys()
    assert reasons & words.keys()


def test_all_fives_shows_the_count_the_placements_points_and_the_awards(page, address):
    resize(page, 360, 700)
    deal(page, address, "fives", "2", target=150)
    shown, explained = [], []
    while (choice := wait_for_choice(page)) != "Play again":
        totals = list(map(int, page.locator("#scoresheet tfoot td").all_inner_texts()))
        assert sheet_sums(page) == totals
        if choice[0].isdigit():
            parts = ("#count b", "#own-hand :focus .gain", ".north .gain")
            terms = re.findall(r"(2×)?(\d)", page.inner_text("#sum"))
            count = sum(int(pips) * (1 + bool(double)) for double, pips in terms)
            assert str(count) == page.inner_text("#count b")
            assert page.locator("#counting rect").count() == len(terms)
            shown.append([choice, totals, *(page.locator(p).all_inner_texts() for p in parts)])
        elif choice != "Next round":
            parts = ("#ends button", ".points text")
            shown[-1] += [sorted(page.locator(part).all_text_contents()) for part in parts]
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            assert page.evaluate(COVERED_TILES) == 0
        if on_double := re.search(r"(\d-\d)@(\d-\d)", page.inner_text("#log")):
            explained.append(page.inner_text("#notation"))
            assert explained[-1].endswith(
                "is {} laid on the double {}.".format(*on_double.groups())
            )
        page.keyboard.press("Enter")
    game = download_record(page)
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
            expected[-1] += [sorted(buttons), sorted(f"+{gain}" for gain in moves.values() if gain)]
    assert shown == expected
    assert any(turn[3] and turn[5:] for turn in shown)
    assert any(turn[4] for turn in shown)
    assert explained
    assert sheet_sums(page) == game.scores


def test_the_dialog_offers_each_games_own_seatings_targets_and_agents(page):
    with serving(
        "play", "--seed=5", "--variant=latin", "--players=2", "--opponents=tips"
    ) as address:
        page.goto(address)
        seatings, greedy = page.locator("[name=seating] :enabled"), "#opponents [value=greedy]"
        expect(seatings).to_have_text(["two players", "two pairs"])
        page.check("[value=fives]")
        expect(page.locator("[name=target]")).to_have_value("250")
        expect(page.locator(greedy)).to_have_count(1)
        page.select_option("[name=seating]", "3")
        expect(page.locator("[name=target]")).to_have_value("200")
        page.fill("[name=target]", "100")
        page.check("[value=express]")
        page.check("[value=draw]")
        expect(page.locator("[name=target]")).to_have_value("100")
        page.check("[value=cuban]")
        expect(seatings).to_have_text(["two pairs"])
        expect(page.locator(greedy)).to_have_count(0)
        page.select_option("[name=level]", "medium")
        page.click("#deal")
        expect(page.locator("#title")).to_have_text("Cuban in pairs to 100, round 1")
        expect(page.locator(".west small")).to_have_text("medium: tips")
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


def test_names_stay_text(page, folder):
    (folder / "named.py").write_text(
        "from dominoes_agents.bots import Bot\n"
        "class Named(Bot):\n"
        "    def __init__(self, rules):\n"
        "        super().__init__('heavy', rules, 0)\n"
        f"        self.name = {MARKUP_NAME!r}\n"
    )
    with own_lobby("named:Named") as address:
        deal(page, address, "draw", "2")
        expect(page.locator(".north small")).to_have_text(MARKUP_NAME)


def test_a_restarted_server_is_told_of_on_a_move_and_on_a_download(page):
    arguments = "play", "--seed", "5", "--opponents", "heavy"
    with serving(*arguments) as address:
        deal(page, address, "express", "2", target=1000)
        press_until(page, "Next round")
        page.keyboard.press("Enter")
        wait_for_choice(page)
        other = page.context.new_page()
        other.goto(page.url)
        expect(other.locator("#download")).to_be_visible()
    page.bring_to_front()
    play_first_tile(page)
    expect(page.locator("#error")).to_contain_text("The server does not answer")
    with serving(*arguments, port=urlsplit(address).port):
        resize(other, 320, 568)
        other.click("#download")
        play_first_tile(page)
        for tab in (other, page):
            expect(tab.locator("#error")).to_contain_text("gone: the server was restarted")
            assert off_screen(tab, "#error") == []
            expect(tab.locator(PLAYABLE)).to_have_count(0)
        page.locator("#error").get_by_text("New match").click()
        page.click("#deal")
        expect(page.locator("#title")).to_have_text("Express to 1000, round 1")
        expect(page.locator("#error")).to_be_hidden()


def test_a_tile_lands_at_once_and_the_page_shows_who_is_thinking(page, address):
    deal(page, address, "cuban", "pairs")
    laid, held = page.locator("#train .tile").count(), page.locator("#own-hand button").count()
    with delaying(page, "**/replies"):
        with delaying(page, "**/moves"):
            play_first_tile(page)
            expect(page.locator("#train .tile")).to_have_count(laid + 1)
            expect(page.locator("#own-hand button")).to_have_count(held - 1)
            expect(page.locator("#status")).not_to_contain_text("Your turn")
        expect(page.locator("#status")).to_contain_text(re.compile("(East|North|West) is thinking"))
        name = page.inner_text(".plate:has(.thinking) .score span")
        expect(page.locator("#status")).to_contain_text(f"{name} is thinking")
        expect(page.locator("#status")).to_be_focused()
        page.reload()
        expect(page.locator("#status")).to_contain_text(f"{name} is thinking")
    wait_for_choice(page)
    expect(page.locator(".thinking")).to_have_count(0)


def test_back_and_forward_move_between_matches_and_the_dialog_keeps_its_choices(page, address):
    deal(page, address, "fives", "3", target=77)
    before = page.inner_html("#seats")
    page.evaluate("history.back()")
    expect(page.locator("#setup")).to_be_visible()
    page.click("#setup-cancel")
    expect(page.locator("#status")).to_have_text("No match is being played.")
    expect(page.locator(".tile, #error:visible")).to_have_count(0)
    page.evaluate("history.forward()")
    expect(page.locator("#hint")).to_be_visible()
    assert page.inner_html("#seats") == before
    page.reload()
    wait_for_choice(page)
    page.keyboard.press("n")
    expect(page.locator("[value=fives]")).to_be_checked()
    expect(page.locator("[name=seating]")).to_have_value("3")
    expect(page.locator("[name=target]")).to_have_value("77")


def test_cancel_stops_a_deal_that_is_under_way(page, address):
    deal(page, address, "draw", "2")
    url = page.url
    page.keyboard.press("n")
    with page.expect_response("**/matches") as dealt, delaying(page, "**/matches"):
        page.click("#deal")
        expect(page.locator("#deal")).to_have_text("Dealing…")
        page.click("#setup-cancel")
    dealt.value.finished()
    wait_for_choice(page)
    page.keyboard.press("h")
    expect(page.locator("#opinion")).to_be_visible()
    assert page.url == url


def test_an_agent_without_weights_gives_way_to_those_that_can_play(page, address):
    page.goto(address)
    page.select_option("[name=north]", "dmc")
    page.check("[value=fives]")
    refusal = page.locator("#setup-error")
    expect(refusal).to_contain_text(re.compile("^dmc cannot play this game.*These can: .*ppo"))
    expect(refusal).not_to_contain_text("dominoes-rl train")
    expect(page.locator("#opponents option:disabled")).to_have_text(["dmc: a small network"])
    page.select_option("[name=north]", "heavy")
    expect(refusal).to_be_hidden()
    page.click("#deal")
    wait_for_choice(page)
    page.select_option("#agent", "dmc")
    page.click("#hint")
    expect(page.locator("#error")).to_contain_text("dmc cannot play this game")
    page.select_option("#agent", "tips")
    expect(page.locator("#opinion")).to_contain_text("tips")
    expect(page.locator("#error")).to_be_hidden()


def test_a_reply_that_fails_can_be_asked_for_again(page, address):
    deal(page, address, "cuban", "pairs")
    page.route("**/replies", lambda route: route.abort())
    play_first_tile(page)
    page.click("#dismiss")
    assert wait_for_choice(page) == "Try again"
    page.unroute("**/replies")
    page.keyboard.press("Enter")
    expect(page.locator("#status")).to_contain_text("Your turn")


def test_a_hint_marks_the_end_and_explains_its_numbers(page, address):
    deal(page, address, "express", "2", target=10_000)
    while True:
        press_until(page, "On the")
        page.keyboard.press("Escape")
        with page.expect_response("**/hint?*") as hint, delaying(page, "**/hint?*"):
            page.keyboard.press("h")
            expect(page.locator("#advice")).to_have_text("search is thinking…")
        expect(page.locator(".target.advised")).to_have_count(1)
        best, *others = (one["move"] for one in hint.value.json()["moves"])
        if best[::-1] in others:
            break
        page.keyboard.press("Enter")
    expect(page.locator("#advice")).to_have_text(f"search would play {best} on the {best[0]}.")
    expect(page.locator("#opinion")).to_contain_text("would win the match after each move")
    page.keyboard.press("Enter")
    expect(page.locator("#ends .primary:focus")).to_have_text(f"On the {best[0]}")
    page.click(".target.advised")
    expect(page.locator("#log")).to_contain_text(f"You played {best}")


def test_a_late_hint_leaves_alone_what_the_person_has_chosen_since(page, address):
    deal(page, address, "draw", "2", target=10_000)
    advised = set()
    while advised != {"this tile", "another"}:
        tile = press_until(page, "On the")[-1]
        page.keyboard.press("Escape")
        with page.expect_response("**/hint?*") as hint, delaying(page, "**/hint?*"):
            page.keyboard.press("h")
            page.click(f"#own-hand [value='{tile}']")
            page.keyboard.press("ArrowRight")
            end = wait_for_choice(page)
        expect(page.locator("#advice")).to_contain_text("would play")
        assert wait_for_choice(page) == end
        expect(page.locator("#own-hand [aria-pressed]")).to_have_attribute("value", tile)
        best = hint.value.json()["moves"][0]["move"]
        advised.add("this tile" if tile in (best, best[::-1]) else "another")
        page.keyboard.press("Enter")


def test_the_second_click_of_a_double_click_plays_nothing(page, address):
    deal(page, address, "express", "2")
    before, requests = page.inner_html("#seats"), watch_requests(page)
    # As the browser reports it, once the first click has brought another tile under the pointer.
    page.locator(PLAYABLE).first.dispatch_event("click", {"detail": 2})
    resize(page, 1280, 720)
    assert (page.inner_html("#seats"), requests) == (before, [])


def test_the_score_sheet_brings_a_rounds_result_back(page, address):
    def table() -> list[str]:
        return [page.inner_html(part) for part in ("#train", "#seats", "#status")]

    deal(page, address, "express", "2", target=1000)
    press_until(page, "Next round")
    result, words = table(), page.inner_text("#status")
    page.keyboard.press("Enter")
    wait_for_choice(page)
    running = table()
    page.click("#scoresheet button")
    expect(page.locator("#status")).to_have_text(words)
    assert (table(), wait_for_choice(page)) == (result, "Back to the game")
    page.keyboard.press("Enter")
    expect(page.locator("#hint")).to_be_visible()
    assert table() == running


def test_a_block_that_pays_the_difference_is_offered_stated_and_scored(page):
    rules = "block_points=difference", "hand_size=3", "drawing=false"
    arguments = [f"--rule={rule}" for rule in rules]
    with serving("play", "--seed", "5", "--opponents", "heavy", *arguments) as address:
        page.goto(address)
        expect(page.locator("#house-rules")).to_contain_text("block_points=difference")
        deal(page, address, "fives", "2", target=1000)
        expect(page.locator("#rules")).to_contain_text("scores only the difference")
        press_until(page, "Next round")
        while not (told := re.search(r"(\d+) - (\d+) = (\d+)", page.inner_text("#status"))):
            page.keyboard.press("Enter")
            press_until(page, "Next round")
        record = download_record(page).to_record()
    points = [played["points"] for played in record["rounds"] if played["end"]][-1]
    assert points == (int(told[1]) - int(told[2]) + 2) // 5 * 5
    assert f"+{points}" in page.locator("#scoresheet tbody tr").last.inner_text().split()


def test_a_long_line_can_be_read_on_the_smallest_phones(page, address):
    deal(page, address, "cuban", "pairs", target=10_000)
    while not (wait_for_choice(page)[0].isdigit() and page.locator("#train .tile").count() > 27):
        page.keyboard.press("Enter")
    for size in ((320, 568), (568, 320)):
        resize(page, *size)
        halves = page.locator("#train .tile").count() * 2
        expect(page.locator("#train .figure:visible")).to_have_count(halves)
        box = page.locator("#train .last rect").bounding_box()
        assert min(box["width"], box["height"]) > 9
    resize(page, 1280, 720)
    expect(page.locator("#train .figure:visible")).to_have_count(0)


def test_the_opening_a_block_and_the_rules_are_explained(page, address):
    deal(page, address, "express", "2", target=10_000)
    expect(page.locator("#log li").last).to_contain_text("highest")
    page.click("summary")
    expect(page.locator("#rules")).to_contain_text("the side with the fewest pips wins it")
    page.keyboard.press("ArrowRight")
    press_until(page, "Next round")
    while "Blocked" not in page.inner_text("#status"):
        page.keyboard.press("Enter")
        press_until(page, "Next round")
    expect(page.locator("#status")).to_contain_text(re.compile(r"\d+ for You, \d+ for North"))


def test_keys_work_from_a_focused_box_and_do_not_repeat(page, address):
    deal(page, address, "cuban", "pairs")
    requests = watch_requests(page)
    page.focus("#agent")
    hold_key(page, "h")
    expect(page.locator("#opinion")).to_be_visible()
    expect(page.locator("#agent")).to_have_value("search")
    assert requests == ["hint"]
    for adviser in ("generalist", "search"):
        page.keyboard.press("ArrowUp" if adviser == "search" else "ArrowDown")
        expect(page.locator("#opinion h2")).to_contain_text(adviser)
        expect(page.locator("#agent")).to_be_focused()
    page.keyboard.press("ArrowRight")
    page.keyboard.down("Enter")
    choice = wait_for_choice(page)
    hold_key(page, "Enter")
    assert wait_for_choice(page) == choice
    page.click("#new-match")
    page.keyboard.press("Escape")
    wait_for_choice(page)
    assert requests.count("moves") <= 1


def test_a_ten_tile_hand_and_its_words_fit_every_phone(page, address):
    deal(page, address, "cuban", "pairs")
    for size in PHONES:
        resize(page, *size)
        assert off_screen(page, ".tile, .plate, #status, #hint, #new-match") == []
        assert page.evaluate("document.documentElement.scrollWidth") <= size[0]
        board = page.locator("#board").bounding_box()
        assert min(board["width"], board["height"]) > 130
        page.keyboard.press("n")
        assert off_screen(page, "#deal, #opponents select") == []
        page.keyboard.press("Escape")


def test_the_page_says_what_an_opponent_and_an_adviser_were_trained_for(page):
    options = "--table=express-2", "--rule=hand_size=6", "--opponents=ppo", "--hints=ppo"
    with serving("play", "--seed=5", *options) as address:
        deal(page, address, "express", "2")
        expect(page.locator(".seat.north small")).to_have_text(["ppo", "trained for express-2"])
        page.keyboard.press("h")
        expect(page.locator("#opinion")).to_contain_text("ppo was trained for express-2.")
