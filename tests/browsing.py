"""What the browser tests share: servers, and ways to wait on the page."""

import contextlib
import re
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from urllib.parse import urlsplit

import uvicorn
from playwright.sync_api import Page, Route

from dominoes_agents.web.playing import Lobby
from dominoes_agents.web.server import LOOPBACK, make_app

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
def serving(*arguments: str, port: int = 0) -> Iterator[str]:
    """Run the real command, and give its page's address."""
    command = [
        sys.executable,
        "-m",
        "dominoes_agents",
        *arguments,
        f"--port={port}",
        "--no-browser",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.terminate()


@contextlib.contextmanager
def own_lobby(opponent: str, hints: str = "search") -> Iterator[str]:
    """Serve `play` from a thread, which is quick enough for each test to have a server.

    Tests must not share one, since its deals depend on how many matches it has started.
    """
    app = make_app(Lobby({}, opponents=[opponent], hints=hints, seed=5).routes())
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
    with socket.create_server((LOOPBACK, 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


def watch_requests(page: Page) -> list[str]:
    """A list that gets the last part of each route that the page calls from here on."""
    called = []

    def note(request):
        if "/api/" in request.url:  # the browser fetches the page's icon when it likes
            called.append(urlsplit(request.url).path.split("/")[-1])

    page.on("request", note)
    return called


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
    page.wait_for_function(f"() => innerWidth === {width} && innerHeight === {height}")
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
    page.evaluate("setup.addEventListener('close', () => (window.isDealt = true))")
    page.keyboard.press("Enter")
    page.wait_for_function("() => window.isDealt")  # that event comes late, and moves the focus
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
