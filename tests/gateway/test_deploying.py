"""Versions, and Python that the gateway never imports."""

import json
import textwrap
from datetime import date

import pytest

import rayflow as rf
from tests.support.gateway import error_of, unique, workflow, zipped
from tests.support.runs import action, cli, cli_json, lines_of, sh, write_app
from tests.support.waiting import until

JOB = """
    import os, pathlib, time
    import rayflow as rf
    from shop import WORD

    with open({pids!r}, "a") as file:
        print(os.getpid(), file=file)

    class Job(rf.Processor):
        def process(self, ctx):
            while not pathlib.Path(ctx.params.get("gate", "/")).exists():
                time.sleep(0.02)
            return rf.ProcessResult(True, WORD + os.environ.get("MARK", ""))
"""
FLOW = """
    from datetime import date
    import rayflow as rf

    @rf.step
    def weekday(day: date, times: int) -> str:
        return day.strftime("%a") * times

    @rf.workflow(schedule=rf.Cron("0 0 * * *", start="2026-01-05", end="2026-01-07"))
    def flow(times: int = 1, day: date = rf.nominal_date()):
        return weekday(day, times)
"""


def test_new_runs_take_a_new_version_at_once_and_others_keep_theirs(gateway, tmp_path):
    pids, gate, name = tmp_path / "pids", tmp_path / "gate", unique("hot")

    def files(word):
        return {"shop/__init__.py": f"WORD = {word}", "shop/jobs.py": JOB.format(pids=str(pids))}

    def result(run_id):
        return gateway.ended(run_id)["result"]

    gateway.deployed(files("'one'"), name, target="shop/jobs.py:Job")
    early, slow = gateway.trigger(name), gateway.trigger(name, gate=str(gate))
    assert result(early) == "one"

    wheel, environment = tmp_path / "shop-2-py3-none-any.whl", tmp_path / "env.yaml"
    wheel.write_bytes(zipped({**files("'two'"), "shop-2.dist-info/METADATA": "Name: shop"}))
    environment.write_text("\ufeffenv_vars:\r\n  MARK: '!'\r\n")
    flags = ["--entry", "shop.jobs:Job", "--runtime-env", environment, "--name", name]
    assert gateway.cli_json("deploy", wheel, *flags)["version"] == 2
    assert result(gateway.trigger(name)) == "two!"

    broken = error_of(gateway.deploy(files("1 / 0"), name, target="shop.jobs:Job"), 400)
    assert "ZeroDivisionError" in broken and 'File "shop/__init__.py", line 1' in broken
    gateway.http.post(f"/api/v1/runs/{early}/rerun").raise_for_status()
    assert result(early) == "two!"
    gate.touch()
    assert result(slow) == "one"

    assert gateway.cli("rollback", name).stdout == f"{name} serves version 1\n"
    assert result(gateway.trigger(name)) == "one"
    gateway.http.post(f"/api/v1/runs/{early}/rerun", json={"same_code": True}).raise_for_status()
    assert result(early) == "two!"
    versions = gateway.cli_json("versions", name)
    assert [(each["version"], each["serving"]) for each in versions] == [(2, False), (1, True)]
    assert "no version before 1" in error_of(gateway.http.post(f"/api/v1/apps/{name}/rollback"), 409)
    assert lines_of(pids) and str(gateway.process.pid) not in lines_of(pids)


def test_a_python_workflow_is_traced_in_a_worker_for_each_slot_and_trigger(gateway):
    app = gateway.deploy({"flows.py": FLOW}, target="flows.py:flow").raise_for_status().json()
    assert app["parameters"] == ["times", "day"]
    slots = gateway.ended(app["schedule_id"])["actions"]
    assert [gateway.run(slot["run_id"])["result"] for slot in slots] == ["Mon", "Tue"]
    assert gateway.ended(gateway.trigger(app["name"], day="2026-01-09", times="2"))["result"] == "FriFri"
    bad = gateway.http.post(f"/api/v1/apps/{app['name']}/runs", json={"params": {"day": "soon"}})
    assert "'day'" in error_of(bad, 400)


def test_flags_give_any_target_a_schedule_and_a_reset_retires_it(gateway, tmp_path):
    out, name = tmp_path / "out", unique("tick")
    folder = write_app(tmp_path / "app", action("a", sh('echo "$2" >> "$1"', out, "${word}")), start="a")
    (folder / "job.properties").write_text("word=tick\n")
    # With no URL, it finds the gateway of its home folder.
    app = cli_json("deploy", folder, "--name", name, "--every", "1s", "--home", gateway.home)
    until(lambda: lines_of(out)[:1] == ["tick"])
    [warning] = gateway.cli_json("deploy", folder, "--name", name, "--reset", "schedule")["warnings"]
    assert app["schedule_id"] in warning
    gateway.ended(app["schedule_id"])
    gateway.http.delete(f"/api/v1/apps/{name}").raise_for_status()
    assert "no app" in error_of(gateway.http.post(f"/api/v1/apps/{name}/runs"), 404)
    assert f"/apps/{name}" not in gateway.http.get("/apps").raise_for_status().text
    assert gateway.deploy(workflow("<fs/>"), name).json()["version"] == 3
    changes = gateway.http.get("/api/v1/audit", params={"subject": name}).json()
    assert [each["verb"] for each in changes] == ["deploy 3", "undeploy", "deploy 2", "deploy 1"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"name": "a/b"}, "cannot name an app"),
        ({"schedule": {"cron": "61 * * * *"}}, "61"),
        ({"schedule": {"every": "1h", "at": "2030-01-01"}}, "only one"),
        ({"options": {"mode": "map"}}, "for a processor"),
        ({"runtime_env": {"working_dir": "."}}, "not 'working_dir'"),
        ({"runtime_env": {"pip": ["Rayflow>=1"]}}, "leave rayflow out"),
        ({"runtime_env": {"env_vars": {"A": 1}}}, "env_vars must map names to texts"),
        ({"target": "nothing"}, "nothing does not exist"),
    ],
)
def test_a_bad_deployment_says_why(gateway, options, cause):
    assert cause in error_of(gateway.deploy(workflow("<fs/>"), **options), 400)


def test_a_bad_definition_is_named_as_its_author_knows_it(gateway):
    text = workflow("<fs/>")["workflow.xml"].replace('<ok to="end"/>', '\n<ok to="edn"/>')
    [problem] = gateway.deploy({"etl/workflow.xml": text}).json()["error"]["problems"][:1]
    assert (problem["path"], "edn" in problem["message"]) == ("etl/workflow.xml", True)


def test_every_command_works_through_the_gateway(gateway, tmp_path):
    source = """
        import rayflow as rf

        class Scan(rf.MapJobProcessor):
            def process(self, ctx):
                if self.is_root_task(ctx):
                    print("mapping")
                    return self.map(range(5), "page")
                return rf.ProcessResult(True, 6 // (ctx.task - 3))
    """
    (file := tmp_path / "scan.py").write_text(textwrap.dedent(source))
    run = gateway.cli_json("run", f"{file}:Scan", status=1)
    assert run["subtasks"]["failed"] == 1 and "ZeroDivisionError" in run["failures"][0]["cause"]
    short = run["id"][:7]
    assert gateway.cli("logs", short).stdout == "==> Scan <==\nmapping\n"
    assert gateway.http.get(f"/api/v1/runs/{short}/logs").text == "==> Scan <==\nmapping\n"
    failed = gateway.cli_json("subtasks", short, "--status", "failed")
    assert [each["task"] for each in failed] == ["3"]
    assert gateway.http.get(f"/api/v1/runs/{short}/subtasks?status=FAILED").json() == failed
    file.write_text(file.read_text().replace("- 3", "+ 3"))
    assert gateway.cli_json("rerun", short, "--failed", "--wait")["status"] == "SUCCEEDED"
    results = gateway.http.get(f"/api/v1/runs/{short}/subtasks?offset=2&limit=2").json()
    assert [each["result"] for each in results] == ["-6", "1"]


def test_a_submitted_run_is_controlled_and_each_change_has_a_name(gateway, tmp_path):
    folder = write_app(tmp_path, action("a", sh("sleep 60")), start="a")
    run_id = gateway.cli("submit", folder).stdout.strip()
    until(lambda: [each["status"] for each in gateway.run(run_id)["actions"]] == ["RUNNING"])
    token = gateway.http.post("/api/v1/tokens", json={"name": (ada := unique("ada")), "role": "admin"}).json()
    run = rf.connect(gateway.url, token=token["token"]).get_run(run_id[:7])
    assert run.suspend().status == "SUSPENDED"
    assert run.resume().status == "RUNNING"
    assert run.kill().wait().error == f"killed by {ada}"
    with pytest.raises(rf.RayflowError, match="has ended"):
        run.suspend()
    changes = gateway.cli_json("audit", run_id)
    assert [(each["verb"], each["user"]) for each in changes] == [
        (v, ada) for v in ("kill", "resume", "suspend")
    ]


def test_trigger_waits_and_exits_as_the_run_ended(gateway):
    app = gateway.deployed(workflow(sh("exit ${code}"), "code"))
    run = gateway.cli_json("trigger", app, "-Dcode=3", "--nominal-time", "2026-01-05", "--wait", status=1)
    assert (run["status"], run["nominal_time"]) == ("KILLED", "2026-01-05T00:00Z")


def test_connect_runs_what_only_this_process_has(gateway):
    @rf.step
    def describe(day: date, n: int):
        print("half a pair: \ud83d")
        return {"day": day, "n": n}

    @rf.workflow
    def local(day: date):
        return describe.map(range(3), day=day)

    run = rf.connect(gateway.url, token=gateway.token).run(local, {"day": date(2026, 1, 5)})
    assert list(run.result) == [{"day": date(2026, 1, 5), "n": n} for n in range(3)]
    assert list(run.subtasks()["status"]) == ["SUCCEEDED"] * 3


def test_output_that_is_not_text_is_still_served(gateway):
    body = '<python xmlns="uri:rayflow:action:1.0"><function>odd.py:odd</function></python>'
    code = "def odd():\n    raise ValueError('half \\ud83d nul \\0')"
    run = gateway.ended(gateway.trigger(gateway.deployed({**workflow(body), "odd.py": code})))
    assert "half \\ud83d nul \\u0000" in json.dumps(run["actions"][0]["error"])
    assert run["id"] in gateway.http.get("/api/v1/runs").text


@pytest.mark.parametrize("entry", [[], ["--entry", "workflow.xml"]])
def test_the_rerun_of_an_archive_sends_it_again_and_keeps_its_mounts(gateway, tmp_path, entry):
    (archive := tmp_path / "app.zip").write_bytes(zipped(workflow(sh("exit 1"))))
    run = gateway.cli_json("submit", archive, *entry, "--mount", "hdfs://=/trial", "--wait", status=1)
    archive.write_bytes(zipped(workflow(sh("exit 0"))))
    (tmp_path / "rayflow.toml").write_text('[mounts]\n"hdfs://" = "/production"\n')
    assert gateway.cli_json("rerun", run["id"], "--wait", cwd=tmp_path)["mounts"]["hdfs://"] == "/trial"
    said = cli("rerun", run["id"], "--home", gateway.home, cwd=tmp_path, status=2).stderr
    assert "on /trial, and the settings now say /production" in said
