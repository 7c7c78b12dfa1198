"""Schedules on a real gateway, through its command line and its HTTP API."""

import pytest

from tests.support.coordinators import coordinator_xml, dataset_xml, event_xml
from tests.support.gateway import unique
from tests.support.schedule_rig import workflow_xml
from tests.support.waiting import until


@pytest.fixture
def app(gateway, tmp_path):
    """Deployed, with three past slots that wait for `tmp_path/HOUR`."""
    body = (
        f"<datasets>{dataset_xml('d', f'file://{tmp_path}/${{HOUR}}', flag='')}</datasets>"
        f"<input-events>{event_xml('in', 'd', '${coord:current(0)}')}</input-events>"
    )
    sla = "<sla:info><sla:should-end>5</sla:should-end></sla:info>"
    (folder := tmp_path / "app").mkdir()
    (folder / "coordinator.xml").write_text(coordinator_xml(body, after_workflow=sla))
    (folder / "workflow.xml").write_text(workflow_xml())
    gateway.cli("deploy", folder, "--name", name := unique("hourly"))
    return name


def test_a_coordinator_from_deployment_to_backfill(gateway, app, tmp_path):
    def get(path="", **params):
        return gateway.http.get(f"/api/v1/schedules/{app}{path}", params=params).raise_for_status().json()

    def post(path, **body):
        return gateway.http.post(f"/api/v1/schedules/{app}{path}", json=body).raise_for_status().json()

    until(lambda: len(get()["waiting_for"]) == 3)
    assert [slot["missing"] for slot in get("/slots", limit=2)] == [
        [f"file://{tmp_path}/0{n}"] for n in (2, 1)
    ]
    for hour in ("00", "01", "23"):
        (tmp_path / hour).touch()
    gateway.cli("ready", tmp_path)
    post("/slots/kill", numbers="3")
    job = get()["id"]
    assert gateway.ended(job)["slots"] == {"SUCCEEDED": 2, "KILLED": 1}
    assert post("/slots/ignore", dates="2021-01-10T02:00Z")["status"] == "SUCCEEDED"

    before = get("/slots", oldest_first=True)[0]["run_id"]
    again = gateway.cli_json("rerun", job, "--slots", "1", "--wait")["actions"][0]
    assert (again["status"], again["cause"], again["run_id"] != before) == ("SUCCEEDED", "rerun", True)

    filled = gateway.cli_json("backfill", app, "--from", "2021-01-09T23:00Z", "--to", "2021-01-10")
    assert filled["times"] == ["2021-01-09T23:00Z"]
    assert gateway.ended(job)["slots"] == {"SUCCEEDED": 3, "IGNORED": 1}
    assert [sla["missed"] for sla in gateway.http.get(f"/api/v1/runs/{job}/slas").json()] == [
        ["END_MISS"]
    ] * 3

    gateway.http.post(f"/api/v1/schedules/{app}/change", json={"values": "pausetime=2021-01-10T03:00Z"})
    assert gateway.cli_json("change", app, "--end", "2021-01-11")["status"] == "PAUSED"
    assert get("/next-times") == []
    assert f"{job}  PAUSED" in gateway.cli("schedules").stdout


def test_bad_requests_name_their_cause_and_a_reader_changes_nothing(gateway, app):
    reader = gateway.client(gateway.new_token("read"))
    for path, body, status, cause in [
        ("change", {"values": "concurrency=x"}, 400, "not a whole number"),
        ("change", {"values": "endtime=0001-01-01"}, 400, "must be after"),
        ("backfill", {"start": "soon", "end": "later"}, 400, "is not a time"),
        ("backfill", {"start": "0001-01-01", "end": "9999-12-31"}, 400, "no times before 1900"),
        ("backfill", {"start": "1900-01-01", "end": "9999-12-31"}, 400, "one backfill takes up to"),
        ("slots/rerun", {"numbers": "9" * 30}, 400, "not a slot's number"),
        ("slots/rerun", {"numbers": "99"}, 404, "has no slot"),
        ("slots/ignore", {}, 400, "name the slots"),
    ]:
        answer = gateway.http.post(f"/api/v1/schedules/{app}/{path}", json=body)
        assert (answer.status_code, cause in answer.json()["error"]["message"]) == (status, True), answer.text
        assert reader.post(f"/api/v1/schedules/{app}/{path}", json=body).status_code == 403
    assert reader.post("/api/v1/paths/ready", json={"paths": ["/d"]}).status_code == 403
    assert reader.get("/api/v1/schedules/no-such-app").status_code == 404
    job = reader.get(f"/api/v1/schedules/{app}").json()["id"]
    assert reader.get(f"/api/v1/runs/{job}/alerts").json() == []
    gateway.http.post(f"/api/v1/runs/{job}/kill").raise_for_status()
    assert gateway.ended(job)["status"] == "KILLED"


def test_a_deployment_refuses_an_ambiguous_weekday_and_warns_of_a_new_processing_zone(gateway, tmp_path):
    (tmp_path / "workflow.xml").write_text(workflow_xml())
    name = unique("east")
    refused = gateway.cli("deploy", tmp_path, "--name", name, "--cron", "0 40 0 ? * 6", status=2)
    assert "FRI as Quartz counts" in refused.stderr

    def deploy(start):
        (tmp_path / "coordinator.xml").write_text(coordinator_xml(start=start, end="2100-01-01T00:00Z"))
        return gateway.cli_json("deploy", tmp_path, "--name", name)["warnings"]

    assert deploy("2099-01-04T18:00Z") == []
    [warning] = deploy("2099-01-05T02:00+0800")
    assert "in GMT+0800 and no longer in UTC" in warning
    gateway.cli("change", name, "--end", "2099-02-01")
    assert gateway.http.get(f"/api/v1/schedules/{name}").json()["schedule"]["end"] == "2099-01-31T16:00Z"
    gateway.cli("undeploy", name)
