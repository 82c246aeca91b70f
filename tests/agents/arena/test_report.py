"""The arena's report in headless Chromium."""

import pytest
from playwright.sync_api import expect

from browsing import off_screen, resize
from dominoes_agents.arena import run_arena, run_experiment, write_report
from dominoes_env import ALL_TABLES

LONG = "runs/" + "a_very_long_name_of_an_ablation_" * 3 + "end"
LABELS = [LONG, "強化学習エージェント", "<img src=x>$^$"]
# What sticks out of the page or of its cell. A matrix may scroll sideways.
OVERFLOWING = """() => [...document.querySelectorAll("body *")].filter(one => {
    const box = one.getBoundingClientRect();
    const spills = one instanceof HTMLElement && one.matches("td, th, .label, p, a")
        && one.clientWidth && one.scrollWidth > one.clientWidth;
    return spills || (!one.matches(".matrix *") && (box.left < 0 || box.right > innerWidth));
}).map(one => one.outerHTML.slice(0, 80))"""


@pytest.fixture(scope="module")
def tables():
    entries = dict(zip(LABELS, (["counter", "tips"], "heavy", "random"), strict=True))
    more = {f"partner {number}": "heavy" for number in range(3)}
    return [
        run_arena(entries, ALL_TABLES["express-3"].replace(max_rounds=18), 60),
        run_arena(entries | more, ALL_TABLES["express-pairs"], 20, cross_play=True),
    ]


@pytest.fixture
def page(browser, tables, tmp_path):
    write_report(tables, tmp_path / "report.html")
    page, requests = browser.new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    yield page
    assert set(requests) <= {page.url.partition("#")[0]}
    page.close()


@pytest.mark.parametrize("width", [320, 900, 1280])
def test_everything_fits_the_screen(page, width):
    resize(page, width, 640)
    assert page.evaluate(OVERFLOWING) == []


def test_labels_are_whole_text_in_the_tables_and_the_plots(page):
    assert set(LABELS) <= set(page.locator("td").all_inner_texts())
    assert f"{LONG} vs {LABELS[1]}" in page.locator("figure .label").all_inner_texts()
    assert page.locator("img").count() == 0


def test_the_page_says_how_to_read_it(page, tables):
    text, unfinished = page.inner_text("body"), sum(one.unfinished for one in tables[0].results)
    assert unfinished > 0
    assert f"{unfinished} matches reached max_rounds" in text
    assert "alone against 2 copies of its opponent" in text
    assert "Points a round are the points that" in text
    assert "Cross-play against counter" in text


def test_a_plot_puts_its_marks_where_its_axis_says(page, tables):
    def middle(mark):
        box = mark.bounding_box()
        return box["x"] + box["width"] / 2

    plot, result = page.locator("figure").first, tables[0].results[0]
    (left, low), (right, high) = (
        (middle(tick), float(tick.text_content()))
        for tick in (plot.locator("text").first, plot.locator("text").last)
    )
    marks = plot.locator(".track").first.locator("circle").all()
    read = [low + (middle(mark) - left) / (right - left) * (high - low) for mark in marks]
    assert read == pytest.approx([100 * one.win_rate for one in (*result.runs, result)], abs=0.5)


def test_the_overview_comes_first_and_links_go_both_ways(page):
    resize(page, 1280, 640)
    headings = [text.split("\n")[0] for text in page.locator("h2").all_inner_texts()]
    assert headings == ["Overview", "express-3 (max_rounds=18)", "express-pairs", "What played"]
    page.locator("#overview").get_by_text("express-pairs").click()
    expect(page.locator("#table-2 h2")).to_be_in_viewport()
    page.click("#table-2 .up")
    expect(page.locator("#overview h2")).to_be_in_viewport()


@pytest.mark.parametrize("width", [320, 1280])
def test_the_cross_play_matrix_is_shaded_and_breaks_no_interval(page, width):
    resize(page, width, 640)
    cells = page.locator("#table-2 .matrix td:has(small)").evaluate_all(
        """all => all.map(cell => {
            const range = document.createRange();
            range.selectNodeContents(cell.querySelector("small"));
            const shade = getComputedStyle(cell).backgroundColor.match(/([.0-9]+)[)]/)[1];
            return [parseFloat(cell.innerText), Number(shade), range.getClientRects().length];
        })"""
    )
    _, shades, lines = zip(*sorted(cells), strict=True)
    assert (len(cells), set(lines)) == (36, {1})
    assert list(shades) == sorted(shades) != [shades[0]] * 36


@pytest.mark.parametrize("width", [320, 1920])
def test_the_leader_is_named_on_screen_and_a_wide_screen_is_used(page, tmp_path, width):
    entries = {f"an_ablation_{number}": "random" for number in range(8)} | {"best": "counter"}
    tables = run_experiment(entries, ["draw-2", "fives-2"], 20, against="random")
    write_report(tables, tmp_path / "report.html")
    resize(page, width, 900)
    page.reload()
    leaders = "#overview td[data-column=leader]"
    expect(page.locator(leaders)).to_have_text(["best", "best"])
    page.locator(leaders).last.evaluate("cell => scrollTo(0, cell.offsetParent.offsetTop - 100)")
    assert off_screen(page, leaders if width == 320 else "#overview td") == []
    assert "In random" not in page.inner_text("body")


def test_runs_are_explained(page):
    text = page.inner_text("body")
    assert "A run is one of several agents under one label" in text
    assert f"{LONG}, run 2 of 2" in text


def test_an_entry_that_repeats_a_name_has_its_number_explained(tmp_path):
    write_report(run_arena(["tips", "heavy"], "express-2", 4, against="tips"), tmp_path / "r.html")
    assert "In <em>tips #3</em>, the number is" in (tmp_path / "r.html").read_text("utf-8")
