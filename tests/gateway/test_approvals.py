"""Approvals on a gateway, from Python and from XML."""

import time
from datetime import datetime

import pytest

import rayflow as rf
from tests.support.gateway import Gateway, error_of, unique, workflow
from tests.support.runs import cli
from tests.support.waiting import until

FLOWS = """
import rayflow as rf

word = rf.step(lambda rows: f"Publish {rows} rows?", name="word")
publish = rf.step(lambda: "published", name="publish")

@rf.workflow
def decided(timeout: str = "1d"):
    return rf.switch(rf.approval(word(12), timeout), {True: publish, False: lambda: "held"})

@rf.workflow
def gated():
    return publish().after(rf.approval("Publish?"))

@rf.workflow
def after_sub_workflow():
    return publish().after(gate())

@rf.workflow
def gate():
    return rf.approval("Publish?")

@rf.workflow
def shared(among: int = 0, pays_first: bool = False):
    before = rf.approval("Pay?")
    return rf.step(divmod)(100, among).after(publish().after(before) if pays_first else before)

@rf.workflow
def both():
    return gated(), rf.approval("Legal?", name="legal")
"""
XML = (
    '<approval xmlns="uri:rayflow:action:1.0"><question>Publish ${day}?</question>'
    "<timeout>${limit}</timeout></approval>"
)


def deployed(gateway, name, **options):
    return gateway.deployed({"flows.py": FLOWS}, target=f"flows.py:{name}", **options)


def asked(gateway, run_id, count=1):
    def waiting():
        found = [each for each in gateway.run(run_id)["approvals"] if each["status"] == "WAITING"]
        return len(found) == count and found

    return until(waiting)


def answer(gateway, run_id, verb, **body):
    return gateway.http.post(f"/api/v1/runs/{run_id}/{verb}", json=body)


def test_the_answer_drives_a_switch_and_the_audit_says_who(gateway, hook):
    app = deployed(gateway, "decided", schedule={"alert": [hook.url]})
    yes, no = gateway.trigger(app), gateway.trigger(app)
    until(lambda: gateway.is_waiting_for(yes, '"Publish 12 rows?": `rayflow approve'))
    [alert] = until(lambda: [each for each in hook.heard if each["run_id"] == yes])
    assert (alert["kind"], alert["name"]) == ("APPROVAL", app)
    assert f"{gateway.url}/runs/{yes}" in alert["message"] and yes in gateway.cli("approvals").stdout
    token = gateway.http.post("/api/v1/tokens", json={"name": (user := unique("lead")), "role": "admin"})
    cli(
        "approve",
        yes[:7],
        "--comment",
        "fine",
        env={**gateway.environment, "RAYFLOW_TOKEN": token.json()["token"]},
    )
    assert gateway.ended(yes)["result"] == "published"
    assert f"approved already, by {user}" in error_of(answer(gateway, yes, "reject"), 409)
    assert f"Approved by {user}: Publish 12 rows? (fine)" in gateway.cli("status", yes).stdout
    audit = gateway.http.get("/api/v1/audit", params={"subject": yes}).json()
    assert [(each["user"], each["verb"]) for each in audit] == [(user, "approve")]
    asked(gateway, no)
    assert rf.connect(gateway.url, token=gateway.token).get_run(no).reject().wait().result == "held"
    gateway.cli("undeploy", app)


def test_a_rejection_stops_what_only_comes_after_and_a_rerun_asks_again(gateway):
    [first] = asked(gateway, run_id := gateway.trigger(deployed(gateway, "gated")))
    gateway.cli("reject", run_id, "--comment", "wrong day")
    run = gateway.ended(run_id)
    assert (run["status"], [each["name"] for each in run["actions"]]) == ("FAILED", ["approval"])
    assert run["error"].startswith("approval: rejected by ") and run["error"].endswith(": wrong day")
    gateway.http.post(f"/api/v1/runs/{run_id}/rerun", json={"failed": True}).raise_for_status()
    [second] = asked(gateway, run_id)
    assert "has asked again" in error_of(answer(gateway, run_id, "approve", attempt=first["attempt"]), 409)
    answer(gateway, run_id, "approve", attempt=second["attempt"]).raise_for_status()
    run = gateway.ended(run_id)
    assert (run["result"], [each["status"] for each in run["earlier_rounds"]]) == ("published", ["FAILED"])


def test_a_rejection_that_a_sub_workflow_returns_stops_what_only_comes_after(gateway):
    [question] = asked(gateway, run_id := gateway.trigger(deployed(gateway, "after_sub_workflow")))
    until(lambda: gateway.is_waiting_for(run_id, f"`rayflow reject {question['run_id'][:7]} approval`"))
    answer(gateway, run_id, "reject").raise_for_status()
    run = gateway.ended(run_id)
    assert (run["status"], [each["name"] for each in run["actions"]]) == ("FAILED", ["gate"])


def test_an_answer_does_not_hold_for_a_rerun_with_other_parameters(gateway):
    def rerun(run_id):
        asked(gateway, run_id)
        answer(gateway, run_id, "approve").raise_for_status()
        assert gateway.ended(run_id)["status"] == "FAILED"
        return gateway.http.post(
            f"/api/v1/runs/{run_id}/rerun", json={"failed": True, "params": {"among": 5}}
        )

    app = deployed(gateway, "shared")
    rerun(run_id := gateway.trigger(app)).raise_for_status()
    assert asked(gateway, run_id)[0]["attempt"] == 2
    answer(gateway, run_id, "approve").raise_for_status()
    assert gateway.ended(run_id)["result"] == [20, 0]
    assert "answered for another value of among" in error_of(
        rerun(gateway.trigger(app, pays_first=True)), 409
    )


def test_one_of_several_is_named_and_a_kill_closes_the_rest(gateway):
    asked(gateway, run_id := gateway.trigger(deployed(gateway, "both")), 2)
    until(lambda: gateway.is_waiting_for(run_id, 'gated: an answer to "Publish?"'))
    assert "2 approvals wait; name the run and the action" in error_of(
        answer(gateway, run_id, "approve"), 400
    )
    assert "did you mean 'legal'" in error_of(answer(gateway, run_id, "approve", action="legl"), 404)
    assert answer(gateway, run_id, "approve", action="approval").json()["run_id"] != run_id
    gateway.cli("kill", run_id)
    assert "it was stopped" in error_of(answer(gateway, run_id, "approve", action="legal"), 409)
    assert run_id not in gateway.cli("approvals").stdout


@pytest.mark.parametrize(
    ("verb", "limit", "status", "code"),
    [
        ("approve", "1h", "SUCCEEDED", None),
        ("reject", "1h", "KILLED", "REJECTED"),
        (None, "50ms", "KILLED", "TIMEOUT"),
    ],
)
def test_in_xml_it_is_an_action(gateway, verb, limit, status, code):
    run_id = gateway.trigger(
        gateway.deployed(workflow(XML, "day", "limit"), params={"limit": "1h"}), day="Monday", limit=limit
    )
    if verb:
        assert asked(gateway, run_id)[0]["question"] == "Publish Monday?"
        answer(gateway, run_id, verb, comment="seen").raise_for_status()
    run = gateway.ended(run_id)
    assert (run["status"], run["actions"][0]["error_code"]) == (status, code)
    assert run["actions"][0]["data"].get("comment") == ("seen" if verb == "approve" else None)


@pytest.mark.slow
@pytest.mark.ray
def test_it_outlasts_its_gateway_and_an_answer_in_time_stands_after_the_timeout(tmp_path, hook):
    gateway = Gateway(tmp_path, env={"RAYFLOW_LEASE": "3"}).start()
    try:
        app = deployed(gateway, "decided", schedule={"alert": [hook.url]})
        patient, early, late = (gateway.trigger(app, timeout=each) for each in ("1d", "15s", "15s"))
        last = [asked(gateway, each)[0] for each in (patient, early, late)][1:]
        until(
            lambda: all(
                gateway.http.get(f"/api/v1/runs/{each}/alerts").json()[0]["status"] == "DELIVERED"
                for each in (patient, early, late)
            )
        )
        gateway.stop(kill=True)
        cli("approve", early, "--home", tmp_path)
        until(
            lambda: (
                time.time()
                > max(datetime.fromisoformat(each["expires_at"]).timestamp() for each in last) + 0.01
            )
        )
        assert "its time is up" in cli("approve", late, "--home", tmp_path, status=2).stderr
        gateway.start()
        assert gateway.ended(early)["result"] == "published"
        assert gateway.ended(late)["error"] == "approval: nobody answered within 15s"
        answer(gateway, patient, "approve").raise_for_status()
        assert gateway.ended(patient)["result"] == "published"
        assert [each["kind"] for each in hook.heard].count("APPROVAL") == 3
    finally:
        gateway.stop()
