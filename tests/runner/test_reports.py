"""Progress, reports and checks in real runs."""

import time
from pathlib import Path

import pandas as pd
import pytest

import rayflow as rf
from rayflow.queries import schedule_views
from tests.support.runs import action, cli, cli_json, write_app
from tests.support.waiting import until

pytestmark = pytest.mark.ray


@rf.step
def survey(folder: str):
    for done in range(1, 41):
        rf.progress(done, 100)
    rf.report("rows", 1)
    rf.report("rows", 1250)
    rf.report("notes", "Two were **late**\x1b[2J")
    rf.report("by region", pd.DataFrame({"region": ["eu"], "total": [7]}))
    rf.check("has rows", True)
    rf.check("is fresh", False, warn=True)
    while not Path(folder, "go").exists():
        time.sleep(0.02)


@rf.workflow
def inner(folder: str):
    survey(folder)


@rf.workflow
def outer(folder: str):
    inner(folder)


def view_of(run):
    return run._client.describe(run.id)


def test_they_show_while_the_step_runs_and_stay(tmp_path):
    run = rf.submit(inner, {"folder": str(tmp_path)})
    until(lambda: run.warnings and view_of(run)["actions"][0]["progress"] == {"done": 40, "total": 100})
    assert "40 of 100" in cli("status", run.id).stdout
    (tmp_path / "go").touch()
    assert (run.wait().status, run.warnings) == ("SUCCEEDED", ["is fresh"])
    reports = run.reports()
    assert (list(reports), reports["rows"]) == (["rows", "notes", "by region"], 1250)
    assert reports["by region"].to_dict("records") == [{"region": "eu", "total": "7"}]
    status, printed = cli("status", run.id).stdout, cli("reports", run.id).stdout
    assert "Checks: 1 of 2 passed" in status and "Warning from survey: the check 'is fresh' failed" in status
    assert f"Parameters: folder={tmp_path}" in status and "rows = 1,250" in status
    assert "Two were **late**\\x1b[2J" in printed and "1,250" in printed
    assert "warning: is fresh" in cli("runs", "--name", "inner", "--limit", "1").stdout


def test_a_sub_workflows_warning_shows_on_its_parent(tmp_path):
    (tmp_path / "go").touch()
    assert rf.run(outer, {"folder": str(tmp_path)}).warnings == ["is fresh"]
    assert cli_json("runs", "--name", "outer", "--limit", "1")[0]["warnings"][0]["action"] == "survey"


def test_a_warning_alerts_once_however_often_its_check_fails(tmp_path, hook, local_client):
    job = "import rayflow as rf\ndef go():\n" + "    rf.check('is fresh', False, warn=True)\n" * 3
    body = '<python xmlns="uri:rayflow:action:1.0"><function>job:go</function></python>'
    app = write_app(tmp_path, action("a", body), start="a", files={"job.py": job})
    run = rf.run(str(app), {"rayflow.alert": hook.url})
    [alert] = until(lambda: hook.heard)
    assert (alert["kind"], alert["message"]) == (
        "WARNING",
        "The check 'is fresh' of a failed. The run goes on.",
    )
    assert (
        view_of(run)["warnings"][0]["failed"],
        len(schedule_views.alerts(local_client.store, run.id)),
    ) == (3, 1)


@rf.step(retries=1)
def mended(folder: str):
    is_first = not (mark := Path(folder, "tried")).exists()
    mark.touch()
    rf.report("first try" if is_first else "second try", 1)
    rf.check("is tidy", not is_first, warn=True)
    rf.check("adds up", not is_first)


def test_a_failed_check_fails_its_attempt_and_a_retry_starts_clean(tmp_path):
    view = view_of(run := rf.run(mended, {"folder": str(tmp_path)}))
    assert view["actions"][0]["earlier_attempts"][0]["error"] == "the check 'adds up' failed"
    assert [(each["status"], each["passed"], each["failed"]) for each in view["checks"]] == [
        ("PASSED", 1, 0)
    ] * 2
    assert (run.reports(), run.warnings) == ({"second try": 1}, [])


@rf.step
def item(number: int, folder: str):
    rf.progress(1, 1)
    rf.check("is small", number < 2990, warn=True)
    rf.check("is not seven", number != 7 or Path(folder, "fixed").exists())
    if number < 2:
        rf.report(f"item {number}", number)


@rf.workflow
def items(folder: str):
    item.map(range(3000), folder=folder)


def test_the_items_of_a_map_are_counted_and_a_rerun_keeps_what_it_does_not_repeat(tmp_path):
    def counts():
        return {each["name"]: (each["passed"], each["failed"]) for each in view_of(run)["checks"]}

    run = rf.run(items, {"folder": str(tmp_path)}, check=False)
    assert list(run.subtasks("FAILED")["error"]) == ["the check 'is not seven' failed"]
    assert counts() == {"is small": (2990, 10), "is not seven": (2999, 1)}
    (tmp_path / "fixed").touch()
    assert run.rerun(failed=True).status == "SUCCEEDED"
    assert (counts()["is not seven"], run.reports()) == ((3000, 0), {"item 0": 0, "item 1": 1})
    assert run.rerun().status == "SUCCEEDED"
    assert counts() == {"is small": (2990, 10), "is not seven": (3000, 0)}


@rf.step
def tell(password: str):
    rf.report(f"for {password}", f"it is {password}")
    rf.report("table", pd.DataFrame({password: [password]}))
    rf.check(f"{password} works", False, warn=True)


def test_a_secret_is_in_no_report():
    run = rf.run(tell, {"password": (secret := "tiger-lily-9431")})
    shown = cli("reports", run.id, "--json").stdout + cli("status", run.id, "--json").stdout
    assert "it is ***" in shown and secret not in shown
