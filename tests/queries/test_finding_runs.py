"""Python, the command line and HTTP find the same runs."""

from contextlib import closing
from datetime import UTC, date, datetime, timedelta

import pytest
from fastapi.testclient import TestClient

import rayflow as rf
from rayflow.api.running import Connection
from rayflow.client.local import LocalClient
from rayflow.control import reruns
from rayflow.gateway.app import create_app
from rayflow.gateway.lifecycle import Gateway
from rayflow.model.records import RunState
from rayflow.model.status import RunStatus
from rayflow.queries.run_filter import RunFilter
from rayflow.settings import Settings
from rayflow.store import run_secrets, run_writes, tokens
from tests.support import history
from tests.support.runs import cli, cli_json

SECRET = "tiger-lily-9431"
YESTERDAY = datetime.now(UTC) - timedelta(days=1)


@pytest.fixture
def client(tmp_path, database_url, monkeypatch):
    monkeypatch.setenv("RAYFLOW_SECRET_KEY", "k" * 64)
    monkeypatch.setenv("RAYFLOW_HOME", str(tmp_path))
    monkeypatch.setenv("RAYFLOW_DATABASE_URL", database_url)
    with closing(LocalClient(Settings.load())) as client:
        with client.store.database.write() as connection:

            def add(name, *, error=None, ago=0, **params):
                spec = history.spec_of(history.chain(name, 1), **params)
                return history.ended_run(connection, spec, error=error, ago=ago), spec

            add("load", day="2026-01-05", full=True, size=2.0, ago=5 * 86400)
            add("load", day="2026-01-06", full=False, regions=["eu", "us"], error="no table")
            add("mart", day="2026-01-05", password=SECRET, note=f"uses {SECRET}", like="100%_")
            run_id, spec = add("mart", day="2026-01-06", error="disk full")
            reruns.reopen(connection, run_id, spec, failed_only=True)
            run_writes.finish(connection, run_id, RunState(RunStatus.SUCCEEDED, ended_at=1.0))
        yield client


CASES = [
    ({"name": "load"}, "name=load", [2, 1]),
    ({"status": "failed"}, "status=FAILED", [2]),
    ({"status": ["FAILED", "KILLED"], "any_round": True}, "status=FAILED status=KILLED any_round", [4, 2]),
    ({"since": timedelta(days=1), "name": "load"}, "since=1d name=load", [2]),
    ({"until": YESTERDAY.date()}, f"until={YESTERDAY.date()}", [1]),
    ({"since": YESTERDAY}, f"since={YESTERDAY.isoformat()}", [4, 3, 2]),
    ({"params": {"day": date(2026, 1, 5)}}, "param=day=2026-01-05", [3, 1]),
    ({"params": {"day": "2026-01-05", "full": True}}, "param=day=2026-01-05 param=full=True", [1]),
    ({"params": {"size": 2}}, "param=size=2.0", [1]),
    ({"params": {"regions": ("eu", "us")}}, 'param=regions=["eu","us"]', [2]),
    ({"params": {"like": "100%_"}}, "param=like=100%_", [3]),
    ({"params": {"day": "2026-01"}}, "param=day=%", []),
    ({"params": {"password": SECRET}}, f"param=password={SECRET}", []),
    ({"params": {"note": f"uses {SECRET}"}}, "param=password=***", []),
]


def test_they_filter_alike(client):
    with client.store.database.write() as connection:
        headers = {"Authorization": f"Bearer {tokens.create(connection, 'reader', 'read', None, user='ana')}"}
    with closing((gateway := Gateway(client.settings, "http://127.0.0.1")).client):
        http = TestClient(create_app(gateway), headers=headers)
        for arguments, query, serials in CASES:
            pairs = [each.partition("=")[::2] for each in query.split()]
            flags = [part for name, value in pairs for part in (f"--{name.replace('_', '-')}", value) if part]
            found = (
                [{"id": run.id} for run in Connection(client).runs(**arguments)],
                http.get("/api/v1/runs", params=[(name, value or "true") for name, value in pairs]).json(),
                cli_json("runs", *flags),
            )
            assert [[int(run["id"][:7]) for run in each] for each in found] == [serials] * 3, query


def test_a_list_has_masked_parameters_and_the_earlier_rounds(client):
    rerun, with_secret = client.runs(RunFilter(name="mart"))
    assert with_secret["params"] == {
        "day": "2026-01-05",
        "password": "***",
        "note": "uses ***",
        "like": "100%_",
    }
    [past] = (run := Connection(client).get_run(rerun["id"])).earlier_rounds
    assert (run.status, run.name, run.params) == ("SUCCEEDED", "mart", {"day": "2026-01-06"})
    assert (past["round"], past["status"], past["failed_actions"]) == (0, "FAILED", {"step-0": "disk full"})


def test_a_value_that_turns_out_to_be_a_secret_is_found_no_more(client):
    [first] = client.runs(wanted := RunFilter(name="load", params={"day": "2026-01-06"}))
    with client.store.database.write() as connection:
        run_secrets.add(connection, first["id"], ["2026-01-06"])
        run_writes.index_params(connection, [first["id"]])
    assert client.runs(wanted) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"status": "FAILD"}, "did you mean 'FAILED'"),
        ({"since": "yesterday"}, "'yesterday' is not a time"),
        ({"since": "2026"}, "is not a time"),
        ({"params": "day=1"}, "params takes a dict"),
        ({"limit": 0}, "from 1 up"),
    ],
)
def test_a_wrong_filter_is_refused(arguments, message):
    with pytest.raises(rf.RayflowError, match=message):
        rf.runs(**arguments)


def test_resume_of_a_run_that_has_failed_says_what_to_use(client):
    done = cli("resume", "0000002", status=2)
    assert "has ended FAILED" in done.stderr and "`rayflow rerun 0000002 --failed`" in done.stderr
    assert done.stdout == ""
