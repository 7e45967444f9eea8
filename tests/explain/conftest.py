"""One browser for all the tests of the page."""

import pytest
from explain_browser import Page, start_browser


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    browser = start_browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.quit()


@pytest.fixture
def page(chromium, tmp_path):
    """A test also fails if the page logs an error."""
    yield Page(chromium, tmp_path / "page.html")
    assert chromium.get_log("browser") == []
