import pytest
from playwright.sync_api import expect

from tests.conftest import unavailable
from tests.report.browser import CHROMIUM, chromium, load

expect.set_options(timeout=20_000)


# Playwright runs an event loop in this thread while it is open, so it ends with each module.
@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        unavailable("chromium is not on PATH")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a page. The test fails on any console message, error, dialog or other request."""
    context = browser.new_context(viewport={"width": 1440, "height": 900}, offline=True)
    file, trouble = tmp_path / "page.html", []

    def visit(html, address=""):
        file.write_text(html, encoding="utf-8")
        page = context.new_page()
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", lambda error: trouble.append(error.stack))
        page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith(file.as_uri()) or trouble.append(r.url))
        load(page, file, address)
        return page

    visit.trouble = trouble
    yield visit
    context.close()
    assert trouble == []
