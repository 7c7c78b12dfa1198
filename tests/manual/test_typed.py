"""The manual's command lines, typed into a shell."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from rayflow.client.local import LocalClient
from rayflow.settings import Settings
from tests.support.gateway import LAKE, unique, workflow
from tests.support.manual import block
from tests.support.runs import EXAMPLES, action, sh, write_app
from tests.support.waiting import until

STUCK = """
import pathlib, time
import rayflow as rf

class Stuck(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map(range(1, 21), "number")
        if ctx.task == 17 and not (mark := pathlib.Path(ctx.params["mark"])).exists():
            mark.touch()
            while not ctx.killed:
                time.sleep(0.02)
        return rf.ProcessResult(True)
"""


@pytest.fixture
def shell(gateway, tmp_path):
    """On the gateway's host, where it is serving already, though on another port."""
    (tmp_path / ".rayflow").symlink_to(gateway.home)
    env = {**os.environ, "HOME": str(tmp_path), "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    del env["RAYFLOW_HOME"]

    def type_in(text, needs=()):
        if missing := [program for program in needs if not shutil.which(program)]:
            pytest.skip(f"{missing[0]} is not installed")
        script = re.sub(r"^(\$ )?rayflow serve.*|^\$ ", "", text, flags=re.MULTILINE)
        script = script.replace("http://127.0.0.1:11000", gateway.url)
        done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return type_in


def test_the_tutorial_puts_its_job_on_a_schedule(shell, tmp_path):
    (tmp_path / "prices.py").write_text(block("tutorial.md", "class Prices").replace("4000)", "4000 or 1)"))
    printed = shell(block("tutorial.md", "rayflow serve"))
    assert f"Result: {sum(1000 // (n % 4000 or 1) for n in range(10_000))}" in printed
    assert re.search(r"30 2 \* \* \* +prices", printed)


def test_curl_triggers_an_app_and_tokens_come_and_go(shell, gateway, tmp_path):
    name = unique("nightly")
    (folder := tmp_path / "examples" / name).mkdir(parents=True)
    (folder / "workflow.xml").write_text(workflow(sh("true"))["workflow.xml"])
    answer = shell(block("reference.md", "curl").replace("nightly", name), needs=["curl"]).splitlines()[-1]
    assert gateway.ended(json.loads(answer)["id"])["status"] == "SUCCEEDED"
    assert re.search(
        r"revoke-token +ci", shell(block("operating.md", "token create").replace("nightly", name))
    )


def test_a_backup_of_a_live_gateway_is_restored(shell, gateway, tmp_path):
    run_id = gateway.ended(gateway.trigger(gateway.deployed(workflow(sh("echo kept")))))["id"]
    shell(block("operating.md", "rayflow backup"))
    with closing(LocalClient(Settings(home=tmp_path / "restored"))) as restored:
        assert restored.describe(run_id)["status"] == "SUCCEEDED"
        assert [piece["text"] for piece in restored.logs(run_id, "a", {})][-1].endswith("kept\n")


def test_oozies_command_submits_and_follows_a_job(shell, gateway, tmp_path):
    write_app(
        gateway.lake / (name := unique("daily")), action("a", sh("test $1 = 2026-01-05", "${day}")), start="a"
    )
    (tmp_path / "job.properties").write_text(f"oozie.wf.application.path={LAKE}/{name}\n")
    assert shell(block("oozie.md", "alias oozie")).endswith("Status        : SUCCEEDED\n")


@pytest.mark.slow
def test_an_oozie_app_is_validated_planned_and_run(shell, tmp_path):
    made = '<fs><mkdir path="hdfs://namenode:8020/out/${day}"/></fs>'
    write_app(tmp_path / "apps/daily", action("make", made), start="make")
    (tmp_path / "lake").mkdir()
    shell(block("oozie.md", "rayflow plan apps/"))
    assert (tmp_path / "lake/out/2026-01-05").is_dir()


@pytest.mark.slow
def test_a_python_workflow_is_validated_planned_and_run(shell, tmp_path):
    (tmp_path / "flow.py").write_text(block("python.md", "def revenue").partition("run = rf.run")[0])
    assert "Result: 780" in shell(block("python.md", "rayflow validate flow.py"))


@pytest.mark.slow
def test_a_coordinator_is_run_and_a_processor_is_scheduled(shell, gateway, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    first, _, last = block("schedules.md", "rayflow schedules").partition("rayflow status ID")
    [schedule] = set(re.findall(r"(\S+-C) .*30 2 \* \* \* +scan", shell(first)))
    assert "Waiting for its next time" in shell(f"rayflow status {schedule} {last}")
    gateway.cli("undeploy", "scan")


@pytest.mark.slow
def test_a_fan_out_is_looked_into_and_one_subtask_is_stopped_and_rerun(shell, gateway, tmp_path, request):
    (job := tmp_path / "job.py").write_text(STUCK)
    run_id = gateway.cli_json("submit", f"{job}:Stuck", f"-Dmark={tmp_path}/mark")["id"]
    request.addfinalizer(lambda: gateway.http.post(f"/api/v1/runs/{run_id}/kill"))  # It holds a CPU.
    until(lambda: (counts := gateway.run(run_id)["subtasks"])["succeeded"] == 19 and counts["running"])
    looks, again = block("processors.md", "rayflow stack").replace(" ID", f" {run_id}").split("rayflow rerun")
    assert "time.sleep(0.02)" in shell(looks.replace("--follow", ""))  # That would wait for its end.
    assert gateway.ended(run_id)["subtasks"]["killed"] == 1
    assert len(pd.read_parquet(tmp_path / "all.parquet")) == 20
    shell(f"rayflow rerun{again}")
    until(lambda: gateway.run(run_id)["status"] == "SUCCEEDED")
