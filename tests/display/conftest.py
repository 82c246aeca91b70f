"""A headless browser: Chromium, or with DOMINOES_BROWSER=firefox-esr that one."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 25_000  # in milliseconds; a first request may have kernels to compile
QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    name = os.environ.get("DOMINOES_BROWSER", "chromium")
    if (path := shutil.which(name)) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"no {name} on PATH")
    with sync_playwright() as playwright:
        if "firefox" in name:
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=path)
        else:
            yield playwright.chromium.launch(executable_path=path, args=QUIET_FLAGS)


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
