"""What the browser tests share: the real commands, and ways to wait on the page."""

import contextlib
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page, Route

MARKUP_NAME = "<img src=x>"
PHONES = [(360, 700), (320, 568), (740, 360), (568, 320)]
PLAYABLE = "#own-hand button:enabled"
# How many tiles and outlines on the table are partly under a tag.
COVERED_TILES = """() => [...document.querySelectorAll("#board .tile rect")].filter(tile => {
    const box = tile.getBoundingClientRect();
    return [...document.querySelectorAll(".points rect")].map(tag => tag.getBoundingClientRect())
        .some(t => Math.min(t.right - box.left, box.right - t.left,
                            t.bottom - box.top, box.bottom - t.top) > 2);
}).length"""
# Once the page waits for the person: the text of the choice that has the focus. If none has it, the
# right arrow goes to the first. It is pressed from here, which saves a round trip for each move.
_FOCUSED_CHOICE = """() => {
    const find = selector => document.querySelector(selector);
    const choices = find("#ends button")
        ? "#ends button" : "#own-hand button:enabled, #continue:not([hidden])";
    if (find(choices) && document.activeElement.matches("#status, [aria-pressed]"))
        document.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
    const chosen = document.activeElement;
    return chosen.matches(choices) && chosen[chosen.closest("#own-hand") ? "value" : "innerText"];
}"""


@contextlib.contextmanager
def serving(*arguments: str, folder: Path | None = None, port: int = 0) -> Iterator[str]:
    command = [
        sys.executable,
        "-m",
        "dominoes_agents",
        *arguments,
        f"--port={port}",
        "--no-browser",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.terminate()


@contextlib.contextmanager
def delaying(page: Page, pattern: str) -> Iterator[None]:
    """A slow server: these requests reach it only when the block is left."""
    held: list[Route] | None = []
    page.route(pattern, lambda route: route.continue_() if held is None else held.append(route))
    yield
    waiting, held = held, None
    for route in waiting:
        route.continue_()


def hold_key(page: Page, key: str) -> None:
    """Repeat a key that is down already, and let it go."""
    for _ in range(3):
        page.keyboard.down(key)
    page.keyboard.up(key)


def resize(page: Page, width: int, height: int) -> None:
    page.set_viewport_size({"width": width, "height": height})
    page.evaluate("new Promise(go => requestAnimationFrame(() => requestAnimationFrame(go)))")


def off_screen(page: Page, selector: str) -> list[str]:
    """Those of some elements that cannot be seen whole without scrolling."""
    assert page.locator(selector).count()
    return page.locator(selector).evaluate_all(
        """all => all.filter(element => {
            const { left, top, right, bottom } = element.getBoundingClientRect();
            return Math.min(left, top, innerWidth - right, innerHeight - bottom) < -1;
        }).map(element => element.outerHTML.slice(0, 80))"""
    )


def deal(page: Page, address: str, variant: str, seating: str, target: int = 100) -> None:
    page.goto(address)
    page.check(f"[value={variant}]")
    page.select_option("[name=seating]", seating)
    page.fill("[name=target]", str(target))
    page.keyboard.press("Enter")
    wait_for_choice(page)


def wait_for_choice(page: Page) -> str:
    """The text of what Enter would choose, once the page waits for the person."""
    return page.wait_for_function(_FOCUSED_CHOICE).json_value()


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
