"""The Chromium on PATH, for the tests and for the scripts that photograph and time a page."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium")
_OFFLINE = (
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--no-first-run",
)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=[*_OFFLINE, "--disable-gpu"]
        )
        yield browser
        browser.close()


def load(page, file, address=""):
    """Returns once the script has read its data and drawn the view."""
    page.goto(f"{file.resolve().as_uri()}{address}")
    page.wait_for_selector("html[data-ready]")
