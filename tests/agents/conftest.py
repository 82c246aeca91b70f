"""A page in the headless browser, which must raise no error and reach no other host."""

import re

import pytest

PATIENCE = 120_000  # in milliseconds; a first request may have kernels to compile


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
