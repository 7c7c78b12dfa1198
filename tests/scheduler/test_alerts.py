"""SLAs, alerts and notifications, delivered to a real web server and a real mail server."""

import json
import socket
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from email import message_from_bytes, policy

import pytest

from rayflow.authoring.datasets import Dataset
from rayflow.authoring.schedules import Cron, Every
from rayflow.model.errors import InputError
from rayflow.model.records import NodeRecord
from rayflow.model.site import Site, Smtp
from rayflow.model.status import ActionStatus
from rayflow.oozie.apps import App
from rayflow.oozie.workflow.loading import load_workflow
from rayflow.queries import schedule_views
from rayflow.store import run_writes
from tests.support.coordinators import coordinator_xml
from tests.support.manual import block
from tests.support.schedule_rig import Rig, empty_spec, workflow_xml


def kinds(hook):
    return [(alert["kind"], alert["subject"].partition("@")[2]) for alert in hook.heard]


def sla_xml(contact, events="start_miss, end_miss, duration_miss", time="${coord:nominalTime()}"):
    return (
        f"<sla:info><sla:nominal-time>{time}</sla:nominal-time>"
        "<sla:should-start>${10 * MINUTES}</sla:should-start>"
        "<sla:should-end>${1 * HOURS}</sla:should-end><sla:max-duration>30</sla:max-duration>"
        f"<sla:alert-events>{events}</sla:alert-events><sla:alert-contact>{contact}</sla:alert-contact>"
        "<sla:notification-msg>call Ada</sla:notification-msg></sla:info>"
    )


def submit_workflow(rig, xml, properties=None):
    (rig.folder / "workflow.xml").write_text(xml)
    workflow, params = load_workflow(
        App("workflow", rig.folder, "workflow.xml", "file:///app", properties or {})
    )
    with rig.store.database.write() as connection:
        spec = replace(empty_spec(), workflow=workflow, params=params)
        return run_writes.create(connection, run_writes.new_id(connection), spec, user="ada").id


def test_each_miss_of_a_slot_is_told_once_at_its_time(each_rig, hook):
    rig = each_rig
    job = rig.submit(coordinator_xml(after_workflow=sla_xml(hook.url), end="2021-01-10T02:00Z"))
    told = []
    for minutes in (30, 1, 29, 1, 10, 10):
        rig.wait(f"{minutes}m")
        rig.restart()
        told.append(len(hook.heard))
    rig.finish_all()
    assert told == [0, 1, 1, 2, 3, 3]
    assert kinds(hook) == [("DURATION_MISS", "1"), ("END_MISS", "1"), ("START_MISS", "2")]
    assert hook.heard[1]["message"] == "It did not succeed by 2021-01-10T01:00Z\ncall Ada"
    assert [sla["missed"] for sla in schedule_views.slas(rig.store, job)[::-1]] == [
        ["DURATION_MISS", "END_MISS"],
        ["START_MISS"],
    ]


def test_work_that_ended_in_time_while_nobody_watched_is_not_late(rig, hook):
    rig.deploy(Cron("0 0 * * *", should_end="1h", max_duration="1h", alert=hook.url))
    rig.move(rig.going()[0].id, "SUCCEEDED")
    rig.now += timedelta(hours=5)
    rig.restart()
    assert hook.heard == []


@pytest.mark.parametrize(
    ("properties", "told"),
    [
        ({}, "234"),
        ({"oozie.sla.disable.alerts.older.than": "-1"}, "1234"),
        ({"oozie.sla.disable.alerts.older.than": "25"}, "34"),
        ({"oozie.sla.disable.alert.older.than": "25"}, "34"),
        ({"oozie.sla.disable.alerts": "ALL"}, ""),
        ({"oozie.sla.disable.alerts": "1-2, 4"}, "3"),
        ({"oozie.sla.disable.alerts": "2021-01-08T00:00Z::2021-01-09T00:00Z"}, "24"),
        ({"oozie.sla.disable.alerts.coord": "other,c"}, ""),
    ],
)
def test_slots_can_be_spared_their_alerts_and_old_ones_are(rig, hook, properties, told):
    sla, none_runs = sla_xml(hook.url, "start_miss"), "<controls><concurrency>0</concurrency></controls>"
    xml = coordinator_xml(none_runs, after_workflow=sla, start="2021-01-06T23:30Z", frequency="1440")
    rig.submit(xml, properties)
    assert kinds(hook) == [("START_MISS", number) for number in told]


@pytest.mark.parametrize(
    ("end", "missed"), [("SUCCEEDED", []), ("KILLED", [("END_MISS", ""), ("END_MISS", "a")])]
)
def test_a_workflow_and_its_action_miss_their_ends_by_failing(rig, hook, end, missed):
    sla = sla_xml(hook.url, "end_miss", "${at}")
    run_id = submit_workflow(rig, workflow_xml(action=sla, after=sla), {"at": "2021-01-10T00:00Z"})
    rig.move(run_id, end)
    rig.settle()
    rig.wait("2h")
    assert sorted(kinds(hook)) == missed


def test_an_action_is_judged_by_its_own_times(each_rig, hook):
    rig = each_rig
    run_id = submit_workflow(rig, workflow_xml(action=sla_xml(hook.url, time="2021-01-10T00:00Z")))
    rig.move(run_id, "RUNNING")
    rig.wait("11m")
    rig.write(
        run_writes.save_records,
        run_id,
        [NodeRecord("a", "fs", ActionStatus.RUNNING, started_at=rig.now.timestamp())],
    )
    rig.wait("30m")
    assert kinds(hook) == [("START_MISS", "a")]
    rig.wait("1s")
    assert kinds(hook)[1:] == [("DURATION_MISS", "a")]


def test_failure_timeout_and_never_started(rig, hook):
    rig.deploy(Every("1h", alert=hook.url, end="2021-01-10T06:00Z"))
    rig.finish("FAILED", "<!channel> no disk")
    rig.wait("1h")
    rig.write(
        run_writes.save_records,
        rig.going()[0].id,
        [NodeRecord("a", "fs", ActionStatus.ERROR, error_code="TIMEOUT")],
    )
    rig.finish("FAILED")
    rig.wait("4h")
    rig.deploy(
        Every("1d", alert=hook.url, wait_timeout="1m"), wait_for=[Dataset(f"{rig.lake}/d")], app="starved"
    )
    rig.wait("1m")
    assert kinds(hook) == [("FAILURE", "1"), ("TIMEOUT", "2"), ("NEVER_STARTED", "3"), ("TIMEOUT", "1")]
    assert hook.heard[0]["message"] == "It ended as FAILED: <!channel> no disk"
    assert "<" not in hook.heard[0]["text"]
    assert hook.heard[0].keys() == json.loads(block("schedules.md", '"kind"')).keys()
    assert hook.heard[2]["message"] == "The 3 times up to 2021-01-10T04:00Z were skipped"
    assert f"{rig.lake}/d/_SUCCESS" in hook.heard[3]["message"]


def test_a_failure_is_told_once_whether_its_run_is_a_slots_or_stands_alone(rig, hook):
    rig.submit(coordinator_xml(), {"rayflow.alert": hook.url})
    submit_workflow(rig, workflow_xml(), {"rayflow.alert": hook.url})
    rig.finish("KILLED")
    assert sorted(kinds(hook)) == [("FAILURE", ""), ("FAILURE", "1")]


def test_a_scheduled_workflows_own_contact_hears_of_its_failure(rig, hook):
    rig.deploy(Every("1h"), spec=empty_spec(**{"rayflow.alert": hook.url}))
    rig.submit(coordinator_xml(configuration={"rayflow.alert": hook.url}))
    rig.finish("FAILED")
    assert kinds(hook) == [("FAILURE", "")] * 2


def test_a_contact_that_is_no_address_is_refused_unless_oozie_would_take_it(rig):
    with pytest.raises(InputError, match="'ops' is neither a mail address"):
        submit_workflow(rig, workflow_xml(), {"rayflow.alert": "ops"})
    job = rig.submit(coordinator_xml(after_workflow=sla_xml("the ops team", "end_miss")))
    rig.finish("FAILED")
    assert [(each["to"], each["status"]) for each in schedule_views.alerts(rig.store, job)] == [
        ("the ops team", "FAILED")
    ]


def test_a_delivery_is_retried_through_a_restart_and_its_url_stays_secret(each_rig, hook):
    rig, hook.answers = each_rig, [503, 429]
    job = rig.deploy(Every("1d", alert=hook.url))
    rig.finish("FAILED")
    rig.restart()
    rig.wait("1s")
    [pending] = schedule_views.alerts(rig.store, job)
    assert (pending["status"], pending["attempts"], hook.heard) == ("PENDING", 2, [])
    assert "s3cret" not in str(pending)
    rig.wait("2s")
    rig.wait("1h")
    assert kinds(hook) == [("FAILURE", "1")]
    assert schedule_views.alerts(rig.store, job)[0]["status"] == "DELIVERED"


@pytest.mark.parametrize(("answer", "attempts"), [(404, 1), (500, 4)])
def test_a_delivery_is_given_up_when_refused_or_after_a_day(rig, hook, answer, attempts):
    hook.answers = [answer] * 9
    job = rig.deploy(Every("1y", alert=hook.url))
    rig.finish("FAILED")
    for _ in range(5):
        rig.wait("9h")
    [failed] = schedule_views.alerts(rig.store, job)
    assert (failed["status"], failed["attempts"]) == ("FAILED", attempts)
    assert failed["error"].endswith(f"answered {answer}")


def test_oozies_notifications_come_in_order_even_after_a_failure(each_rig, hook):
    rig, hook.answers = each_rig, [500, 500]
    properties = {
        "oozie.coord.action.notification.url": f"{hook.url}?slot=$actionId&s=$status",
        "oozie.wf.workflow.notification.url": f"{hook.url}?run=$jobId&of=$parentId&s=$status",
        "oozie.wf.action.notification.url": f"{hook.url}?run=$jobId&node=$nodeName&s=$status",
    }
    job = rig.submit(coordinator_xml(), properties)
    [row] = rig.going()
    for record in (
        NodeRecord("a", "fs", ActionStatus.RUNNING),
        NodeRecord("a", "fs", ActionStatus.OK, transition="end"),
    ):
        rig.move(row.id, "RUNNING")
        rig.write(run_writes.save_records, row.id, [record])
    rig.finish()
    assert hook.heard == []
    rig.wait("1s")
    queries = [path.partition("?")[2] for path in hook.heard]
    assert [q for q in queries if q.startswith("slot")] == [
        f"slot={job}@1&s={s}" for s in ("READY", "RUNNING", "SUCCEEDED")
    ]
    assert [q.removeprefix(f"run={row.id}&") for q in queries if q.startswith("run")] == [
        f"of={job}&s=RUNNING",
        "node=a&s=S:RUNNING",
        "node=a&s=T:end",
        f"of={job}&s=SUCCEEDED",
    ]


def test_mail_waits_for_its_server(tmp_path):
    controller = pytest.importorskip("aiosmtpd.controller")
    mails = []

    class Inbox:
        async def handle_DATA(self, server, session, envelope):
            mails.append((envelope.rcpt_tos, message_from_bytes(envelope.content, policy=policy.default)))
            return "250 OK"

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with closing(Rig(tmp_path, site=Site(smtp=Smtp("127.0.0.1", port, "none")))) as rig:
        rig.deploy(Every("1d", alert="ops@example.org"), app="Übernacht")
        rig.finish("FAILED", "no disk")
        server = controller.Controller(Inbox(), hostname="127.0.0.1", port=port)
        server.start()
        try:
            rig.wait("1s")
        finally:
            server.stop()
    [(to, mail)] = mails
    assert (to, mail["Subject"]) == (["ops@example.org"], "[rayflow] FAILURE: Übernacht at 2021-01-10T00:00Z")
    assert "It ended as FAILED: no disk" in mail.get_content()
