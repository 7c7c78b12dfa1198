"""The cache on a gateway: whose it is, every way to override it, and the storage that it lives in."""

import json
import os
import subprocess
import sys

import pytest

import rayflow as rf
from tests.support.console import Visitor
from tests.support.gateway import Gateway, error_of
from tests.support.runs import cli
from tests.support.waiting import until

FILES = {
    "drawing.py": """
        import os
        import rayflow as rf

        @rf.step(cache=True)
        def draw(size=4):
            return os.urandom(size).hex()

        @rf.step
        def unrelated():
            return "first"

        @rf.workflow
        def inner():
            return draw.map([4, 400])

        @rf.workflow
        def flow():
            unrelated()
            return draw(), inner()
    """
}
TARGET = "drawing.py:flow"


def drawn(gateway, run_id):
    """Its three values, which differ each time that they are worked out."""
    run = gateway.ended(run_id)
    assert run["status"] == "SUCCEEDED", run["error"]
    return {run["result"][0], *run["result"][1]}


def test_an_app_keeps_its_values_through_an_unrelated_edit_and_shows_their_source(gateway):
    first = gateway.trigger(app := gateway.deployed(FILES, target=TARGET))
    values = drawn(gateway, first)
    gateway.deployed({"drawing.py": FILES["drawing.py"].replace("first", "second")}, app, target=TARGET)
    second = gateway.trigger(app)
    assert drawn(gateway, second) == values

    was, now = ({each["name"]: each for each in gateway.run(run)["actions"]} for run in (first, second))
    source, child = was["inner"]["external_id"], now["inner"]["external_id"]
    assert (now["draw"]["cached_from"], now["unrelated"]["cached_from"]) == (first, None)
    assert [e["cached_from"] for e in gateway.http.get(f"/api/v1/runs/{child}/subtasks").json()] == [
        source
    ] * 2
    visitor = Visitor(gateway, gateway.token)
    assert "cached" in visitor.text(f"/runs/{second}", "action-draw")
    assert first in visitor.text(f"/runs/{second}/actions/draw")
    assert source in visitor.text(f"/runs/{child}/subtasks/1", action="draw")


def test_other_apps_and_other_users_have_values_of_their_own(gateway):
    body = {"code": {"snapshot": gateway.upload(FILES), "target": TARGET}}
    ana, ben = (gateway.client(gateway.new_token("admin")) for _ in range(2))

    def submitted(client):
        return drawn(gateway, client.post("/api/v1/runs", json=body).json()["id"])

    def of_new_app():
        return drawn(gateway, gateway.trigger(gateway.deployed(FILES, target=TARGET)))

    with ana, ben:
        anas = submitted(ana)
        assert len(anas | submitted(ben) | of_new_app() | of_new_app()) == 12
        assert submitted(ana) == anas


def test_no_cache_on_a_trigger_a_backfill_and_a_rerun(gateway):
    app = gateway.deployed(FILES, target=TARGET, schedule={"cron": "0 0 1 1 *"})
    seen = drawn(gateway, gateway.trigger(app))

    def is_fresh(run_id):
        values = drawn(gateway, run_id)
        assert values <= seen or not values & seen
        was_new = not values & seen
        seen.update(values)
        return was_new

    def slot_after(*words):
        def latest():
            slots = gateway.http.get(f"/api/v1/schedules/{app}/slots").json()
            return next((e for e in slots if e["nominal_time"].startswith("2020")), {})

        gateway.cli(*words)
        return until(lambda: (slot := latest()).get("status") == "SUCCEEDED" and slot)

    run_id = gateway.cli_json("trigger", app, "--no-cache")["id"]
    assert is_fresh(run_id)
    assert not is_fresh(gateway.cli_json("rerun", run_id, "--wait")["id"])
    assert is_fresh(gateway.cli_json("rerun", run_id, "--no-cache", "--wait")["id"])
    backfill = "backfill", app, "--from", "2020-01-01", "--to", "2020-01-01", "--which", "all"
    slot = slot_after(*backfill, "--no-cache")
    assert is_fresh(slot["run_id"])
    rerun = "rerun", gateway.run(run_id)["parent_id"], "--slots", slot["number"]
    assert not is_fresh(slot_after(*rerun, "--same-code")["run_id"])
    assert is_fresh(slot_after(*rerun, "--no-cache")["run_id"])

    with gateway.client(gateway.new_token("trigger", app)) as limited:
        assert "may not set no_cache" in error_of(
            limited.post(f"/api/v1/apps/{app}/runs", json={"no_cache": True}), 403
        )
    assert "no_cache is for one run" in error_of(gateway.deploy(FILES, target=TARGET, no_cache=True), 400)
    gateway.cli("undeploy", app)


def test_no_cache_on_a_run(gateway, tmp_path):
    (file := tmp_path / "lone.py").write_text(
        "import os, rayflow as rf\nlone = rf.step(lambda: os.urandom(4).hex(), cache=True)"
    )
    first, fresh = (
        gateway.cli_json("run", f"{file}:lone", *flags)["result"] for flags in ([], ["--no-cache"])
    )
    assert first != fresh == rf.connect(gateway.url, token=gateway.token).run(f"{file}:lone").result


@pytest.mark.slow
@pytest.mark.ray
def test_values_pass_through_the_runner_and_through_a_backup_into_s3(tmp_path, s3_url):
    def run_on(gateway, first=lambda: None):
        gateway.start()
        try:
            first()
            return drawn(gateway, gateway.trigger("app")), drawn(gateway, gateway.trigger("app"))
        finally:
            gateway.stop()

    def deploy_with_no_shared_disk():
        local.deployed(FILES, "app", target=TARGET)
        local.ended(
            local.trigger(
                local.deployed({"a.py": "import rayflow as rf\na = rf.step(lambda: 1)"}, target="a.py:a")
            )
        )
        (mark,) = (local.home / "storage").glob("store-*")
        mark.unlink()  # A worker that does not find it reads and writes through the runner.

    local = Gateway(tmp_path / "local")
    first, second = run_on(local, deploy_with_no_shared_disk)
    cli("backup", tmp_path / "backup", "--home", local.home)
    remote = Gateway(tmp_path / "remote", env={"RAYFLOW_STORAGE_URL": s3_url, "RAYFLOW_TOKEN": local.token})
    cli("restore", tmp_path / "backup", "--home", remote.home, env={**os.environ, **remote.env})
    assert (first, first) == (first, second) == run_on(remote)


SCRIPT = """
import collections, json, os, pathlib
import rayflow as rf

Pair = collections.namedtuple("Pair", "a b")
WORDS = pathlib.Path(__file__).parent / "words"

def helper():
    return "helper"

@rf.step(cache=True)
def draw(pair):
    return [helper(), (WORDS / "first").read_text(), os.urandom(8).hex()]

@rf.step
def other():
    return "other"

@rf.workflow
def flow():
    other()
    return draw(Pair(1, 2)), draw.map([Pair(1, 2)])

print(json.dumps(rf.run(flow).result))
"""


def test_a_script_counts_with_its_helpers_and_its_files(tmp_path, gateway):
    def drawn(text, word):
        (tmp_path / "words").mkdir(exist_ok=True)
        (tmp_path / "words/first").write_text(word)
        (tmp_path / "script.py").write_text(text)
        printed = subprocess.check_output(
            [sys.executable, "script.py"], cwd=tmp_path, env=gateway.environment
        )
        step, (item,) = json.loads(printed)
        return {step[2], item[2]}

    first = drawn(SCRIPT, "one")
    assert drawn(SCRIPT.replace('"other"', '"edited"'), "one") == first
    assert not first & drawn(SCRIPT.replace('"helper"', '"edited"'), "one")
    assert not first & drawn(SCRIPT, "two")
