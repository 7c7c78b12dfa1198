"""A real head and two workers that share no disk. See `tests.support.site`."""

import json
import re
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime
from itertools import pairwise

import psutil
import pytest
from pydantic import TypeAdapter

from rayflow.model.run import RunSpec
from tests.support.hosts import CHECKOUT, private_network, why_no_namespaces
from tests.support.oozie_jobs import configuration
from tests.support.runs import EXAMPLES, action, lines_of, sh, write_app
from tests.support.site import Gateway, Site, hide
from tests.support.waiting import until

pytestmark = pytest.mark.slow

JOBS_API = "http://head:8265"
ON_A_WORKER = {"group": "general"}
JOBS = """
import os, socket, time
import rayflow as rf

class Heavy(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map([(n, os.urandom(9 * 2**20 if n == 7 else 9)) for n in range(500)], "n")
        print("looking at", ctx.task[0])
        return rf.ProcessResult(True, str(len(ctx.task[1])))

    def reduce(self, ctx):
        print("reduced on", socket.gethostname())
        return rf.ProcessResult(True, str(sum(int(each.result) for each in ctx.task_results)))

class Slow(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx):
            return self.map(range(20), "n")
        time.sleep(600)

class Tick(rf.Processor):
    def process(self, ctx):
        print("tick")
        with open(ctx.params["log"], "a") as file:
            print(ctx.schedule_time.isoformat(), ctx.run_id, file=file)
        return rf.ProcessResult(True)

class Reads(rf.MapJobProcessor):
    def process(self, ctx):
        if self.is_root_task(ctx) and "mapped" in ctx.params:
            return self.map([1], "n")
        open(ctx.params["path"])

def read(path):
    open(path)
"""
SCRIPT = """
import rayflow as rf

@rf.step
def square(number):
    return number**2

@rf.step
def gather(numbers):
    return set(numbers)

@rf.workflow
def squares():
    return gather(square.map([0, 1, 2]))

if __name__ == "__main__":
    print(rf.run(squares).result)
"""


@pytest.fixture(scope="module")
def site():
    if reason := why_no_namespaces():
        pytest.skip(reason)
    for needed in ("moto.server", "s3fs", "psycopg", "hatchling", "opencensus"):
        pytest.importorskip(needed, reason="install the extras test, test-clients, cluster and postgres")
    with private_network() as network:
        (network.shared / "jobs.py").write_text(JOBS)
        yield Site(network)


def rayflow(host, *words, status=0, env=None):
    return host.run(["rayflow", *words], status=status, env=env)


def gated(site, name, version="1"):
    """Its first action waits for a file. Both log their starts."""
    log, gate = site.shared / f"{name}.log", site.shared / f"{name}.gate"
    script = 'echo "$1" >> $2; until [ -e $3 ]; do sleep 0.05; done; echo version=$(cat version)'
    body = sh(script, "NAME", log, gate, capture=True, options=ON_A_WORKER)
    body = body.replace("<capture-output/>", "<file>version</file><capture-output/>")
    nodes = action("first", body.replace("NAME", "first"), "second") + action(
        "second", body.replace("NAME", "second")
    )
    return write_app(site.shared / name, nodes, start="first", files={"version": version}), log, gate


def test_the_set_up_installs_the_checkout_and_the_workers_have_nothing_of_the_heads(site):
    where = "python -c 'import rayflow; print(rayflow.__file__)'"
    assert site.head.run(where).stdout.startswith(f"{site.head.home}/venv/")
    assert site.head.run("ls .rayflow/rayflow.db").stdout
    for worker in site.workers:
        assert "No module named 'rayflow'" in worker.run(where, status=1).stderr
        assert not worker.run(f"find {site.network.root} -name rayflow.db").stdout
    assert "127.0.0.1:11000" in site.head.run("ss -ltn").stdout


def test_the_main_example_runs_all_three_ways_with_its_data_on_s3(site):
    app, by_ray = EXAMPLES / "nightly", ["ray", "job", "submit", "--address", JOBS_API]
    ways = {
        "node": (site.head, ["rayflow", "run", app, "--ray-address", "head:6379"]),
        "ray-job": (site.laptop, [*by_ray, "--working-dir", EXAMPLES, "--", "rayflow", "run", "nightly"]),
        "laptop": (site.laptop, ["rayflow", "submit", app, "--ray-address", JOBS_API, "--wait"]),
    }

    def run(way):
        host, command = ways[way]
        return host.run([*command, "-Drows=1500", f"-Dout=s3://lake/{way}"]).stdout

    with ThreadPoolExecutor() as threads:
        said = dict(zip(ways, threads.map(run, ways), strict=True))
    for way in ways:
        recorded = site.gateway.ask(f"/runs/{re.search(r'[0-9]{7}-[0-9]+-rayflow-W', said[way])[0]}")
        assert (recorded["status"], recorded["subtasks"]["succeeded"]) == ("SUCCEEDED", 1500)
        assert "Checked: 1,500 orders, 0 with a wrong total" in site.s3("GET", f"lake/{way}/report.txt")


def test_one_app_gets_the_same_spec_through_every_entrance(site):
    at, mount = "2026-01-05T00:00Z", "viewfs://=s3://lake/mounted"
    properties = "out=${base}/${day}\nbase=/data\nday=unset\nuser.name=ada\n"
    app = write_app(site.shared / "same", action("a", sh("true", "${out}")), start="a")
    (app / "job.properties").write_text(properties)
    words, gateway = [app, "-Dday=monday", "--mount", mount, "--json"], site.gateway
    timed = [*words, "--nominal-time", at]
    python = f"import rayflow as rf; print(rf.run({str(app)!r}, {{'day': 'monday'}}, nominal_time={at!r}).id)"
    given = dict(line.split("=") for line in properties.split()) | {"day": "monday"}
    posted = configuration({**given, "oozie.wf.application.path": f"file://{app}"})
    ids = {
        "command line": json.loads(rayflow(site.head, "run", *timed, "--ray-address=auto").stdout)["id"],
        "Python": site.head.run(
            ["python", "-c", python], env={"RAY_ADDRESS": "auto", "RAYFLOW_MOUNTS": mount}
        ).stdout.strip(),
        "HTTP": gateway.cli("submit", *timed)["id"],
        "Oozie's API": gateway.ask(
            f"{gateway.url}/oozie/v2/jobs", "POST", params={"action": "start", "mount": mount}, content=posted
        )["id"],
        "Jobs API": json.loads(rayflow(site.laptop, "run", *timed, "--ray-address", JOBS_API).stdout)["id"],
    }
    gateway.cli("deploy", *words, "--name=same", "--at", at)
    ids["slot"] = until(lambda: next((s["run_id"] for s in gateway.ask("/schedules/same/slots")), None))
    assert {gateway.ended(run_id)["status"] for run_id in ids.values()} == {"SUCCEEDED"}

    read = "print(json.dumps(dict(sqlite3.connect(sys.argv[1]).execute('SELECT run_id, spec FROM specs'))))"
    database = str(site.head.home / ".rayflow/rayflow.db")
    stored = json.loads(
        site.head.run(["python", "-c", f"import json, sqlite3, sys; {read}", database]).stdout
    )
    specs = {way: TypeAdapter(RunSpec).validate_json(stored[run_id]) for way, run_id in ids.items()}
    first = specs["command line"]
    assert (first.params["out"], first.mounts) == ("/data/monday", {"viewfs://": "s3://lake/mounted"})
    # Oozie's API has no nominal time, and only a schedule has a zone.
    specs["Oozie's API"] = replace(
        specs["Oozie's API"], nominal_time=first.nominal_time, data_time=first.data_time
    )
    specs["slot"] = replace(specs["slot"], zone=None)
    for way, spec in specs.items():  # `source` and `workdir` record where it came from.
        assert replace(spec, source=first.source, workdir=first.workdir) == first, way


def test_the_heads_mounts_win_through_the_jobs_api_as_a_gateways_do(site):
    app = write_app(site.shared / "mounted", "", start="end")
    words = ["run", app, "--ray-address", JOBS_API, "--json"]
    (settings := site.head.outside(site.head.home / ".rayflow/rayflow.toml")).write_text(
        '[mounts]\n"viewfs://" = "s3://lake/head"'
    )
    try:
        run = rayflow(site.laptop, *words, env={"RAYFLOW_MOUNTS": "viewfs://=s3://lake/laptop"})
        refused = rayflow(site.laptop, *words, "--mount=viewfs://=s3://lake/laptop", status=2)
    finally:
        settings.unlink()
    assert json.loads(run.stdout)["mounts"] == {"viewfs://": "s3://lake/head"}
    assert "mounts viewfs:// on another place" in refused.stderr


def test_a_script_on_a_laptop_gets_its_workflows_value(site):
    (site.shared / "script.py").write_text(SCRIPT)
    done = site.laptop.run(["python", site.shared / "script.py"], env={"RAY_ADDRESS": JOBS_API})
    assert done.stdout == "{0, 1, 4}\n"


def test_a_laptop_follows_its_run_up_by_the_id(site):
    app, log, _ = gated(site, "left")
    env = {"RAY_ADDRESS": JOBS_API}
    run = json.loads(rayflow(site.laptop, "submit", app, "--json", env=env).stdout)
    until(lambda: lines_of(log), "the action, which the laptop did not wait for")
    killed = json.loads(rayflow(site.laptop, "kill", run["id"][:7], "--json", env=env).stdout)
    assert (killed["id"], killed["status"]) == (run["id"], "KILLED")
    assert not any(worker.processes("left.gate") for worker in site.workers)


def test_a_laptops_rerun_sends_the_code_as_it_is_now(site):
    (file := site.shared / "mended.py").write_text(SCRIPT.replace("number**2", "1 // 0"))
    env = {"RAY_ADDRESS": JOBS_API}
    words = ["run", f"{file}:squares", "--mount", "viewfs://=/trial", "--json"]
    run = json.loads(rayflow(site.laptop, *words, env=env, status=1).stdout)
    file.write_text(SCRIPT)
    again = json.loads(rayflow(site.laptop, "rerun", run["id"], "--wait", "--json", env=env).stdout)
    assert (again["status"], again["mounts"]) == ("SUCCEEDED", run["mounts"])


def test_a_fan_out_needs_no_shared_storage(site):
    run = site.gateway.cli("submit", f"{site.shared}/jobs.py:Heavy", "--wait")
    assert (run["status"], run["result"]) == ("SUCCEEDED", str(9 * 2**20 + 499 * 9))
    subtasks = site.gateway.ask(f"/runs/{run['id']}/subtasks", params={"limit": 500})
    assert len(subtasks) == 500
    assert {each["host"] for each in subtasks} <= {"worker1", "worker2"}
    assert "reduced on worker" in site.gateway.ask(f"/runs/{run['id']}/logs")


def test_killing_the_gateway_and_redeploying_leave_a_running_action_alone(site):
    app, log, gate = gated(site, "steady")
    site.gateway.cli("deploy", app, "--name", "steady")
    old = site.gateway.trigger("steady")
    until(lambda: lines_of(log), "the first action")

    (gateway,) = site.head.processes("bin/rayflow serve")
    gateway.kill()
    until(lambda: not gateway.is_running(), "the gateway's end")
    site.gateway.wait_until_up()
    site.gateway.cli("deploy", gated(site, "steady", version="2")[0], "--name", "steady")
    assert lines_of(log) == ["first"]
    gate.touch()

    def versions(run_id):
        return [(each["attempts"], each["data"]["version"]) for each in site.gateway.ended(run_id)["actions"]]

    assert versions(old) == [(1, "1"), (1, "1")]
    assert lines_of(log) == ["first", "second"]
    assert versions(site.gateway.trigger("steady")) == [(1, "2"), (1, "2")]


def test_an_error_names_the_node_that_lacks_a_path(site):
    site.head.run("mkdir lake && touch lake/table")
    lake = site.head.home / "lake"
    python = f"""<python xmlns="uri:rayflow:action:1.0">
        <function>jobs.py:read</function><param name="path">{lake}/table</param></python>"""
    group = "<property><name>rayflow.group</name><value>general</value></property>"
    fs = f'<fs><configuration>{group}</configuration><mkdir path="hdfs://nn:8020/out"/></fs>'
    processor = f"""<processor xmlns="uri:rayflow:action:1.0">
        <class>jobs.py:Reads</class><param name="path">{lake}/table</param></processor>"""
    nodes = action("a", python, error="b") + action("b", fs, error="c") + action("c", processor, error="d")
    nodes += action("d", processor.replace("</processor>", '<param name="mapped">1</param></processor>'))
    app = write_app(site.shared / "paths", nodes, start="a", files={"jobs.py": JOBS})
    done = rayflow(site.head, "run", app, "--ray-address=auto", f"--mount=hdfs://={lake}", "--json", status=1)
    errors = [each["error"] for each in json.loads(done.stdout)["actions"]]
    assert len(errors) == 4
    assert all(str(lake) in error and ("worker1" in error or "worker2" in error) for error in errors), errors


def test_a_worker_that_lacks_a_dependency_says_what_to_install(site):
    hidden = [hide(worker, "cloudpickle") for worker in site.workers]
    try:
        # Not through the gateway, whose spare workers have started already.
        words = "run", f"{site.shared}/jobs.py:Heavy", "--ray-address=auto", "--json"
        run = json.loads(rayflow(site.head, *words, status=1).stdout)
    finally:
        for path in hidden:
            path.unlink()
    assert run["status"] == "FAILED"
    assert "lacks the Python package" in run["error"], run["error"]
    assert "pip install '.[cluster]'" in run["error"]


def test_a_cluster_that_cannot_be_used_gives_a_short_error_with_the_remedy(site):
    app = gated(site, "never")[0]

    def attempt(host, address, advice, pretence=None, **env):
        env["RAYFLOW_HOME"] = f"{host.home}/{time.monotonic_ns()}"
        if pretence:  # Every Python that the command starts reads this first.
            (folder := site.shared / f"pretence-{time.monotonic_ns()}").mkdir()
            (folder / "sitecustomize.py").write_text(pretence)
            env["PYTHONPATH"] = str(folder)
        said = rayflow(host, "run", app, "--ray-address", address, status=None, env=env)
        assert said.returncode and advice in said.stderr, said.stderr
        assert len(said.stderr) < 600, said.stderr

    laptop, head = site.laptop, site.head
    other_ray = "import rayflow.cluster.jobs_api as j; j._OLDEST_RAY = (2, 999)"
    other_python = "import rayflow.client.jobs_api as j; j._PYTHON = 'Python 3.99'"
    cases = [
        (laptop, "head:6380", "Check that its head is up"),
        (laptop, "head:6379", f"--ray-address {JOBS_API}"),
        (laptop, "ray://head:10001", "HOST:6379"),
        (laptop, "http://head:8266", "cannot reach Ray's Jobs API"),
        (laptop, "http://laptop:9000", "is not Ray's Jobs API"),
        (laptop, JOBS_API, "this rayflow is for Ray 2, from", other_ray),
        (laptop, JOBS_API, "and this is Python 3.99", other_python),
        (head, "auto", "and this is Ray 2.9.3", "import ray; ray.__version__ = '2.9.3'"),
    ]
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda case: attempt(*case), cases))
    attempt(laptop, JOBS_API, "ray get-auth-token", RAY_AUTH_TOKEN="0" * 64)


def test_waiting_work_makes_rays_autoscaler_ask_for_the_right_nodes(site):
    script = CHECKOUT / "tests/cluster/autoscaler.py"
    watcher = site.head.start([sys.executable, script, CHECKOUT / "cluster.yaml"], log="autoscaler")
    log = site.network.logs / "head-autoscaler.log"

    def would_launch(wanted):
        until(lambda: lines_of(log)[-1:] == [json.dumps(wanted)], lambda: f"{wanted}: {lines_of(log)[-9:]}")

    light = write_app(site.shared / "light", action("a", sh("true", options={"group": "highmem"})), start="a")
    slow = f"{site.shared}/jobs.py:Slow"
    for target, wanted in [
        ([light], "highmem"),  # It asks for no CPU, and for a share of an implicit resource.
        ([slow, "--group", "general", "--grace", "0s"], "general"),
        (
            [slow, "--group", "general", "--grace", "0s", "--num-cpus", "0.1", "--node-concurrency", "1"],
            "general",
        ),
    ]:
        would_launch([])
        run = site.gateway.cli("submit", *target)
        would_launch([wanted])
        site.gateway.ask(f"/runs/{run['id']}/kill", "POST")
        site.gateway.ended(run["id"])
    would_launch([])
    psutil.Process(watcher.pid).children()[0].kill()


def test_two_gateways_share_postgresql_and_s3_and_one_takes_the_time_over(site, postgres_url):
    env = {
        "RAYFLOW_DATABASE_URL": postgres_url,
        "RAYFLOW_STORAGE_URL": "s3://lake/state",
        "RAYFLOW_TOKEN": (token := "t" * 32),
    }
    serve = [
        sys.executable,
        "-m",
        "rayflow",
        "serve",
        "--home=pair",
        "--port=11001",
        "--ray-address=head:6379",
    ]
    first, second = Gateway(site.head, 11001, token), Gateway(site.workers[0], 11001, token)
    log = site.shared / "ticks"
    # Together, so that they race to make the tables and to keep time.
    processes = [each.host.start(serve, log="pair", env=env) for each in (first, second)]
    try:
        first.wait_until_up()
        second.wait_until_up()
        tick = [f"{site.shared}/jobs.py:Tick", f"-Dlog={log}", "--name=tick", "--cron=*/2 * * * * *"]
        first.cli("deploy", *tick)
        until(lambda: lines_of(log), "the first slot")
        run_id = lines_of(log)[0].split()[1]
        assert first.ended(run_id) == second.ended(run_id)
        assert run_id in site.s3("GET", "lake?prefix=state/runs/")
        assert "tick" in second.ask(f"/runs/{run_id}/logs")

        # Either may have won, and only the winner's death calls for a takeover.
        keeps = ["\nrayflow_keeps_time 1.0" in each.ask(f"{each.url}/metrics") for each in (first, second)]
        assert sum(keeps) == 1
        keeper, standby = (processes[0], second) if keeps[0] else (processes[1], first)

        def last_slot():
            slots = standby.ask("/schedules/tick/slots", params={"limit": 500})
            return max(datetime.fromisoformat(each["nominal_time"]).timestamp() for each in slots)

        psutil.Process(keeper.pid).children()[0].kill()
        died = time.time()
        until(lambda: last_slot() > died, "the other gateway to keep time", seconds=30, every=0.3)

        def ticks():
            return [datetime.fromisoformat(line.split()[0]).timestamp() for line in lines_of(log)]

        until(lambda: ticks()[-1] > died + 4, "the slots that were missed")
        assert {later - earlier for earlier, later in pairwise(ticks())} == {2}
    finally:
        for process in processes:
            for child in psutil.Process(process.pid).children() if process.poll() is None else ():
                child.kill()
