"""The page of `dominoes-rl replay` in a headless browser."""

import json
import re

import pytest
from playwright.sync_api import Page, expect

from browsing import MARKUP_NAME, PHONES, delaying, off_screen, resize, serving
from dominoes_agents import load_agent
from dominoes_env import Game, Rules, write_records
from helpers import dealt, play, play_randomly

STOPPED, LONG, CUBAN, SINGLE, NO_DOUBLE, UNFINISHED, BROKEN, FIRST_DUEL = range(1, 9)
DUELS, DUELLISTS = 300, ["ppo", MARKUP_NAME]


def short_openings():
    rules = Rules.preset("draw", hand_size=2)
    return (play_randomly(Game(rules, seed), moves=1) for seed in range(100))


def draws_around_the_opening(game: Game) -> bool:
    return game.round.events[0].kind == game.round.events[-1].kind == "draw"


@pytest.fixture(scope="module")
def games():
    duels = [play_randomly(Game(Rules.preset("express", target=30), seed)) for seed in range(10)]
    for duel in duels:
        duel.extras["agents"] = DUELLISTS
    games = [
        play_randomly(Game(Rules.preset("express", 3, max_rounds=2), 0)),
        play_randomly(Game(Rules.preset("express", target=200), 0)),
        play_randomly(Game(Rules.preset("cuban", max_rounds=1), 0)),
        play(dealt("fives", "6-3 2-1", "6-2 0-0", leader=0, max_rounds=1), "6-3 6-2 2-1"),
        next(filter(draws_around_the_opening, short_openings())),
        play_randomly(Game(Rules.preset("fives"), 0), moves=3),
        None,
        *duels * (DUELS // 10),
    ]
    return dict(enumerate(games, 1))


@pytest.fixture(scope="module")
def address(browser, games, tmp_path_factory):
    path = tmp_path_factory.mktemp("records") / "matches.jsonl"
    path.write_text(
        "\n".join(json.dumps(one.to_record()) if one else "{" for one in games.values())
    )
    with serving("replay", str(path), "--agent", "heavy") as address:
        yield address


def visit(page: Page, address: str, place: str) -> None:
    page.goto(f"{address}#{place}/heavy")
    expect(page.locator("#about")).to_contain_text(f"Match {place.split('/')[0]} of")


def test_a_replay_steps_through_rounds_with_opinions(page, address, games):
    game = games[STOPPED]
    visit(page, address, f"{STOPPED}/1/0")
    expect(page.locator("#status")).to_contain_text("The tiles are dealt. The highest double must")
    page.keyboard.press("End")
    expect(page.locator("#status")).to_contain_text(f"{game.rounds[0].points} points")
    page.keyboard.press("ArrowRight")
    expect(page.locator("#title")).to_contain_text("round 2")
    page.click("#forward")
    opening = str(game.rounds[1].events[0].move)
    expect(page.locator("#opinion tr", has_text="played")).to_contain_text(opening)
    expect(page.locator("#opinion tr")).to_have_count(7)
    expect(page).to_have_url(f"{address}#{STOPPED}/2/1/heavy")
    page.reload()
    expect(page.locator("#status")).to_contain_text(f"played {opening}")
    page.fill("#position", str(len(game.round.events) - 3))
    page.click("#autoplay")
    expect(page.locator("#status")).to_contain_text("The match stopped after 2 rounds.")


def test_every_match_is_listed_and_a_lost_one_can_be_found(page, address, games):
    page.goto(address)
    rows = page.locator("#match-rows a")
    page.click("#more")
    expect(rows).to_have_count(len(games))
    lost = [number for number in games if number >= FIRST_DUEL and games[number].winner == 1]
    page.select_option("[name=group]", label=f"lost by ppo ({len(lost)})")
    expect(rows.locator("> :first-child")).to_have_text(list(map(str, lost)))
    page.fill("[name=first]", str(lost[-1]))
    ours, theirs = games[lost[-1]].scores
    expect(rows).to_have_text([re.compile(f"ppo {ours}{MARKUP_NAME} {theirs}{MARKUP_NAME} won")])
    rows.click()
    expect(page.locator("#about")).to_contain_text(f"Match {lost[-1]} of")
    expect(page.locator(".plate .score span")).to_have_text(DUELLISTS)
    expect(page.locator("#scoresheet thead th")).to_have_text(["Round", *DUELLISTS])
    expect(page.locator("#mover")).to_have_value("ppo")


def test_moves_are_ranked_by_their_cost_with_a_key_for_the_next(page, address, games):
    game, costs = games[FIRST_DUEL], []
    heavy, moves = (
        load_agent("heavy", game.rules),
        (event.move for played in game.rounds for event in played.events if event.move),
    )
    for position, move in zip(Game.replay(game.to_record()), moves, strict=False):
        values = heavy.move_values(position.view(position.current_player))
        costs.append((max(values.values()) - values[move], position.current_player, move))
    costly = sorted((one for one in costs if one[0]), key=lambda one: -one[0])
    with delaying(page, "**/opinion?*"):
        visit(page, address, f"{FIRST_DUEL}/1/1")
        expect(page.locator("#costs-note")).to_contain_text("heavy has judged 0 of")
        expect(page.locator("#advice")).to_have_text("heavy is thinking…")
    expect(page.locator("#costs-note")).to_contain_text(f"would change {len(costly)} of")
    expect(page.locator("#costs b")).to_have_text([f"−{cost:.2f}" for cost, _, _ in costly])
    for key, (cost, seat, move) in zip(
        ["w", "w", "Shift+W"], [*costly[:2], costly[0]], strict=True
    ):
        page.keyboard.press(key)
        expect(page.locator("#status")).to_contain_text(f"{DUELLISTS[seat]} played {move}")
        expect(page.locator("#advice")).to_contain_text(f"by {cost:.2f}")
    page.select_option("#mover", "ppo")
    own = [f"−{cost:.2f}" for cost, seat, _ in costly if seat == 0]
    expect(page.locator("#costs b")).to_have_text(own)


def test_worst_pauses_the_play_and_waits_until_all_moves_are_ranked(page, address):
    with delaying(page, "**/opinion?*"):
        visit(page, address, f"{FIRST_DUEL}/1/0")
        page.select_option("#pace", "slow")
        page.click("#autoplay")
        page.click("#worst")
        expect(page.locator("#autoplay")).to_have_text("Play")
        expect(page.locator("#worst")).to_have_text("Ranking…")
    expect(page.locator("#costs-note")).to_contain_text("would change")
    expect(page.locator("#costs button").first).to_have_attribute("aria-current", "true")
    expect(page.locator("#worst")).to_have_text("Worst")


def test_a_filters_row_ranks_the_loser_even_if_it_is_open_and_the_address_remembers(
    page, address, games
):
    first = next(number for number in games if number >= FIRST_DUEL and games[number].winner == 0)
    visit(page, address, f"{first}/1/0")
    page.click("#list")
    page.select_option("[name=group]", f"lost by {MARKUP_NAME}")
    expect(page.locator("#match-rows a").first).to_have_attribute("data-match", str(first))
    page.locator("#match-rows a").first.click()
    expect(page).to_have_url(re.compile(f"#{first}/1/0/heavy[?]by="))
    page.reload()
    expect(page.locator("#mover")).to_have_value(MARKUP_NAME)
    visit(page, address, f"{first}/1/0")
    expect(page.locator("#mover")).to_have_value("")


def test_the_lists_filter_survives_a_reload(page, address):
    page.goto(address)
    page.select_option("[name=group]", "lost by ppo")
    page.fill("[name=first]", "290")
    expect(page.locator("#match-rows a").first).to_contain_text(re.compile("^29"))
    rows = page.locator("#match-rows a").all_text_contents()
    visit(page, address, f"{LONG}/1/0")
    page.reload()
    expect(page.locator("#about")).to_contain_text(f"Match {LONG} of")
    page.keyboard.press("m")
    expect(page.locator("#match-rows a")).to_have_text(rows)
    expect(page.locator("[name=group]")).to_have_value("lost by ppo")


def test_the_list_pauses_the_play(page, address):
    visit(page, address, f"{LONG}/1/0")
    page.click("#autoplay")
    page.keyboard.press("m")
    assert page.inner_text("#autoplay") == "Play"


def test_a_costly_move_brings_the_table_on_screen_on_a_phone(page, address):
    resize(page, 360, 700)
    visit(page, address, f"{FIRST_DUEL}/1/0")
    expect(page.locator("#costs-note")).to_contain_text("would change")
    page.locator("#costs button").first.click()
    assert off_screen(page, "#felt") == []


def test_a_single_round_has_one_winner_and_a_blank_has_its_badge(page, address):
    visit(page, address, f"{SINGLE}/1/0")
    page.keyboard.press("End")
    expect(page.locator("#about")).to_contain_text("Seat 1 won the round")
    expect(page.locator("#status")).to_contain_text("Seat 0 went out")
    expect(page.locator("#status")).to_contain_text(
        "Seat 1 won the round on all the points scored in it, 5 against 0."
    )
    expect(page.locator(".lit .name")).to_have_text("Seat 1")
    expect(page.locator(".bubble")).to_have_text(["0 pips"])


def test_drawing_for_a_double_is_told_as_that(page, address, games):
    events = games[NO_DOUBLE].round.events
    opening = next(step for step, event in enumerate(events, 1) if event.move)
    visit(page, address, f"{NO_DOUBLE}/1/{opening - 1}")
    expect(page.locator("#status")).to_contain_text(
        "Nobody was dealt a double, so all drew for one. The highest must open."
    )
    assert events[opening].kind == "draw"
    visit(page, address, f"{NO_DOUBLE}/1/{opening + 1}")
    expect(page.locator("#status")).to_have_text(re.compile(r"^Seat \d drew \d-\d.$"))


def test_long_labels_a_tied_block_and_a_hidden_agent(page, tmp_path):
    tied = dealt(
        "express", "6-6 3-0", "2-0 1-0", tie="nobody", max_rounds=1, scores=[105, 99], target=500
    )
    tied.extras["agents"] = ["ppo_selfplay_long_run_seed1", "ppo_selfplay_long_run_seed2"]
    write_records(tmp_path / "m.jsonl", [play(tied, "6-6")])
    with serving("replay", str(tmp_path / "m.jsonl"), "--agent=heavy", "--seat=0") as address:
        visit(page, address, "1/1/0")
        page.keyboard.press("End")
        for part in (".plate .name", "#scoresheet .name"):
            expect(page.locator(part)).to_have_text(["…seed1", "…seed2"])
        expect(page.locator("#scoresheet tfoot td")).to_have_text(["105", "99"])
        assert page.locator("#scoresheet").evaluate("one => one.scrollWidth <= one.clientWidth")
        expect(page.locator("#scoresheet tbody td")).to_have_text(["tied"])
        page.select_option("#mover", tied.extras["agents"][1])
        expect(page.locator("#costs-note")).to_contain_text("hand is hidden by --seat")


def test_an_address_opens_the_same_place_and_adviser(page, address, games):
    visit(page, address, f"{len(games)}/2/1")
    page.select_option("#agent", "tips")
    expect(page).to_have_url(f"{address}#{len(games)}/2/1/tips")
    other = page.context.new_page()
    other.goto(page.url)
    expect(other.locator("#opinion h2")).to_contain_text("tips")
    for part in ("#title", "#about", "#status"):
        assert other.inner_text(part) == page.inner_text(part)


def test_an_address_that_leads_nowhere_says_so_until_one_leads_somewhere(page, address, games):
    for place, words in {
        "999": f"has no match 999: it holds {len(games)}",
        "1/9": "no round 9 of match 1",
        "1/1/99": "no step 99 in round 1",
        "one": "should end as in",
        BROKEN: f"line {BROKEN}: not UTF-8 JSON",
    }.items():
        visit(page, address, f"{FIRST_DUEL}/1/1")
        page.goto(f"{address}#{place}")
        expect(page.locator("#error")).to_contain_text(words)
        expect(page.locator(".seat, .tile, #costs li, #about:not(:empty)")).to_have_count(0)
    page.goto(f"{address}#1/1/1/heavy?by=nobody")
    expect(page.locator("#error")).to_contain_text("There is no nobody in match 1, so everyone's")
    page.goto(f"{address}#1/1/1/%nobody")
    expect(page.locator("#error")).to_contain_text("no adviser %nobody here, so heavy advises")
    page.click("#back")
    expect(page.locator("#error")).to_be_hidden()


def test_unfinished_matches_and_bad_lines_are_labelled(page, address):
    visit(page, address, f"{UNFINISHED}/1/0")
    expect(page.locator("#about")).to_contain_text("unfinished")
    page.keyboard.press("End")
    expect(page.locator("#status")).to_contain_text("The record ends here")
    page.keyboard.press("m")
    expect(page.locator("#match-rows :focus")).to_contain_text("unfinished")
    page.keyboard.press("ArrowDown")
    expect(page.locator("#match-rows :focus")).to_contain_text(f"line {BROKEN}: not UTF-8 JSON")


def test_the_arrows_step_whichever_box_has_the_focus(page, address):
    visit(page, address, f"{LONG}/2/0")
    for step, box in enumerate(["#agent", "#round", "#mover", "#pace", "#position"], 1):
        page.focus(box)
        page.keyboard.press("ArrowRight")
        expect(page).to_have_url(f"{address}#{LONG}/2/{step}/heavy")
    expect(page.locator("#mover")).to_have_value("")


def test_next_stays_under_the_finger_and_four_open_hands_fit(page, address):
    visit(page, address, f"{CUBAN}/1/0")
    for size in PHONES:
        resize(page, *size)
        boxes = []
        for key in ("Home", "ArrowRight", "End"):
            page.keyboard.press(key)
            resize(page, *size)
            boxes.append(page.locator("#forward").bounding_box())
            assert off_screen(page, ".tile:not(aside *), .plate, #words, #transport *") == []
        assert boxes == boxes[:1] * 3


def test_the_score_sheet_keeps_its_header_in_sight(page, address, games):
    visit(page, address, f"{LONG}/{len(games[LONG].rounds)}/0")
    sheet = page.locator("#scoresheet")
    assert sheet.evaluate("sheet => sheet.scrollTop") > 0
    assert sheet.locator("thead").bounding_box()["y"] == pytest.approx(
        sheet.bounding_box()["y"], abs=1
    )
    sheet.locator("button").first.click()
    expect(page).to_have_url(f"{address}#{LONG}/1/{len(games[LONG].rounds[0].events)}/heavy")
