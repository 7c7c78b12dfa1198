"""Apps take turns on a full cluster. Each task waits for a file, so the order of the starts is exact."""

import pytest

from tests.support.gateway import unique
from tests.support.runs import lines_of
from tests.support.waiting import until

JOB = """
import os, time
import rayflow as rf

@rf.step
def hold(name, folder):
    with open(f"{folder}/starts", "a") as file:
        print(name, os.getpid(), file=file)
    while not any(os.path.exists(f"{folder}/{each}") for each in ("all", os.getpid())):
        time.sleep(0.02)

@rf.workflow
def steps(name, folder, count: int = 1):
    return [hold(name, folder) for _ in range(count)]

@rf.workflow
def items(name, folder, count: int = 1):
    return hold.map([name] * count, folder=folder)
"""


@pytest.mark.parametrize("shape", ["steps", "items"])
def test_the_next_free_cpu_goes_to_the_other_app_and_then_to_the_higher_priority(
    gateway, tmp_path, shape, request
):
    bulk, other = (
        gateway.deployed({"job.py": JOB}, unique(shape), target=f"job.py:{each}") for each in (shape, "steps")
    )
    starts = tmp_path / "starts"
    request.addfinalizer((tmp_path / "all").touch)

    def trigger(app, name, count=1, **body):
        params = {"name": name, "folder": str(tmp_path), "count": count}
        return gateway.http.post(f"/api/v1/apps/{app}/runs", json={"params": params, **body}).json()["id"]

    def wants_a_cpu(run_id):
        """A run that is still queued for a runner waits too, but has no turn yet."""
        return any(each.startswith("hold") for each in gateway.run(run_id)["waiting_for"])

    def deferred(run_id):
        return gateway.is_waiting_for(run_id, "after other apps' turns")

    def next_start(after):
        count = len(lines_of(starts))
        (tmp_path / lines_of(starts)[after].split()[1]).touch()
        return until(lambda: lines_of(starts)[count:])[0].split()[0]

    waiting = [trigger(bulk, "bulk", 1) for _ in range(2)]
    until(lambda: len(lines_of(starts)) == 2)
    waiting += [trigger(bulk, "bulk", 5) for _ in range(2)]
    waiting += [trigger(other, "other")]
    until(lambda: wants_a_cpu(waiting[-1]) and all(map(deferred, waiting[2:4])))
    assert next_start(after=0) == "other"
    waiting += [trigger(other, "urgent", priority=5)]
    until(lambda: wants_a_cpu(waiting[-1]) and all(map(deferred, waiting[2:4])))
    assert next_start(after=1) == "urgent"
    (tmp_path / "all").touch()
    assert {gateway.ended(each)["status"] for each in waiting} == {"SUCCEEDED"}
    assert len(lines_of(starts)) == 14
