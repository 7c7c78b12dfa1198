import shutil

import pytest

from rayflow.settings import Settings
from rayflow.store.store import Store
from tests.support.console import Visitor


@pytest.fixture(scope="module")
def admin(gateway):
    yield (visitor := Visitor(gateway, gateway.token))
    visitor.http.close()


@pytest.fixture(scope="module")
def store(gateway):
    settings = Settings(home=gateway.home)
    store = Store.of(settings)
    yield store
    store.database.close()


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium: apt install chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, gateway):
    """Signed in by keyboard. A script's error or a breach of the content security policy fails the test."""
    context, faults = browser.new_context(base_url=gateway.url), []
    context.set_default_timeout(60_000)
    page = context.new_page()
    page.on("pageerror", faults.append)
    page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
    page.goto("/apps")
    page.get_by_label("Token").fill(gateway.token)
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="Apps").wait_for()
    yield page
    context.close()
    assert not faults
