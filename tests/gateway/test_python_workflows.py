"""Python workflows on a gateway, and the example from its first deployment to a backfill."""

import json
import runpy
from datetime import UTC, date, datetime, timedelta

import pandas as pd
import pytest

import rayflow as rf
from tests.authoring import flows
from tests.support.gateway import error_of, unique
from tests.support.runs import EXAMPLES, cli_json, lines_of
from tests.support.waiting import until

EXAMPLE = EXAMPLES / "daily_orders"


@pytest.fixture
def orders(tmp_path, monkeypatch):
    monkeypatch.setenv("LAKE", str(tmp_path))
    return runpy.run_path(str(EXAMPLE / "orders.py"))


def test_a_real_value_comes_back_through_a_connection(gateway, tmp_path):
    remote = rf.connect(gateway.url, token=gateway.token)
    run = remote.run(flows.tables, {"folder": str(tmp_path)}, check=False)
    assert "unless: OSError: not yet" in run.error
    (tmp_path / "fixed").touch()
    pd.testing.assert_frame_equal(run.rerun(failed=True).result[0]["typed"], flows.frames()["typed"])
    assert lines_of(tmp_path / "order") == ["made", "unless", "unless"]
    assert remote.run(flows.squares, {"folder": str(tmp_path)}).result[0] == [n * n for n in range(10)]
    assert gateway.cli_json("run", f"{flows.__file__}:many", "-D", "count=3")["result"] == [3, True]


DYING = """
import os, pathlib, signal
import rayflow as rf

deaths = pathlib.Path({path!r})
if len(deaths.read_text()) < {count}:
    deaths.write_text(deaths.read_text() + "x")
    os.kill(os.getpid(), signal.SIGKILL)

@rf.workflow
def flow():
    return 1
"""


def test_code_is_blamed_for_a_dead_worker_only_if_that_repeats(gateway, tmp_path):
    def deploy(count):
        (path := tmp_path / "deaths").write_text("")
        return gateway.deploy({"dying.py": DYING.format(path=str(path), count=count)}, target="dying.py:flow")

    assert deploy(1).status_code == 201
    assert "3 workers in a row died" in error_of(deploy(9), 400)
    assert (tmp_path / "deaths").read_text() == "xxx"


TICKING = """
from datetime import datetime
import rayflow as rf

@rf.workflow(schedule=rf.Every("1s"))
def tick(at: datetime = rf.nominal_time(), plus: int = 0):
    return at.timestamp() + plus
"""


def test_each_slot_of_a_live_schedule_is_traced_for_its_own_time(gateway, tmp_path):
    (file := tmp_path / "ticking.py").write_text(TICKING)
    gateway.cli("deploy", f"{file}:tick", "--name", name := unique("tick"), "-D", "plus=7")

    def ticks():
        runs = gateway.http.get("/api/v1/runs", params={"status": "SUCCEEDED"}).json()
        return len(found := [run for run in runs if run["name"] == name]) >= 2 and found

    runs = until(ticks)
    gateway.cli("undeploy", name)
    assert all(run["result"] == datetime.fromisoformat(run["nominal_time"]).timestamp() + 7 for run in runs)


YEARLY = """
import rayflow as rf

@rf.workflow
def inner(day=rf.nominal_date()):
    return str(day)

@rf.workflow(
    schedule=rf.Cron("@yearly", tz="America/New_York"), wait_for=[rf.Dataset("/no/such/${DAY}").current(-1)]
)
def yearly(day=rf.nominal_date()):
    return [str(day), inner()]
"""


def test_the_flags_of_a_deployment_change_only_what_they_name(gateway):
    def deploy(**flags):
        name = gateway.deployed({"yearly.py": YEARLY}, target="yearly.py:yearly", schedule=flags)
        return name, gateway.http.get(f"/api/v1/schedules/{name}").json()

    _, found = deploy(concurrency=3)
    assert found["schedule"]["concurrency"] == 3 and found["next_time"].endswith("-01-01T05:00Z")

    name, found = deploy(at="2025-03-10T01:00", tz="Asia/Tokyo")
    until(lambda: gateway.is_waiting_for(found["id"], "/no/such/09/_SUCCESS"))
    run = gateway.http.post(f"/api/v1/apps/{name}/runs", json={"nominal_time": "2025-03-09T16:00Z"}).json()
    assert gateway.ended(run["id"])["result"] == ["2025-03-10"] * 2
    gateway.http.post(f"/api/v1/runs/{found['id']}/kill").raise_for_status()


def test_an_app_with_a_limit_may_need_a_parameter_of_each_trigger(gateway):
    files = {"needy.py": "import rayflow as rf\nflow = rf.workflow(lambda word: word)"}
    name = gateway.deployed(files, target="needy.py:flow", schedule={"concurrency": 1})
    run = gateway.ended(gateway.trigger(name, word="given"))
    assert run["result"] == "given"
    gateway.http.get(f"/runs/{run['parent_id']}", follow_redirects=True).raise_for_status()


def test_the_example_is_short_and_plans_its_nights(orders, tmp_path):
    assert len([line for line in lines_of(EXAMPLE / "flow.py") if line]) <= 20
    (slot,) = cli_json("plan", f"{EXAMPLE}/flow.py:nightly", "--limit", "1")["actions"]
    time = datetime.fromisoformat(slot["nominal_time"])
    assert time > datetime.now(UTC) - timedelta(minutes=5) and time.hour in (6, 7)
    day = time.date() - timedelta(1)
    assert slot["properties"] == {"day": str(day)}
    assert slot["inputs"] == {"orders": [f"file://{tmp_path}/orders/{day:%Y/%m/%d}"]}


def test_the_example_shows_three_bad_pages_reruns_only_those_and_backfills_a_week(gateway, orders, tmp_path):
    (environment := tmp_path / "environment.json").write_text(
        json.dumps({"env_vars": {"LAKE": str(tmp_path)}})
    )
    name, bad_day = unique("nightly"), date(2025, 2, 1)
    gateway.cli("deploy", f"{EXAMPLE}/flow.py:nightly", "--name", name, "--runtime-env", environment)
    orders["write_day"](bad_day, 12, spoilt=(3, 5, 8))
    run_id = gateway.cli_json("trigger", name, "-D", f"day={bad_day}", "--wait", status=1)["id"]
    shown = gateway.cli("status", run_id).stdout
    assert all(f"total_page(page-0{n}.csv): ValueError" in shown for n in (3, 5, 8)) and "unknown" in shown

    orders["write_day"](bad_day, 12)
    assert gateway.cli_json("rerun", run_id, "--failed", "--wait")["result"] == 12 * 100 * 350
    attempts = [each["attempts"] for each in gateway.http.get(f"/api/v1/runs/{run_id}/subtasks").json()]
    assert attempts == [3 if page in (3, 5, 8) else 1 for page in range(12)]

    for day in range(1, 7):
        orders["write_day"](date(2025, 1, day), 12 if day == 1 else day)
    schedule = gateway.cli_json("backfill", name, "--from", "2025-01-02", "--to", "2025-01-08")["id"]
    until(lambda: len(list(tmp_path.glob("totals/2025-01-*"))) == 6, seconds=200)
    until(lambda: gateway.is_waiting_for(schedule, "orders/2025/01/07"))
    orders["write_day"](date(2025, 1, 7), 7)
    until(lambda: [slot["status"] for slot in gateway.run(schedule)["actions"]].count("SUCCEEDED") == 8)
    totals = [pd.read_csv(path)["cents"].sum() for path in sorted(tmp_path.glob("totals/2025-01-*"))]
    assert totals == [pages * 35_000 for pages in (12, 2, 3, 4, 5, 6, 7)]
    gateway.cli("undeploy", name)
