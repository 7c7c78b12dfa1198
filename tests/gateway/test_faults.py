"""The shared gateway's Ray is paused, lost, and swamped."""

import time
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

import psutil

from rayflow.settings import Settings
from rayflow.store.database import Database
from rayflow.store.tables import owners
from tests.support.gateway import workflow
from tests.support.memory import peak_growth
from tests.support.runs import lines_of, sh
from tests.support.waiting import until

JOBS = {
    "jobs.py": """
    import os, pathlib, time
    import rayflow as rf

    class Gated(rf.Processor):
        def process(self, ctx):
            folder = pathlib.Path(ctx.params["folder"])
            print(ctx.run_id, ctx.key, file=open(folder / "began", "a"))
            while not (folder / "gate").exists():
                time.sleep(0.02)
            return rf.ProcessResult(True)

    class Millions(rf.MapJobProcessor):
        def process(self, ctx):
            if self.is_root_task(ctx):
                return self.map(range(5_000_000), "number")
            if ctx.task % 1000 == 0:  # So that no machine is done with it before the test is.
                time.sleep(0.01)
                pathlib.Path(ctx.params["workers"], str(os.getpid())).touch()
            return rf.ProcessResult(True, ctx.task)
    """
}


def one_running_and_one_behind_it(gateway, folder):
    limit = {"at": "2999-01-01", "concurrency": 1}
    app = gateway.deployed(JOBS, target="jobs.py:Gated", schedule=limit, params={"folder": str(folder)})
    first = gateway.trigger(app)
    until(lambda: lines_of(folder / "began"))
    return first, gateway.trigger(app)


def to_each(processes, method):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            method(process)


def ray_of(gateway):
    return psutil.Process(gateway.process.pid).children(recursive=True)


def runner_of(gateway):
    with closing(Database(Settings(home=gateway.home).database)) as database, database.read() as connection:
        return connection.execute(owners.select().where(owners.c.is_runner)).one().pid


def test_a_pause_of_the_whole_cluster_changes_nothing(gateway, tmp_path):
    run_ids = one_running_and_one_behind_it(gateway, tmp_path)
    runner, cluster = runner_of(gateway), ray_of(gateway)
    try:
        to_each(cluster, psutil.Process.suspend)
        time.sleep(3)
    finally:
        to_each(cluster, psutil.Process.resume)
    (tmp_path / "gate").touch()

    assert [gateway.ended(each)["status"] for each in run_ids] == ["SUCCEEDED"] * 2
    assert tuple(line.split()[0] for line in lines_of(tmp_path / "began")) == run_ids
    assert runner_of(gateway) == runner


def test_a_lost_cluster_is_replaced_and_its_run_keeps_its_key_and_frees_its_slot(gateway, tmp_path):
    first, second = one_running_and_one_behind_it(gateway, tmp_path)
    assert gateway.run(second)["waiting_for"] == [f"its turn in {gateway.run(second)['parent_id']}"]
    to_each(ray_of(gateway), psutil.Process.kill)
    until(lambda: len(lines_of(tmp_path / "began")) > 1, seconds=180)
    (tmp_path / "gate").touch()

    assert [gateway.ended(each)["status"] for each in (first, second)] == ["SUCCEEDED"] * 2
    lost, again, behind = map(str.split, lines_of(tmp_path / "began"))
    assert (lost[0], behind[0]) == (first, second)
    assert lost[1] == again[1] != behind[1]


def test_millions_of_subtasks_neither_hold_up_a_schedule_nor_pile_up_in_memory(gateway, tmp_path):
    (workers := tmp_path / "workers").mkdir()
    app = gateway.deployed(JOBS, target="jobs.py:Millions", params={"workers": str(workers)})
    large = gateway.trigger(app)

    def done():
        return gateway.run(large)["subtasks"]["succeeded"]

    try:
        warm = until(lambda: (count := done()) > 300_000 and count, seconds=180)
        start = datetime.now(UTC).replace(microsecond=0) + timedelta(seconds=1)
        timing = {"cron": "* * * * * *", "start": str(start), "end": str(start + timedelta(seconds=4))}
        lasting = {runner_of(gateway), gateway.process.pid}
        with peak_growth(*lasting, *(int(each.name) for each in workers.iterdir())) as grown:
            small = gateway.deploy(workflow(sh('echo tick >> "$1"', tmp_path / "ticks")), schedule=timing)
            small = gateway.ended(small.json()["schedule_id"])
            until(lambda: done() > warm + 1_000_000, seconds=180)
        assert gateway.run(large)["status"] == "RUNNING"
    finally:
        gateway.http.post(f"/api/v1/runs/{large}/kill")
        gateway.ended(large)
    assert small["slots"] == {"SUCCEEDED": 4} and len(lines_of(tmp_path / "ticks")) == 4
    # A late slot is caught up with, so success proves nothing. One that is starved waits for half a minute.
    for slot in small["actions"]:
        due, ended = (datetime.fromisoformat(slot[name]) for name in ("nominal_time", "ended_at"))
        assert ended - due < timedelta(seconds=15)
    assert grown.keys() >= lasting
    assert max(grown.values()) < 64 * 2**20
