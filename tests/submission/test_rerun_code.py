"""Which code a rerun takes. Each face says so first, and then the rerun does as was said."""

import pytest

from tests.support.console import Visitor
from tests.support.gateway import unique, workflow
from tests.support.runs import cli_json, sh
from tests.support.waiting import until


def version(text):
    """It notes its version and its parameter, and only the version "fixed" succeeds."""
    return workflow(sh(f'echo {text} "$1"; [ {text} = fixed ]', "${day}"), "day")


def log_of(gateway, run_id):
    return gateway.http.get(f"/api/v1/runs/{run_id}/logs").text


@pytest.fixture
def admin(gateway):
    yield (visitor := Visitor(gateway, gateway.token))
    visitor.http.close()


def test_a_triggered_slot_and_a_slot_of_the_clock_are_both_rerun_on_the_fix(gateway, admin):
    name, once = unique("app"), {"at": "2026-01-05T00:00Z"}
    gateway.deployed(version("broken"), name, schedule=once)

    def slots(status):
        found = gateway.http.get(f"/api/v1/schedules/{name}/slots?oldest_first=true").json()
        return {slot["status"] for slot in found} == {status} and found

    until(lambda: slots("KILLED"))
    gateway.ended(gateway.trigger(name, day="monday"))
    until(lambda: slots("KILLED"))
    gateway.deployed(version("fixed"), name, schedule=once)

    assert admin.text(f"/schedules/{name}").count(f"It will take version 2 of {name}.") == 2
    for number in (1, 2):
        admin.send(f"/schedules/{name}/slots/{number}/rerun")
    clock, triggered = until(lambda: slots("SUCCEEDED"))
    assert "fixed none" in log_of(gateway, clock["run_id"])
    assert "fixed monday" in log_of(gateway, triggered["run_id"])


def test_a_submitted_run_takes_its_old_code_in_the_console_and_the_new_files_from_its_host(
    gateway, admin, tmp_path
):
    (file := tmp_path / "workflow.xml").write_text(version("broken")["workflow.xml"])
    run_id = gateway.cli_json("submit", tmp_path, "--wait", status=1)["id"]
    file.write_text(version("fixed")["workflow.xml"])

    page = admin.text(f"/runs/{run_id}")
    assert "It will take the code that it ran before." in page and "instead" not in page
    admin.send(f"/runs/{run_id}/rerun")
    assert (gateway.ended(run_id)["status"], "fixed none" in log_of(gateway, run_id)) == ("KILLED", False)

    said = gateway.cli("rerun", run_id, "--wait").stderr
    assert f"A rerun of {run_id} takes the files that are now at {tmp_path}." in said
    assert "fixed none" in log_of(gateway, run_id)


def test_a_deployed_run_names_the_version_that_serves(gateway):
    name = gateway.deployed(version("broken"))
    run_id = gateway.ended(gateway.trigger(name))["id"]
    gateway.deployed(version("fixed"), name)
    assert gateway.run(run_id)["rerun_code"] == f"version 2 of {name}"
    assert (
        "takes the code that it ran before"
        in gateway.cli("rerun", run_id, "--same-code", "--wait", status=1).stderr
    )
    assert f"takes version 2 of {name}" in gateway.cli("rerun", run_id, "--wait").stderr


@pytest.mark.slow
def test_run_takes_an_entry_and_a_runtime_environment_as_deploy_does(tmp_path):
    (tmp_path / "env.yaml").write_text("env_vars: {GREETING: hello}")
    job = "import os, pathlib\nimport rayflow as rf\n@rf.step\ndef greet():\n"
    job += "    return os.environ['GREETING'] + (pathlib.Path(__file__).parent / 'data/name').read_text()"
    (tmp_path / "app/data").mkdir(parents=True)
    (tmp_path / "app/job.py").write_text(job)
    (tmp_path / "app/data/name").write_text(" there")
    run = cli_json("run", tmp_path / "app", "--entry", "job.py:greet", "--runtime-env", tmp_path / "env.yaml")
    assert run["result"] == "hello there"

    (tmp_path / "app/data/name").write_text(" again")
    assert cli_json("rerun", run["id"])["result"] == "hello again"
