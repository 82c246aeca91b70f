"""A headless browser: Chromium, or with DOMINOES_BROWSER=firefox-esr that one."""

import os
import re
import shutil

import pytest

PATIENCE = 120_000  # in milliseconds; a first request may have kernels to compile
QUIET_FLAGS = [
    "--force-prefers-reduced-motion",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright  # here, since `make test-gpu` does without it

    name = os.environ.get("DOMINOES_BROWSER", "chromium")
    if (path := shutil.which(name)) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no {name} on PATH")
    with sync_playwright() as playwright:
        if "firefox" in name:
            yield playwright.firefox.launch(
                channel="moz-firefox",  # an ordinary build, driven over WebDriver BiDi
                executable_path=path,
                firefox_user_prefs={"ui.prefersReducedMotion": 1},
            )
        else:
            yield playwright.chromium.launch(executable_path=path, args=QUIET_FLAGS)


@pytest.fixture
def page(browser):
    from playwright.sync_api import expect

    # Firefox cannot emulate these, so they stay as the browser was launched.
    media = ("color_scheme", "contrast", "forced_colors", "reduced_motion")
    context = browser.new_context(**dict.fromkeys(media, "null"))
    context.set_default_timeout(PATIENCE)
    expect.set_options(timeout=PATIENCE)
    context.add_init_script("if (location.host) localStorage.setItem('dominoes-pace', '0')")
    # Chromium starts to intercept a moment after the first `route` returns, and a request made
    # meanwhile goes straight to the server. So it is started here, before there is a page.
    context.route("**/never-requested", lambda route: route.abort())
    errors, hosts = [], set()
    context.on("weberror", lambda error: errors.append(error.error))
    context.on("request", lambda request: hosts.add(re.split("[/:]+", request.url)[1]))
    yield (page := context.new_page())
    page.unroute_all(behavior="ignoreErrors")  # or a handler's late error would fail the next test
    context.close()
    assert (errors, hosts) == ([], {"127.0.0.1"})
