"""Who may see and change what, and that users' text stays text."""

import re

import pytest

from rayflow.gateway import console
from rayflow.store.storage import log_key
from tests.support import history
from tests.support.console import Visitor, words
from tests.support.gateway import workflow

ROUTES = [route for router in console.ROUTERS for route in router.routes]
OPEN = ("/sign-in", "/static/{name}")
PAGES = [route.path for route in ROUTES if "GET" in route.methods and route.path not in OPEN]
FORMS = [route.path for route in ROUTES if "POST" in route.methods and route.path not in OPEN]
MARKUP = "\"'><b id=injected>x</b>"


def filled(path):
    return re.sub(r"\{[^}]+\}", "1", path.replace("{verb}", "kill"))


def test_every_page_asks_for_a_token_and_then_leads_on_to_itself(gateway):
    with gateway.client() as stranger:
        for path in map(filled, PAGES):
            answer = stranger.get(path, params={"a": "b c"})
            assert answer.status_code == 401, path
            assert f'name="onward" value="{path}?a=b+c"' in answer.text
        answer = stranger.post("/sign-in", data={"token": f" {gateway.token}\n", "onward": "/runs?user=x"})
    assert answer.headers["location"] == "/runs?user=x"
    assert {"httponly", "samesite=lax"} <= set(answer.headers["set-cookie"].lower().split("; "))


@pytest.mark.parametrize(
    "onward", ["//elsewhere.invalid", "/\\elsewhere.invalid", "/\t/x", "http://x.invalid"]
)
def test_signing_in_never_leads_off_the_site(gateway, onward):
    with gateway.client() as stranger:
        answer = stranger.post("/sign-in", data={"token": gateway.token, "onward": onward})
    assert answer.headers["location"] == "/"


def test_wrong_trigger_only_and_revoked_tokens_are_turned_away(gateway):
    with gateway.client() as stranger:
        for token, cause in [("wrong", "unknown"), (gateway.new_token("trigger", "x"), "may only trigger x")]:
            answer = stranger.post("/sign-in", data={"token": token})
            assert (answer.status_code, cause in answer.text, dict(answer.cookies)) == (401, True, {})
    visitor = Visitor(gateway, gateway.new_token("read"))
    name = visitor.page("/").find_class("who")[0].text.split()[0]
    gateway.http.delete(f"/api/v1/tokens/{name}").raise_for_status()
    assert "revoked" in visitor.text("/", "message", 401)


def test_signing_out_ends_the_visit(gateway):
    visitor = Visitor(gateway, gateway.token)
    assert visitor.send("/sign-out").status_code == 303
    assert visitor.http.get("/").status_code == 401


def test_no_form_is_taken_from_another_site(gateway, admin):
    other = Visitor(gateway, gateway.new_token("admin"))
    for path in map(filled, FORMS):
        for key in ("", "é", other.key):
            assert admin.send(path, form_key=key).status_code == 403, path
    for path in ["/sign-in", *map(filled, FORMS)]:
        for headers in ({"Origin": "http://x.invalid"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
            answer = admin.http.post(
                path, data={"form_key": admin.key, "token": gateway.token}, headers=headers
            )
            assert answer.status_code == 403, path
    assert admin.send("/runs/9999999/kill").status_code == 404


def test_a_read_only_token_has_no_buttons_and_is_refused(gateway, admin, store):
    reader = Visitor(gateway, gateway.new_token("read"))
    app = gateway.deployed(workflow("<fs/>"), schedule={"at": "2099-01-01T00:00Z"})
    run_id = history.ended_fan_out(store, history.FAILS_EVERY)
    below = ("", "/actions/scan", "/fan-outs/scan", "/subtasks", f"/subtasks/{history.FAILS_EVERY}")
    for path in (f"/apps/{app}", f"/schedules/{app}", *(f"/runs/{run_id}{each}" for each in below)):
        assert admin.page(path).xpath("//main//form[@method='post']"), path
        assert not reader.page(path).xpath("//main//form[@method='post'] | //*[@data-opens]"), path
    for path in set(FORMS) - {"/sign-out"}:
        answer = reader.send(filled(path))
        assert (answer.status_code, "needs an admin token" in answer.text) == (403, True), path


def test_users_text_stays_text_and_secrets_stay_hidden(admin, store):
    name, error = f"{MARKUP}/?#%", f"{MARKUP} \udcff with hunter2-secret"
    graph = history.workflow(MARKUP, history.shell(name, "end"))
    spec = history.spec_of(graph, **{MARKUP: MARKUP, "db_password": "hunter2-secret"})
    with store.database.write() as connection:
        run_id = history.ended_run(connection, spec, error=error)
    store.storage.append(log_key(run_id, name), f"{MARKUP} \x1b[31mhunter2-secret\n".encode())
    [action] = admin.page(f"/runs/{run_id}").xpath("//*[@id='timeline']//a/@href")
    assert admin.text(action, "log") == f"{MARKUP} ***"
    for path in ("/", "/runs", f"/runs/{run_id}", action, f"/runs/{run_id}/subtasks"):
        page = admin.page(path, **({"search": MARKUP} if path.endswith(("/runs", "/subtasks")) else {}))
        assert MARKUP in words(page) and "hunter2" not in words(page), path
        assert not page.xpath("//*[@id='injected'] | //*[@style] | //style | //script[not(@src)]"), path
        assert all(link.startswith(("/", "#")) for link in page.xpath("//@src | //@href")), path
    log = admin.http.get(admin.page(action).xpath("//a[text()='As plain text']/@href")[0])
    assert log.headers["content-type"].startswith("text/plain") and "hunter2" not in log.text
    assert log.headers["x-content-type-options"] == "nosniff"
    policy = admin.http.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
