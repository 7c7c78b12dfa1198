"""Tokens, errors and the pages that are not about runs."""

import re
import socket
import stat

import pytest
from prometheus_client.parser import text_string_to_metric_families

from rayflow.gateway.server import warn_if_exposed
from tests.support.gateway import error_of, unique, workflow
from tests.support.runs import cli, cli_json, sh

OPEN = ("/healthz", "/api/v1/callbacks/")
READS_BY_POST = ("/logs",)
ADMIN_READS = ("/secrets", "/kept", "/tokens", "/origin", "/result", "/values")


@pytest.fixture(scope="module")
def routes(gateway):
    paths = gateway.http.get("/openapi.json").json()["paths"]
    found = [(method.upper(), re.sub(r"\{\w+\}", "1", path)) for path in paths for method in paths[path]]
    assert len(found) > 30
    return [(method, path) for method, path in found if not path.startswith(OPEN)]


def test_every_route_needs_a_token(gateway, routes):
    with gateway.client() as anyone, gateway.client("rf_wrong") as wrong:
        assert anyone.get("/healthz").json() == {"status": "ok"}
        for method, path in [*routes, ("GET", "/docs"), ("GET", "/openapi.json")]:
            assert "token is needed" in error_of(anyone.request(method, path), 401), path
            assert "unknown" in error_of(wrong.request(method, path), 401), path


def test_a_read_only_token_changes_nothing_and_a_trigger_only_token_reads_nothing(gateway, routes):
    with (
        gateway.client(gateway.new_token("read")) as reader,
        gateway.client(gateway.new_token("trigger", "another-app")) as starter,
    ):
        for method, path in routes:
            may_read = (method == "GET" or path.endswith(READS_BY_POST)) and not path.endswith(ADMIN_READS)
            body = {"paths": ["/data"]} if path.endswith("/paths/ready") else None  # A producer may say so.
            assert (reader.request(method, path, json=body).status_code != 403) == may_read, (method, path)
            if not body:
                assert starter.request(method, path).status_code == 403, (method, path)


def test_a_token_goes_as_a_password_and_a_cookie_only_reads(gateway):
    with gateway.client() as client:
        assert client.get("/api/v1/runs", auth=("anyone", gateway.token)).status_code == 200
        assert client.get("/api/v1/runs", headers={"Authorization": "Basic ?"}).status_code == 401
        client.cookies["rayflow_token"] = gateway.token
        assert client.get("/api/v1/runs").status_code == 200
        assert client.post("/api/v1/purge", json={"older_than": "99w"}).status_code == 401


def test_a_token_is_stored_hashed_and_stops_working_the_moment_it_is_revoked(gateway):
    app, name = gateway.deployed(workflow("<fs/>")), unique("ci")
    token = cli("token", "create", name, "--app", app, "--home", gateway.home).stdout.strip()
    stored = b"".join(path.read_bytes() for path in gateway.home.glob("rayflow.db*"))
    assert name.encode() in stored
    assert token.encode() not in stored and gateway.token.encode() not in stored
    assert stat.S_IMODE((gateway.home / "token").stat().st_mode) == 0o600
    with gateway.client(token) as client:
        for _ in range(2):  # The second takes the way that remembers the token.
            assert client.post(f"/api/v1/apps/{app}/runs").json()["user"] == name
        gateway.http.delete(f"/api/v1/tokens/{name}").raise_for_status()
        assert "revoked" in error_of(client.post(f"/api/v1/apps/{app}/runs"), 401)
    assert "is or was" in error_of(
        gateway.http.post("/api/v1/tokens", json={"name": name, "role": "read"}), 409
    )
    changes = gateway.http.get("/api/v1/audit", params={"subject": name}).json()
    assert [each["verb"] for each in changes] == ["revoke-token", "create-token"]
    assert changes[0]["user"] == "admin"


def test_a_local_command_finds_the_token_in_the_home_folder(gateway):
    listed = cli_json("token", "list", "--url", gateway.url, "--home", gateway.home)
    [first] = [each for each in listed if each["name"] == "admin"]
    assert first["role"] == "admin" and gateway.token not in str(first)


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        (("GET", "/api/v1/nothing", {}), 404, "/api/v1/nothing"),
        (("PUT", "/api/v1/runs", {}), 405, "PUT"),
        (("GET", "/api/v1/runs/999999", {}), 404, "no run '999999'"),
        (("GET", "/api/v1/runs?limit=0", {}), 422, "query.limit"),
        (("GET", "/api/v1/runs?status=DONE", {}), 422, "RUNNING"),
        (("GET", "/api/v1/runs?name=%00", {}), 400, "NUL"),
        (("POST", "/api/v1/purge", {"json": {"older_than": "soon"}}), 400, "not a duration"),
        (("POST", "/api/v1/purge", {"json": {"older_than": 1, "previwe": True}}), 422, "previwe"),
        (("POST", "/api/v1/purge", {"data": {"older_than": "1"}}), 422, "application/json"),
        (("POST", "/api/v1/apps/none/runs", {}), 404, "no app named 'none'"),
        (("POST", "/api/v1/apps/none/runs", {"content": "{"}), 422, "not JSON"),
        (("POST", "/api/v1/apps/none/runs", {"content": "[" * 100_000}), 422, "not JSON"),
        (("POST", "/api/v1/apps/none/runs", {"content": '{"params": {"a": "\\ud800"}}'}), 422, "surrogate"),
        (("POST", "/api/v1/apps/none/runs", {"content": '{"params": {"a": NaN}}'}), 422, "JSON"),
        (("POST", "/api/v1/apps/none/runs", {"json": {"params": []}}), 422, "body.params"),
        (("POST", "/api/v1/apps/none/runs", {"json": {"nominal_time": "noon"}}), 422, "not a time"),
        (("POST", "/api/v1/apps/none/runs", {"json": {"params": {"a": "x" * 2**20}}}), 413, "1 MB"),
        (("POST", "/api/v1/callbacks/guess", {"json": {"result": "x" * 2**20}}), 413, "1 MB"),
    ],
)
def test_a_bad_request_is_told_its_cause_in_the_one_shape(gateway, request_, status, cause):
    method, path, options = request_
    answer = gateway.http.request(method, path, **options)
    assert cause in error_of(answer, status)
    assert answer.json()["error"].keys() == {"code", "message", "problems"}


def test_the_docs_load_nothing_from_elsewhere(gateway):
    page = gateway.http.get("/docs")
    assert "default-src 'self'" in page.headers["content-security-policy"]
    links = [
        each for each in re.findall(r'(?:src|href)="([^"]+)"', page.text) if not each.startswith("data:")
    ]
    assert len(links) == 2
    for link in links:
        assert "//" not in link
        assert len(gateway.http.get(f"/{link}").raise_for_status().content) > 10_000


def test_metrics_count_runs_and_requests(gateway):
    def read():
        families = text_string_to_metric_families(gateway.http.get("/metrics").text)
        return {(s.name, *sorted(s.labels.values())): s.value for each in families for s in each.samples}

    app = gateway.deployed(workflow(sh("exit 1")))
    before, triggers = read(), ("rayflow_http_request_seconds_count", "201", "trigger_app")
    gateway.ended(gateway.trigger(app))
    after = read()
    assert after["rayflow_runs", "KILLED"] > before["rayflow_runs", "KILLED"]
    assert after[triggers] == before.get(triggers, 0) + 1
    assert after["rayflow_runners",] == after["rayflow_keeps_time",] == 1


def test_serve_says_why_it_cannot_start(gateway, tmp_path):
    assert "cannot listen" in cli("serve", "--port", gateway.port, "--home", tmp_path, status=2).stderr


@pytest.mark.parametrize(
    ("address", "has_tls", "warns"),
    [("0.0.0.0", False, True), ("::", False, True), ("0.0.0.0", True, False), ("::1", False, False)],
)
def test_listening_beyond_loopback_without_tls_is_warned_of(caplog, address, has_tls, warns):
    warn_if_exposed(address, has_tls=has_tls)
    assert ("without TLS" in caplog.text) == warns


def test_a_gateway_that_cannot_be_reached_is_named():
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unheard.getsockname()[1]}"
        error = cli("runs", "--url", url, status=1).stderr
    assert f"cannot reach the gateway at {url}" in error and "rayflow serve" in error
    assert len(error.splitlines()) == 1
