"""Runs that would grow without end, hang, or take their runner down."""

import itertools
import os
import signal
import time
from contextlib import suppress

import psutil
import pytest
import sqlalchemy as sa

import rayflow as rf
from rayflow.client.local import LocalClient
from rayflow.settings import Settings
from rayflow.store.tables import owners
from tests.support.gateway import Gateway, workflow
from tests.support.runs import lines_of, sh
from tests.support.waiting import until

LIMITS = {"SUBWORKFLOWS": "30", "SUBTASKS": "100000", "PAYLOADS": "20MB", "LOG": "1MB", "BODY_ITEMS": "5000"}
JOBS = """
import itertools
import rayflow as rf

@rf.workflow
def doubling():
    return [doubling().on_error(lambda failure: None) for _ in range(2)]

@rf.workflow
def counting():
    return rf.step(abs).map(itertools.count())

class Endless(rf.MapJobProcessor):
    def process(self, ctx):
        return self.map((f"{n:{ctx.params['width']}}" for n in itertools.count()), "n")

@rf.step
def chatter():
    while True:
        print("x" * 1000)

def wait(callback_url):
    return 1

@rf.workflow
def child():
    return rf.step(print)(rf.step(print)(rf.external(wait)))

@rf.workflow
def wide(count: int):
    return [child() for _ in range(count)]
"""


@pytest.fixture(scope="module")
def limited(tmp_path_factory):
    variables = {f"RAYFLOW_LIMITS__{name}": value for name, value in LIMITS.items()}
    gateway = Gateway(tmp_path_factory.mktemp("limited"), env=variables).start()
    yield gateway
    gateway.stop()


def python(gateway, name):
    return gateway.deployed({"jobs.py": JOBS}, target=f"jobs.py:{name}")


def runners(gateway):
    client = LocalClient(Settings(home=gateway.home))
    with client.store.database.read() as connection:
        found = dict(connection.execute(sa.select(owners.c.id, owners.c.pid).where(owners.c.is_runner)).all())
    client.close()
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "params", "setting"),
    [
        ("doubling", {}, "subworkflows"),
        ("Endless", {"width": 1}, "subtasks"),
        ("Endless", {"width": 9999}, "payloads"),
        ("chatter", {}, "log"),
    ],
)
def test_a_run_that_passes_a_limit_fails_and_names_the_setting(limited, name, params, setting):
    run = limited.ended(limited.trigger(python(limited, name), **params))
    assert run["status"] == "FAILED" and f"raise the setting limits.{setting}" in run["error"]
    assert limited.cli_json("runs", "--status", "RUNNING") == []


@pytest.mark.slow
def test_so_does_a_program_that_never_stops_printing_and_a_body_on_a_gateway(limited):
    run = limited.ended(limited.trigger(limited.deployed(workflow(sh("while :; do seq 9999; done")))))
    assert "more than 1,048,576 bytes to its log" in run["error"]
    answer = limited.http.post(f"/api/v1/apps/{python(limited, 'counting')}/runs", json={})
    assert "more than 5,000 items" in answer.text


def test_an_endless_generator_in_a_body_is_refused(monkeypatch):
    monkeypatch.setenv("RAYFLOW_LIMITS__BODY_ITEMS", "2000")
    flow = rf.workflow(lambda most: len_of(rf.step(abs).map(itertools.islice(itertools.count(), most))))
    len_of = rf.step(lambda values: len(values))
    assert flow(2000) == 2000
    with pytest.raises(rf.RayflowError, match=r"more than 2,000 items.*limits\.body_items"):
        flow(None)


@pytest.mark.slow
def test_a_run_with_500_sub_workflows_is_killed_and_the_runner_lives(gateway):
    before, run_id = runners(gateway), gateway.trigger(python(gateway, "wide"), count=500)

    def children(status):
        return gateway.cli_json("runs", "--name", "child", "--status", status, "--limit", 1000)

    until(lambda: sum(each["status"] == "RUNNING" for each in gateway.run(run_id)["actions"]) == 500, every=2)
    until(lambda: all(each["external_id"] for each in gateway.run(run_id)["actions"]), every=2)
    gateway.cli("kill", run_id)
    assert gateway.ended(run_id)["status"] == "KILLED"
    assert (children("RUNNING"), runners(gateway)) == ([], before or runners(gateway))
    assert "The runner has ended" not in gateway.log.read_text()


@pytest.mark.slow
def test_a_run_that_keeps_crashing_its_runner_fails_alone_and_each_crash_is_logged(limited, tmp_path):
    # A task's mark names its runner.
    crash = sh(
        """id=$(echo "$RAYFLOW_ATTEMPT" | cut -d. -f2)
        kill -SEGV $(python3 -c "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute(
            'select pid from owners where id = ?', [sys.argv[2]]).fetchone())" "$1" "$id"); sleep 600""",
        limited.home / "rayflow.db",
    )
    bystander = limited.trigger(
        limited.deployed(workflow(sh('until [ -e "$1" ]; do sleep 0.1; done', tmp_path / "go")))
    )
    guilty = limited.ended(limited.trigger(limited.deployed(workflow(crash))))
    assert guilty["status"] == "FAILED" and "crashed its runner 5 times in a row" in guilty["error"]
    (tmp_path / "go").touch()
    assert limited.ended(bystander)["status"] == "SUCCEEDED"
    assert limited.log.read_text().count("The cause: Fatal Python error: Segmentation fault") == 5
    until(lambda: len(runners(limited)) == 1)


@pytest.mark.ray
def test_an_item_times_out_although_its_worker_is_frozen():
    def freeze(n):
        return os.kill(os.getpid(), signal.SIGSTOP) if n == 1 else n

    step = rf.step(freeze, timeout=0.5, grace=0, tolerance=1)
    first, frozen, last = rf.run(rf.workflow(lambda: step.map(range(3)))).result
    assert (first, frozen.type, last) == (0, "TIMEOUT", 2)


@pytest.mark.ray
def test_a_step_of_the_wall_clock_times_no_item_out():
    def jump(n):
        for name, step in (("time", 3600), ("time_ns", 3600 * 10**9)):
            real = getattr(time, name)
            setattr(time, name, lambda real=real, step=step: real() + step)
        time.sleep(0.3)
        return n

    assert rf.run(rf.workflow(lambda: rf.step(jump, timeout="10m").map(range(3)))).result == [0, 1, 2]


@pytest.mark.ray
@pytest.mark.parametrize("limit", ["concurrency", "node_concurrency"])
def test_one_stuck_subtask_holds_up_no_other(tmp_path, limit, request):
    log, gate = tmp_path / "log", tmp_path / "gate"
    request.addfinalizer(gate.touch)

    def item(n):
        with log.open("a") as file:
            print(1, file=file, flush=True)
            while n == 3 and not gate.exists():
                time.sleep(0.02)
            print(-1, file=file, flush=True)

    run = rf.submit(rf.workflow(lambda: rf.step(item, threads=4, **{limit: 4}).map(range(200))))
    until(lambda: lines_of(log).count("-1") == 199)
    gate.touch()
    assert run.wait().status == "SUCCEEDED" and max(itertools.accumulate(map(int, lines_of(log)))) <= 4


@pytest.mark.slow
def test_a_runner_that_is_paused_as_it_starts_is_replaced(limited):
    gateway = psutil.Process(limited.process.pid)
    [first] = until(lambda: runners(limited)).values()

    def starting():
        for each in gateway.children(recursive=True):
            with suppress(psutil.Error):
                if each.pid != first and "RunnerActor" in " ".join(each.cmdline()):
                    return each
        return None

    os.kill(first, signal.SIGKILL)
    (paused := until(starting, every=0.005)).suspend()
    assert limited.ended(limited.trigger(limited.deployed(workflow(sh("true")))))["status"] == "SUCCEEDED"
    until(lambda: not paused.is_running() or paused.status() == psutil.STATUS_ZOMBIE)
