"""Pages are driven in a real Chromium. Set REQUIRE_BROWSER=1 to fail, not skip, without one."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="package")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if not path:
        (pytest.fail if os.environ.get("REQUIRE_BROWSER") else pytest.skip)(
            "there is no Chromium on the PATH"
        )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def visit(browser, tmp_path):
    """Opens HTML from a file. Any console message, or any request beyond that file, fails the test."""
    file, trouble, pages = tmp_path / "walk.html", [], []

    def open_page(html, address="", **options):
        file.write_text(html, "utf-8")
        pages.append(page := browser.new_page(**options))
        page.on("console", trouble.append)
        page.on("pageerror", trouble.append)
        page.on(
            "request", lambda request: request.url.startswith(file.as_uri()) or trouble.append(request.url)
        )
        page.goto(file.as_uri() + address)
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not trouble
