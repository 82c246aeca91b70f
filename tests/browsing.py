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
