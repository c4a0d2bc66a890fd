import os

import pytest
from playwright.sync_api import expect

from support.browsing import CHROMIUM, chromium


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)(
            "no Chromium on PATH: install it to run the browser tests"
        )
    expect.set_options(timeout=30_000)
    with chromium() as running:
        yield running
