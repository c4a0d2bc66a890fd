import os

import pytest
from playwright.sync_api import expect

from support.browsing import CHROMIUM, FIREFOX, chromium, firefox

BROWSERS = {"chromium": (CHROMIUM, chromium), "firefox": (FIREFOX, firefox)}


@pytest.fixture(scope="module")
def browser():
    name = os.environ.get("TEST_BROWSER", "chromium")
    program, launch = BROWSERS[name]
    if not program:
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)(
            f"no {name} on PATH: install it to run the browser tests"
        )
    expect.set_options(timeout=30_000)
    with launch() as running:
        yield running
