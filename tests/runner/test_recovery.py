"""`rayflow run` as a real process: interrupted, killed outright, paused, and resumed."""

import json
import os
import signal
import subprocess
import textwrap
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

import rayflow as rf
from rayflow.client.local import LocalClient
from rayflow.cluster import start_worker
from rayflow.queries.run_filter import RunFilter
from rayflow.settings import Settings
from rayflow.store import runs, tables
from tests.support.actions import alive
from tests.support.runs import RAYFLOW, action, cli, cli_json, lines_of, sh, write_app
from tests.support.waiting import until

pytestmark = pytest.mark.ray

JOB = """
    import pathlib, time
    import rayflow as rf

    class Add(rf.MapJobProcessor):
        def process(self, ctx):
            folder = pathlib.Path(ctx.params["folder"])
            if self.is_root_task(ctx):
                print("root", file=open(folder / "ran", "a"))
                return self.map(range(200_000), "number")
            if ctx.task == 0:
                print("zero", file=open(folder / "ran", "a"))
            if ctx.task == 150_000:
                print(ctx.key, file=open(folder / "keys", "a"))
            while ctx.task == 150_000 and not (folder / "gate").exists():
                time.sleep(0.02)
            return rf.ProcessResult(True, ctx.task)

        def reduce(self, ctx):
            return rf.ProcessResult(True, sum(int(each.result) for each in ctx.task_results))
"""
STRAGGLER = """
    import time
    import rayflow as rf

    class Add(rf.MapJobProcessor):
        def process(self, ctx):
            if self.is_root_task(ctx):
                return self.map(range(20_000), "number")
            if ctx.task == 15_000:
                print("slow", file=open(ctx.params["ran"], "a"))
                time.sleep(11)
            return rf.ProcessResult(True, ctx.task)

        def reduce(self, ctx):
            print("reduce", file=open(ctx.params["ran"], "a"))
            return rf.ProcessResult(True, sum(int(each.result) for each in ctx.task_results))
"""
NAP = 'echo $$ >> "$1"; until [ -e "$2" ]; do sleep 0.02; done'


@pytest.fixture
def own(tmp_path):
    """A home that no other test's runner looks at."""
    local_client = LocalClient(Settings(home=tmp_path / "home"))
    yield local_client
    local_client.close()


@contextmanager
def started(own, *args, **env):
    command = [*RAYFLOW, *map(str, args), "--home", str(own.settings.home)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env={**os.environ, **env}
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def kill_outright(process):
    family = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    until(lambda: not any(alive(each.pid) for each in family))


def test_resume_after_kill_9_in_mid_fan_out_repeats_nothing_that_was_recorded(tmp_path, own):
    ran = tmp_path / "ran"
    add = (
        '<processor xmlns="uri:rayflow:action:1.0"><class>job.py:Add</class>'
        f'<param name="folder">{tmp_path}</param></processor>'
    )
    nodes = action("first", sh('echo first >> "$1"', ran), "add") + action("add", add, "last")
    nodes += action("last", sh('echo "$2" >> "$1"', ran, "${wf:actionData('add')['result']}"))
    app = write_app(tmp_path / "app", nodes, start="first", files={"job.py": JOB})
    with started(own, "run", app) as process:
        until(lambda: any(run["subtasks"]["succeeded"] == 199_999 for run in own.runs()))
        [key] = until(lambda: lines_of(tmp_path / "keys"))
        kill_outright(process)
    [run] = own.runs()
    (app / "job.py").write_text("raise SystemExit('a later edit must not matter')")
    (tmp_path / "gate").touch()

    assert run["status"] == "RUNNING"
    assert "no owner" in cli("status", run["id"], "--home", own.settings.home).stdout
    resumed = cli_json("resume", run["id"][:7], "--home", own.settings.home)
    assert resumed["status"] == "SUCCEEDED"
    assert resumed["subtasks"]["succeeded"] == resumed["subtasks"]["total"] == 200_000
    assert lines_of(ran) == ["first", "root", "zero", str(sum(range(200_000)))]
    assert lines_of(tmp_path / "keys") == [key, key]


@pytest.mark.slow
def test_a_kill_that_was_acknowledged_survives_a_crash(tmp_path, own):
    pids = tmp_path / "pids"
    nodes = action("a", sh(NAP, pids, tmp_path / "gate"), "b") + action("b", sh(NAP, pids, tmp_path / "gate"))
    with started(own, "run", write_app(tmp_path / "app", nodes, start="a")) as process:
        until(lambda: lines_of(pids))
        [run] = own.runs()
        pause_runner(own)
        own.kill(run["id"])
        kill_outright(process)
    (tmp_path / "gate").touch()

    assert cli_json("resume", run["id"], "--home", own.settings.home, status=1)["status"] == "KILLED"
    assert len(lines_of(pids)) == 1


def pause_runner(own):
    """While it holds no lock on the database."""
    with own.store.database.write() as connection:
        [row] = connection.execute(tables.owners.select().where(tables.owners.c.is_runner))
        os.kill(row.pid, signal.SIGSTOP)
        until(lambda: psutil.Process(row.pid).status() == psutil.STATUS_STOPPED)
    return row.pid


@pytest.mark.slow
def test_a_paused_runner_is_replaced_and_ctrl_c_leaves_nothing_behind(tmp_path, own):
    pids = tmp_path / "pids"
    app = write_app(tmp_path / "app", action("a", sh(NAP, pids, tmp_path / "gate")), start="a")
    with started(own, "run", app, "--json", RAYFLOW_LEASE="3s") as process:
        [first] = until(lambda: lines_of(pids))
        paused = pause_runner(own)
        until(lambda: len(lines_of(pids)) > 1)
        assert not alive(int(first))
        until(lambda: not alive(paused))

        family = psutil.Process(process.pid).children(recursive=True)
        listening, commands = set(), ""
        for member in family:
            with suppress(psutil.NoSuchProcess):
                commands += " ".join(member.cmdline())
                for each in member.net_connections():
                    listening |= {address.ip for address in (each.laddr, each.raddr) if address}
        process.send_signal(signal.SIGINT)
        out, err = process.communicate()

    assert "dashboard.py" not in commands and str(Path(start_worker.__file__).parent) in commands
    assert {address.removeprefix("::ffff:") for address in listening} - {"::1"} == {"127.0.0.1"}
    assert (process.returncode, json.loads(out)["status"]) == (1, "KILLED")
    expected = "Started", "Waiting", "a: ", "The runner has ended", "Killing"
    assert all(line.startswith(expected) for line in err.splitlines()), err
    assert not any(alive(each.pid) for each in family)


@pytest.mark.slow
def test_a_runner_on_another_host_that_wakes_after_its_replacement_writes_and_starts_nothing(
    tmp_path, local_client
):
    first, second, gate = tmp_path / "first", tmp_path / "second", tmp_path / "gate"
    nodes = action("a", sh(NAP, first, gate), "b") + action("b", sh(NAP, second, gate))
    app = write_app(tmp_path / "app", nodes, start="a", name="twice-owned")
    with started(local_client, "run", app, RAYFLOW_LEASE="10m") as process:
        until(lambda: lines_of(first))
        run = rf.get_run(local_client.runs(RunFilter(name="twice-owned"))[0]["id"])
        with local_client.store.database.write() as connection:
            its = tables.owners.c.id == runs.get(connection, run.id).owner
            pid = connection.execute(tables.owners.select().where(its)).one().pid
            old, command = psutil.Process(pid), psutil.Process(process.pid)
            old.suspend()
            command.suspend()
            until(lambda: old.status() == command.status() == psutil.STATUS_STOPPED)
            # On this host, whoever takes over would simply end it.
            connection.execute(tables.owners.update().where(its).values(machine="elsewhere", expires_at=0))
        gate.touch()  # The old attempt ends, and its report waits for the old runner.
        run.resume().wait(check=True)
        before = local_client.describe(run.id)

        old.resume()
        until(lambda: not alive(pid), seconds=60)
        command.resume()
        assert process.wait(60) == 0

    assert local_client.describe(run.id) == before
    assert (len(lines_of(first)), len(lines_of(second))) == (2, 1)


@pytest.mark.slow
def test_a_subtask_that_outlasts_the_lease_and_an_idle_executor_pool_is_awaited_by_one_reduce(tmp_path, own):
    (job := tmp_path / "job.py").write_text(textwrap.dedent(STRAGGLER))
    with started(own, "run", f"{job}:Add", f"-Dran={tmp_path}/ran", "--json", RAYFLOW_LEASE="8s") as run:
        out, err = run.communicate()

    assert json.loads(out)["result"] == str(sum(range(20_000))), err
    assert lines_of(tmp_path / "ran") == ["slow", "reduce"]
