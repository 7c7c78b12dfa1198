"""A coordinator that another scheduler has run is deployed without doing its work again."""

import pytest

from rayflow.model.errors import ConflictError, InputError
from rayflow.model.slot import Past
from rayflow.submission.requests import Deployment
from tests.support.coordinators import bundle_xml
from tests.support.gateway import error_of, unique
from tests.support.schedule_rig import workflow_xml
from tests.support.takeover import daily_xml, day, text
from tests.support.waiting import until


def test_a_first_deployment_asks_and_adopting_runs_only_the_holes_in_order(daily, rig):
    daily.wrote(1, 2, 4)
    daily.wrote(3, name="part-0")
    with pytest.raises(ConflictError, match=r"4 past slots of c have outputs.*--adopt.*--redo"):
        daily.deploy()
    assert daily.client.apps() == []
    view = daily.deploy(past=Past.ADOPT)
    assert [(each["adopted"], each["holes"]) for each in view["past"]] == [({"SUCCEEDED": 3}, 2)]
    assert "lack their done flag" in view["warnings"][0]
    assert daily.ran() == [3, 5]
    assert rig.slots(daily.id, "elsewhere") == [True, True, False, True, False]
    daily.deploy()
    assert daily.ran() == [3, 5]


def test_redo_runs_them_all(daily):
    daily.wrote(1, 2)
    daily.deploy(past=Past.REDO)
    assert daily.ran() == [1, 2, 3, 4, 5]


def test_a_start_keeps_the_numbers_and_a_backfill_passes_over_what_is_done(daily, rig):
    daily.wrote(1, 3)
    daily.deploy(text(20))
    daily.deploy(day(3).replace(second=1).isoformat())
    assert (daily.ran(), rig.slots(daily.id, "number")) == ([4, 5], [4, 5])
    with pytest.raises(ConflictError, match="into the future"):
        daily.deploy(text(20))
    assert len(daily.client.backfill(daily.id, text(1), text(3), "all", preview=True)["times"]) == 3
    daily.client.backfill(daily.id, text(1), text(5), "missing", preview=False)
    assert daily.ran() == [4, 5, 2]


def test_a_later_start_skips_the_holes_before_it_and_a_backfill_is_not_adopted(daily):
    daily.wrote(2, 4)
    daily.deploy(past=Past.ADOPT, suspended=True)
    assert daily.deploy(text(3))["past"][0]["holes"] == 2
    daily.client.backfill(daily.id, text(4), text(4), "all", preview=False)
    daily.client.resume(daily.id)
    assert daily.ran() == [3, 5, 4]


def test_resuming_adopts_what_was_done_while_it_was_suspended(daily):
    daily.wrote(1, 3)
    daily.deploy(past=Past.ADOPT, suspended=True)
    daily.deploy()
    assert daily.ran() == []
    daily.wrote(2, 5)
    daily.client.resume(daily.id)
    assert daily.ran() == [4]


def test_resuming_and_deploying_anew_ask_about_outputs_that_have_appeared(daily):
    daily.deploy(suspended=True)
    daily.wrote(1)
    with pytest.raises(ConflictError, match="--adopt"):
        daily.client.resume(daily.id)
    daily.client.undeploy("c")
    with pytest.raises(ConflictError, match="--adopt"):
        daily.deploy()
    assert daily.ran() == []


def test_outputs_that_prove_nothing_are_not_adopted(daily, rig):
    daily.define(daily_xml("hdfs://nn/latest"))
    rig.put("latest/_SUCCESS")
    assert daily.deploy(past=Past.ADOPT)["past"][0]["holes"] == 5
    daily.define(daily_xml(None))
    assert (
        "has no <output-events>"
        in daily.client.preview_deploy(daily.request, "new", Deployment())["warnings"][0]
    )
    with pytest.raises(InputError, match="no <output-events>"):
        daily.deploy(past=Past.ADOPT)
    daily.define(daily_xml("nosuch://x/${DAY}"))
    with pytest.raises(InputError, match="cannot be looked at"):
        daily.deploy()


def test_a_bundle_adopts_for_each_coordinator(daily):
    (daily.folder / "bundle.xml").write_text(bundle_xml({"all": {"to": "out"}, "none": {"to": "other"}}))
    daily.define(daily_xml("hdfs://nn/${to}/${YEAR}${MONTH}${DAY}", end=text(3)))
    daily.wrote(1, 2)
    daily.deploy(past=Past.ADOPT, suspended=True)
    assert daily.client.status(daily.id) == "SUSPENDED"
    daily.client.resume(daily.id)
    assert daily.ran() == [1, 2]


def test_over_http(gateway, tmp_path):
    (tmp_path / f"{day(2):%Y%m%d}").mkdir()
    (tmp_path / f"{day(2):%Y%m%d}/_SUCCESS").touch()
    xml = daily_xml(f"file://{tmp_path}/${{YEAR}}${{MONTH}}${{DAY}}", end=text(5))
    code = {"snapshot": gateway.upload({"coordinator.xml": xml, "workflow.xml": workflow_xml()})}
    body = {"name": (name := unique("daily")), "code": code, "schedule": {"start": text(2)}}
    assert "--adopt" in error_of(gateway.http.post("/api/v1/apps", json=body), 409)
    body |= {"past": "adopt", "suspended": True, "former": {"slots": {text(2): "RUNNING", text(3): "KILLED"}}}
    preview = gateway.http.post("/api/v1/deployment-previews", json=body).json()
    assert preview["past"][0]["adopted"] == {"SUCCEEDED": 1, "KILLED": 1}
    assert gateway.http.get(f"/api/v1/apps/{name}").status_code == 404
    job = gateway.http.post("/api/v1/apps", json=body).json()["schedule_id"]
    (tmp_path / "coordinator.xml").write_text(xml)
    (tmp_path / "workflow.xml").write_text(workflow_xml())
    shown = gateway.cli("deploy", tmp_path, "--name", name, "--adopt", "--preview").stdout
    assert "to run 1" in shown
    assert gateway.cli_json("status", job)["status"] == "SUSPENDED"
    gateway.cli("resume", job)
    until(lambda: gateway.http.get(f"/api/v1/runs/{job}").json()["status"] == "DONEWITHERROR")
    slots = gateway.cli_json("status", job)["actions"]
    assert [(each["number"], bool(each["run_id"])) for each in slots] == [(2, False), (3, False), (4, True)]
