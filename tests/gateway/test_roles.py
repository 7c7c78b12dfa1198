"""Who may do what. The routes come from the application, so a new one fails here until it is in the table."""

import re

import pytest
from fastapi.routing import iter_route_contexts
from fastapi.testclient import TestClient

from rayflow.gateway.app import create_app
from rayflow.gateway.auth import COOKIE
from rayflow.gateway.console.pages import form_key
from rayflow.gateway.lifecycle import Gateway as GatewayState
from rayflow.model.records import NodeRecord, RunState
from rayflow.model.reports import Check, Report
from rayflow.model.status import ActionStatus, RunStatus
from rayflow.settings import Settings
from rayflow.store import past_rounds, reports, run_writes, tokens
from tests.support.attempts import deploy
from tests.support.gateway import workflow

ADMIN = frozenset({"admin"})
READERS = ADMIN | {"read"}
ITS_TRIGGER = ADMIN | {"trigger"}
TRIGGERS = ITS_TRIGGER | {"trigger of another app"}
ANY_TOKEN = READERS | TRIGGERS
ANYONE = ANY_TOKEN | {"no token", "unknown token", "revoked admin"}

TABLE = {
    # A callback's URL is its own secret, and /oozie only leads to the console.
    ANYONE: """
        GET /healthz
        GET /static/{name}
        GET /sign-in
        GET /oozie
        GET /oozie/
        GET /api/v1/callbacks/{secret}
        POST /api/v1/callbacks/{secret}
    """,
    # The handshake of Oozie's client, and the answer that something is not offered.
    ANY_TOKEN: """
        GET /oozie/versions
        OPTIONS /oozie/{path:path}
        GET /oozie/{path:path}
        POST /oozie/{path:path}
        PUT /oozie/{path:path}
        DELETE /oozie/{path:path}
    """,
    TRIGGERS: """
        POST /api/v1/paths/ready
    """,
    ITS_TRIGGER: """
        POST /api/v1/apps/{name}/runs
    """,
    READERS: """
        GET /api/v1/runs
        GET /api/v1/runs/{run_id}
        GET /api/v1/runs/{run_id}/status
        GET /api/v1/runs/{run_id}/logs
        GET /api/v1/runs/{run_id}/subtasks
        GET /api/v1/runs/{run_id}/subtasks.arrow
        GET /api/v1/runs/{run_id}/failures
        GET /api/v1/runs/{run_id}/reports
        GET /api/v1/approvals
        GET /api/v1/runs/{run_id}/slas
        GET /api/v1/runs/{run_id}/alerts
        POST /api/v1/runs/{run_id}/logs
        GET /api/v1/apps
        GET /api/v1/apps/{name}
        GET /api/v1/apps/{name}/versions
        GET /api/v1/schedules
        GET /api/v1/schedules/{name}
        GET /api/v1/schedules/{name}/slots
        GET /api/v1/schedules/{name}/next-times
        GET /api/v1/audit
        GET /api/v1/datasets
        GET /api/v1/pools
        GET /metrics
        GET /openapi.json
        GET /docs
        GET /docs/{name}
        GET /oozie/{version}/jobs
        GET /oozie/{version}/job/{name:path}
        GET /oozie/{version}/admin/status
        GET /oozie/{version}/admin/build-version
        POST /oozie/{version}/validate
        POST /sign-in
        POST /sign-out
        GET /
        GET /runs
        GET /runs/{prefix}
        GET /runs/{prefix}/actions/{name:path}
        GET /runs/{prefix}/logs/{name:path}
        GET /runs/{prefix}/fan-outs/{name:path}
        GET /runs/{prefix}/reports
        GET /runs/{prefix}/figure
        GET /runs/{prefix}/subtasks
        GET /runs/{prefix}/subtasks/{subtask}
        GET /datasets
        GET /datasets/{name}
        GET /schedules
        GET /schedules/{name}
        GET /apps
        GET /apps/{name}
    """,
    ADMIN: """
        POST /api/v1/runs
        GET /api/v1/runs/{run_id}/origin
        GET /api/v1/runs/{run_id}/result
        GET /api/v1/runs/{run_id}/values
        POST /api/v1/runs/{run_id}/kill
        POST /api/v1/runs/{run_id}/suspend
        POST /api/v1/runs/{run_id}/resume
        POST /api/v1/runs/{run_id}/rerun
        POST /api/v1/runs/{run_id}/approve
        POST /api/v1/runs/{run_id}/reject
        POST /runs/{prefix}/answers/{verdict}
        POST /api/v1/runs/{run_id}/subtasks/{subtask}/kill
        POST /api/v1/runs/{run_id}/subtasks/{subtask}/stack
        POST /api/v1/uploads
        POST /api/v1/apps
        POST /api/v1/deployment-previews
        GET /api/v1/apps/{name}/kept
        DELETE /api/v1/apps/{name}
        POST /api/v1/apps/{name}/rollback
        POST /api/v1/schedules/{name}/change
        POST /api/v1/schedules/{name}/backfill
        POST /api/v1/schedules/{name}/slots/rerun
        POST /api/v1/schedules/{name}/slots/kill
        POST /api/v1/schedules/{name}/slots/ignore
        GET /api/v1/tokens
        POST /api/v1/tokens
        DELETE /api/v1/tokens/{name}
        GET /api/v1/secrets
        PUT /api/v1/secrets/{name:path}
        DELETE /api/v1/secrets/{name:path}
        POST /api/v1/secrets/rotate-key
        POST /api/v1/purge
        PUT /api/v1/pools/{name}/limits
        DELETE /api/v1/pools/{name}/limits
        POST /oozie/{version}/jobs
        PUT /oozie/{version}/jobs
        PUT /oozie/{version}/job/{name:path}
        POST /runs/{prefix}/rerun
        POST /runs/{prefix}/{verb}
        POST /runs/{prefix}/subtasks/{subtask}/stack
        POST /runs/{prefix}/subtasks/{subtask}/stop
        POST /schedules/{name}/backfill
        POST /schedules/{name}/slots/{number}/{verb}
        POST /schedules/{name}/kill-waiting
        POST /apps/{name}/runs
    """,
}
ALLOWED = {line.strip(): who for who, lines in TABLE.items() for line in lines.strip().splitlines()}

# Nothing has these names, so whoever is let in changes little. Only a trigger's app is real.
_PARTS = {"version": "v2", "verb": "kill", "subtask": "1", "number": "1"}
_TRIGGER = "POST /api/v1/apps/{name}/runs"
# These judge the body before the role.
_BODIES = {
    "POST /api/v1/paths/ready": {"json": {"paths": ["file:///nothing"]}},
    "POST /oozie/{version}/validate": {"content": b"<workflow-app/>"},
}


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    """It is never started, and so runs nothing."""
    state = GatewayState(Settings(home=tmp_path_factory.mktemp("roles")), "http://testserver")
    deploy(state.client, workflow("<fs/>"))
    yield state
    state.intake.close()
    state.client.close()


@pytest.fixture(scope="module")
def app(state):
    return create_app(state)


@pytest.fixture(scope="module")
def token_of(state):
    roles = {
        "admin": ("admin", None),
        "read": ("read", None),
        "trigger": ("trigger", "app"),
        "trigger of another app": ("trigger", "other"),
        "revoked admin": ("admin", None),
    }
    with state.store.database.write() as connection:
        made = {
            who: tokens.create(connection, f"t{at}", *role, user="test")
            for at, (who, role) in enumerate(roles.items())
        }
        tokens.revoke(connection, f"t{list(roles).index('revoked admin')}", user="test")
    return {"no token": "", "unknown token": "rf_none", **made}


def ask(app, route, token):
    """As a program sends it to the APIs, and as a signed-in browser does to the console."""
    method, template = route.split()
    parts = _PARTS | ({"name": "app"} if route == _TRIGGER else {})
    path = re.sub(r"\{(\w+)[^}]*\}", lambda part: parts.get(part[1], "nothing"), template)
    client = TestClient(app, follow_redirects=False)
    if path.startswith(("/api/", "/oozie/")):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        return client.request(method, path, headers=headers, **_BODIES.get(route, {}))
    form = {"token": token} if path == "/sign-in" else {"form_key": form_key(token)}
    headers = {"Cookie": f"{COOKIE}={token}"} if token else {}
    return client.request(method, path, headers=headers, data=form if method == "POST" else None)


def test_the_table_has_every_route(app):
    routes = {f"{method} {each.path}" for each in iter_route_contexts(app.routes) for method in each.methods}
    assert routes == ALLOWED.keys()


@pytest.mark.parametrize("route", ALLOWED)
def test_a_route_lets_in_just_those_whom_it_is_for(app, token_of, route):
    statuses = {who: ask(app, route, token).status_code for who, token in token_of.items()}
    assert {who for who, status in statuses.items() if status not in (401, 403)} == ALLOWED[route], statuses
    assert 500 not in statuses.values()


def test_a_cookie_changes_nothing_through_the_apis(app, token_of):
    client = TestClient(app, headers={"Cookie": f"{COOKIE}={token_of['admin']}"})
    assert client.get("/api/v1/runs").status_code == 200
    assert (
        client.post("/api/v1/apps/app/runs").status_code == client.post("/oozie/v2/jobs").status_code == 401
    )


def test_only_an_admin_has_the_gateway_read_a_path_to_validate(app, token_of, tmp_path):
    (path := tmp_path / "workflow.xml").write_text(workflow("<fs/>")["workflow.xml"])
    for who, is_refused in [("read", True), ("admin", False)]:
        client = TestClient(app, headers={"Authorization": f"Bearer {token_of[who]}"})
        answer = client.post("/oozie/v2/validate", params={"file": f"file://{path}"})
        assert (answer.status_code in (401, 403)) == is_refused


def test_repeating_a_trigger_is_no_way_to_read_its_run(app, state, token_of):
    def trigger(who):
        headers = {"Authorization": f"Bearer {token_of[who]}", "Idempotency-Key": "k"}
        return TestClient(app).post("/api/v1/apps/app/runs", headers=headers)

    run_id = trigger("trigger").json()["id"]
    with state.store.database.write() as connection:
        run_writes.save_records(
            connection, run_id, [NodeRecord("a", "fs", ActionStatus.OK, data={"n": "private"})]
        )
        for entry in (Report("private", "number", 1), Check("private", 0, 1, warn=True)):
            reports.save(connection, run_id, "a", entry, None)
        past_rounds.save(connection, run_id, 0, RunState(RunStatus.FAILED, error="private"), [])
        run_writes.update(connection, run_id, number=1)
    assert "private" in trigger("admin").text
    again = trigger("trigger")
    assert again.json()["id"] == run_id and "private" not in again.text
