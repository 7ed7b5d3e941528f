import shutil

import pytest

from queuety_core import Queuety
from support.dashboard import client_for
from support.postgres import missing

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    # Other tests of this folder also run in environments that lack Playwright.
    from playwright.sync_api import expect, sync_playwright

    if not (chromium := shutil.which("chromium")):
        missing("No Chromium on PATH: install it (apt install chromium).")
    expect.set_options(timeout=40_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def memory():
    with Queuety("memory://") as app:
        yield app


@pytest.fixture
def web(memory):
    return client_for(memory)
