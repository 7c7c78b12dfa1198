"""A test that takes `page` runs twice: on the shared gateway, and on two gateways on PostgreSQL.

There `gateway` is the first of the two and the browser is on the second, so what one does the other shows.
"""

import shutil
from contextlib import closing

import pytest

from rayflow.gateway.auth import COOKIE
from rayflow.settings import Settings
from rayflow.store.store import Store
from tests.support import two_gateways
from tests.support.console import Visitor


def pytest_generate_tests(metafunc):
    is_chosen = any(mark.args[0] == "gateway" for mark in metafunc.definition.iter_markers("parametrize"))
    if "page" in metafunc.fixturenames and not is_chosen:
        metafunc.parametrize("gateway", ["sqlite", "postgresql"], indirect=True)


@pytest.fixture(scope="session")
def first_of_two(tmp_path_factory, home, postgres, s3_environment):
    with two_gateways.two_gateways(tmp_path_factory.mktemp("two"), postgres, s3_environment) as first:
        yield first


@pytest.fixture
def gateway(request):
    is_shared = getattr(request, "param", "sqlite") == "sqlite"
    return request.getfixturevalue("shared_gateway" if is_shared else "first_of_two")


@pytest.fixture
def admin(gateway):
    yield (visitor := Visitor(gateway.peer, gateway.token))
    visitor.http.close()


@pytest.fixture
def store(gateway, monkeypatch):
    for name, value in gateway.env.items():
        if name.startswith("AWS_"):
            monkeypatch.setenv(name, value)
    names = ("database_url", "storage_url", "secret_key")
    given = {name: gateway.env.get(f"RAYFLOW_{name.upper()}") for name in names}
    store = Store.of(Settings(home=gateway.home, **given))
    with closing(store.database):
        yield store


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium: apt install chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def page(browser, gateway):
    """Signed in. A script's error or a breach of the content security policy fails the test."""
    context = browser.new_context(
        base_url=gateway.peer.url, ignore_https_errors=True, timezone_id="America/New_York"
    )
    context.set_default_timeout(60_000)
    context.add_cookies([{"name": COOKIE, "value": gateway.token, "url": gateway.peer.url, "httpOnly": True}])
    page, faults = context.new_page(), []
    page.on("pageerror", faults.append)
    page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
    page.goto("/apps")
    yield page
    context.close()
    assert not faults
