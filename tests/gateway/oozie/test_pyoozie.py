"""pyoozie, a client written for the real Oozie, as it was released."""

import collections.abc
from datetime import UTC, datetime, timedelta

import pytest
import requests

from tests.support.waiting import until


@pytest.fixture
def client(gateway, monkeypatch):
    monkeypatch.setattr(collections, "Iterable", collections.abc.Iterable, raising=False)  # Gone in 3.10.
    import pyoozie

    with requests.Session() as session:
        session.auth, session.trust_env = ("etl", gateway.token), False
        yield pyoozie.OozieClient(gateway.url, user="etl", session=session)


def reaches(client, job_id, status):
    return until(lambda: str((job := client.job_action_info(job_id)).status) == status and job)


def test_a_workflow_is_submitted_started_suspended_resumed_and_inspected(client, app):
    app.set("hold")
    job = client.jobs_submit_workflow(app.uri, {"label": "größe <1> & more"})
    assert (str(job.status), job.appName, job.appPath, job.user) == ("PREP", app.name, app.uri, "etl")
    assert job.conf["label"] == "größe <1> & more"
    assert abs(job.createdTime.replace(tzinfo=UTC) - datetime.now(UTC)) < timedelta(minutes=5)

    assert client.job_workflow_start(job.id)
    assert [each.id for each in client.jobs_running_workflows(app.name, user="etl")] == [job.id]
    until(lambda: len(app.ran) == 2)
    assert client.job_workflow_suspend(job.id)
    reaches(client, job.id, "SUSPENDED")
    assert job.id in [each.id for each in client.jobs_all_active_workflows(user="etl")]
    assert client.job_workflow_resume(name=app.name)
    app.set("hold", False)

    job = reaches(client, job.id, "SUCCEEDED")
    assert list(job.actions) == [":start:", "first", "work", "end"]
    first = client.job_action_info(f"{job.id}@first")
    assert (str(first.status), first.type, first.transition, first.data) == (
        "OK",
        "shell",
        "work",
        "rows=7\n",
    )
    assert job.startTime <= first.startTime <= first.endTime <= job.endTime
    assert app.ran == ["first", "work größe <1> & more"]


def test_a_workflow_is_killed_and_rerun(client, app):
    app.set("hold")
    job = client.jobs_submit_workflow(f"{app.uri}/workflow.xml", {"label": "one"}, start=True)
    until(lambda: len(app.ran) == 2)
    assert client.job_workflow_kill(job.id)
    assert str(reaches(client, job.id, "KILLED").action("work").status) == "KILLED"

    # pyoozie has no method for this one, so its own request and configuration are used.
    from pyoozie import Configuration

    app.set("hold", False)
    properties = Configuration({"oozie.wf.rerun.failnodes": "true", "label": "two"})
    client._put(f"job/{job.id}?action=rerun", properties.xml())
    assert reaches(client, job.id, "SUCCEEDED").run == 1
    assert app.ran == ["first", "work one", "work two"]


def test_a_coordinator_is_submitted_controlled_rerun_updated_and_killed(client, app):
    app.set("fail")
    app.deliver(1)
    job = client.jobs_submit_coordinator(app.uri)
    assert (job.coordJobName, job.frequency, job.timeUnit, job.concurrency) == (app.name, "1", "DAY", 1)
    assert job.startTime.replace(tzinfo=UTC) == app.start
    job_id = job.coordJobId

    slot = reaches(client, f"{job_id}@1", "KILLED")
    assert slot.nominalTime.replace(tzinfo=UTC) == app.start
    assert client.job_workflow_info(slot.externalId).coordinator_action().id == f"{job_id}@1"
    waiting = client.job_coordinator_all_active_actions(job_id)
    assert [each.actionNumber for each in waiting] == [2, 3]
    assert waiting[0].missingDependencies == f"{app.uri}-data/in/{app.day(2):%Y%m%d}"
    assert list(client.job_last_coordinator_info(name=app.name).actions) == [3]

    assert client.job_coordinator_suspend(job_id)
    assert job_id in [each.coordJobId for each in client.jobs_all_suspended_coordinators(user="etl")]
    assert client.job_coordinator_resume(job_id)
    assert [each.coordJobId for each in client.jobs_running_coordinators(app.name)] == [job_id]

    app.set("fail", False)
    app.edit("workflow.xml", "echo first", "echo mended")
    assert client.job_coordinator_rerun(f"{job_id}@1")
    reaches(client, f"{job_id}@1", "SUCCEEDED")
    assert app.ran[2:] == ["mended", f"work at {app.time(1)}"]
    assert client.job_workflow_info(slot.externalId).parentId == f"{job_id}@1"

    assert client.job_coordinator_update(job_id, app.uri, {"region": "north"}).conf["region"] == "north"
    assert client.job_coordinator_kill(f"{job_id}@2")
    assert str(client.job_action_info(f"{job_id}@2").status) == "KILLED"
    assert str(client.job_coordinator_info(job_id).status) == "RUNNING"
    assert client.job_coordinator_kill(job_id)
    reaches(client, job_id, "KILLED")


def test_the_server_describes_itself_and_a_missing_job_is_pyoozies_own_error(client):
    from pyoozie.exceptions import OozieArtifactNotFoundException

    assert client.admin_status() == {"systemMode": "NORMAL"}
    assert client.admin_build_version()["buildVersion"].startswith("rayflow-")
    with pytest.raises(OozieArtifactNotFoundException):
        client.job_workflow_info("9999999-000000000000000-oozie-oozi-W")
