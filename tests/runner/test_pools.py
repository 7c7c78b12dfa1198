"""Pools in real runs. Jobs note their own starts and ends, outside rayflow."""

import os
import time
from itertools import accumulate

import pytest

import rayflow as rf
from rayflow.model.pool import Pool
from tests.support.gateway import unique
from tests.support.runs import action, cli_json, lines_of, sh, write_app
from tests.support.waiting import until

pytestmark = pytest.mark.ray


def work(item, path):
    with open(path, "a") as file:  # noqa: PTH123
        print(1, time.monotonic(), file=file, flush=True)
        time.sleep(0.03)
        print(-1, 0, file=file, flush=True)
    return item


def most_at_once(path):
    return max(accumulate(int(line.split()[0]) for line in lines_of(path)))


def test_a_pool_holds_for_steps_items_and_actions_of_all_runs_and_runners(tmp_path):
    pool, path = rf.Pool(unique("warehouse"), slots=2), tmp_path / "log"
    step = rf.step(work, pool=pool, num_cpus=0)

    @rf.workflow
    def flow():
        return step(step(1, path), path), step(2, path), step.options(threads=4).map(range(40), path=path)

    script = sh('echo 1 >> "$1"; sleep 0.05; echo -1 >> "$1"', path, options={"pool": pool.name})
    paths = "".join(f'<path start="a{n}"/>' for n in range(4))
    nodes = "".join(action(f"a{n}", script, "join") for n in range(4))
    app = write_app(
        tmp_path / "app", f'<fork name="f">{paths}</fork>{nodes}<join name="join" to="end"/>', start="f"
    )
    others = [rf.submit(app), rf.submit(flow), rf.submit(flow)]
    assert cli_json("run", app)["status"] == "SUCCEEDED"  # With a runner and a Ray of its own.
    assert [run.wait(check=True).result for run in others] == [None, *[(1, 2, list(range(40)))] * 2]
    assert (len(lines_of(path)), most_at_once(path)) == (2 * (8 + 2 * 43), 2)


def test_a_waiter_has_no_worker_says_why_and_goes_on_when_the_pool_is_changed(tmp_path, local_client):
    pool = rf.Pool(unique("paused"), slots=0)
    step = rf.step(work, pool=pool)
    run = rf.submit(rf.workflow(lambda: [step(1, tmp_path / "log"), step.map([2, 3], path=tmp_path / "log")]))
    reason = f"its turn in the pool '{pool.name}' (0 at once)"
    until(lambda: sorted(run.waiting_for) == [f"work-2: {reason}", f"work: {reason}"])
    assert rf.run(rf.step(lambda: "both CPUs are free", num_cpus=2)).result
    [shown] = [each for each in cli_json("pools") if each["name"] == pool.name]
    assert (shown["slots"], shown["running"], shown["waiting"]) == (0, 0, 3)
    cli_json("pools", "set", pool.name, "--slots", 1)
    assert run.wait(check=True).result == [1, [2, 3]] and most_at_once(tmp_path / "log") == 1


def test_a_pool_that_nothing_defines_is_waited_for_and_a_kill_leaves_no_ticket(tmp_path, local_client):
    run = rf.submit(rf.step(lambda: 1, pool=(name := unique("nowhere"))))
    until(lambda: f"the pool '{name}' to be defined" in "".join(run.waiting_for))
    assert run.kill().wait().status == "KILLED"
    until(lambda: [each["waiting"] for each in local_client.pools() if each["name"] == name] == [0])


def test_a_rate_holds_across_runs(tmp_path):
    step, path = rf.step(work, pool=rf.Pool(unique("vendor"), rate=20), threads=4), tmp_path / "log"
    for run in [rf.submit(rf.workflow(lambda: step.map(range(30), path=path))) for _ in range(2)]:
        run.wait(check=True)
    starts = sorted(float(line.split()[1]) for line in lines_of(path) if line[0] == "1")
    # A start may be a quarter of a second late, and never early.
    assert len(starts) == 60 and min(b - a for a, b in zip(starts, starts[30:], strict=False)) > 1


def test_a_lost_worker_frees_its_slot(tmp_path):
    def die_once():
        if not (mark := tmp_path / "died").exists():
            mark.touch()
            os._exit(1)

    assert rf.run(rf.step(die_once, pool=Pool(unique("p"), slots=1))).actions()["attempts"].tolist() == [2]
