"""The built site, opened from disk: its API reference, its search and its themes."""

import os
import re
import subprocess
import sys

import pytest
from PIL import Image

from docs_helpers import ROOT

PATIENCE = 120_000  # in milliseconds
ENTRIES = """entries => entries.map(entry => ({
    name: entry.querySelector(".doc-heading").id,
    signature: entry.querySelector(":scope > .doc-signature")?.textContent ?? "",
    description: entry.querySelector(":scope > .doc-contents > p")?.textContent ?? "",
}))"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    command = [sys.executable, "-m", "mkdocs", "build", "--quiet", "--site-dir", folder]
    subprocess.run(command, cwd=ROOT, check=True, env=os.environ | {"NO_MKDOCS_2_WARNING": "1"})
    return folder


@pytest.fixture(scope="module")
def page(browser):
    context = browser.new_context(viewport={"width": 1400, "height": 900})
    context.set_default_timeout(PATIENCE)
    errors, elsewhere = [], []

    def refuse(route):
        elsewhere.append(route.request.url)
        route.abort()

    context.on("weberror", lambda error: errors.append(error.error))
    context.route(re.compile("^https?:"), refuse)
    yield context.new_page()
    context.close()
    assert (errors, elsewhere) == ([], [])


@pytest.fixture(scope="module")
def entries(site, page):
    found = {}
    for file in sorted(site.glob("reference/api/*.html")):
        page.goto(file.as_uri())
        found |= {one["name"]: one for one in page.locator(".doc-object").evaluate_all(ENTRIES)}
    assert {"dominoes_env.View.hand", "dominoes_agents.learning.Config.seed"} <= found.keys()
    return found


def test_every_entry_of_the_reference_has_a_description(entries):
    assert [name for name, entry in entries.items() if not entry["description"].strip()] == []


def test_the_reference_shows_no_private_name(entries):
    private = re.compile(r"\b_(?!_call__)\w+")
    assert [name for name, one in entries.items() if private.search(name + one["signature"])] == []


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("learning.Config", 'inputs: Literal["summary", "suits", "whole"] = "suits"'),
        ("learning.Config", "num_envs: int = 512"),
        ("learning.Config.reward", 'Literal["win", "points"] | None'),
        ("arena.run_arena", 'episode: Literal["match", "round"] = "match"'),
        ("arena.run_arena", "matches: int = 1000"),
    ],
)
def test_signatures_show_the_allowed_values_in_place_of_aliases(entries, name, shown):
    assert shown in entries[f"dominoes_agents.{name}"]["signature"].replace("'", '"')


def test_search_puts_an_api_name_first_and_leads_to_it(site, page):
    page.goto((site / "index.html").as_uri())
    first_section = page.locator(".md-search-result__link[href*='#']").first
    for query, name in [
        ("Config", "dominoes_agents.learning.Config"),
        ("View", "dominoes_env.View"),
        ("--rollout-steps", "dominoes_agents.learning.Config.rollout_steps"),
        ("VectorEnv.from_view", "dominoes_env.VectorEnv.from_view"),
        ("View.legal_moves", "dominoes_env.View.legal_moves"),
    ]:
        page.fill(".md-search__input", query)
        page.keyboard.press("End")  # the theme reads the query when a key is released
        first_section.and_(page.locator(f"[href$='#{name}']")).wait_for()
    first_section.click()
    page.wait_for_url("**/reference/api/game.html*#dominoes_env.View.legal_moves")


def test_the_theme_follows_the_system_until_the_reader_chooses_one(site, page):
    def wait_for_scheme(scheme):
        page.wait_for_selector(f"body[data-md-color-scheme={scheme}]")

    page.emulate_media(color_scheme="light")
    page.goto((site / "index.html").as_uri())
    wait_for_scheme("default")
    page.emulate_media(color_scheme="dark")
    wait_for_scheme("slate")
    page.get_by_title("Switch to the light theme").click()
    wait_for_scheme("default")
    page.goto((site / "tutorial.html").as_uri())
    page.get_by_title("Switch to the dark theme").wait_for()
    wait_for_scheme("default")


def test_the_pictures_are_opaque_so_that_the_dark_theme_cannot_hide_their_text():
    pictures = sorted(ROOT.glob("docs/images/*"))
    assert pictures
    for path in pictures:
        with Image.open(path) as picture:
            assert picture.convert("RGBA").getchannel("A").getextrema() == (255, 255), path.name
